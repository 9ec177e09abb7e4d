"""Imports run one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {"agent_server": {"tools", "eco", "protocol"}, "tools": {"eco"}, "eco": set(), "protocol": set()}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_what_lies_below_it(package):
    forbidden = {*MAY_IMPORT, "bench", "e2e", "tests"} - MAY_IMPORT[package] - {package}
    files = list((ROOT / package).rglob("*.py"))
    assert files
    assert [(path.name, name) for path in files for name in imported_by(path) if name in forbidden] == []


def test_the_protocol_does_no_io():
    found = {name for path in (ROOT / "protocol").rglob("*.py") for name in imported_by(path)}
    assert not found & {"anyio", "asyncio", "socket", "subprocess", "sys", "shutil"}
