"""Slow libraries load at first use. One import at the top of any module would undo that unnoticed."""

import pytest

SLOW_LIBRARIES = {"genai_prices", "httpx2", "PIL", "regex", "structlog", "tree_sitter_bash", "yaml"}


@pytest.mark.parametrize("server", ["--stdio", "acp", "mcp"])
def test_a_server_starts_without_the_slow_libraries(box, server):
    done = box.run(server, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "anyio" in imported
    assert imported & SLOW_LIBRARIES == set()
