"""What old calls' arguments become, and the refusal of a call that copies a stub."""

import pytest

from agent_server.history.stubs import objection_to
from protocol.messages import ToolUse
from tests.agent_server.history.run import LARGE, LONG_ENOUGH, Run, bash, change
from tests.eco.support import source

HEREDOCS = f"cat > a.py <<'EOF'\n{LARGE}EOF\ncat > b.py <<END\n{source(1, 30)}END\npytest -q"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            change("it", "Write", "src/a.py", content=LARGE),
            {
                "file_path": "src/a.py",
                "content": "[eco: old text masked, 400 lines written to a.py] [full output: $ECO/1]",
            },
        ),
        (
            change("it", "Write", "a.py", exit_code=1, content=LARGE),
            {
                "file_path": "a.py",
                "content": "[eco: old text masked, 400 lines meant for a.py] [full output: $ECO/1]",
            },
        ),
        (
            change("it", "Edit", "a.py", old_string="pass", new_string=LARGE),
            {
                "file_path": "a.py",
                "old_string": "pass",
                "new_string": "[eco: old text masked, 400 lines put into a.py] [full output: $ECO/1]",
            },
        ),
        (
            bash("it", HEREDOCS, ""),
            {
                "command": "cat > a.py <<'EOF'\n"
                "[eco: old text masked, 400 lines] [full output: $ECO/1]\nEOF\n"
                "cat > b.py <<END\n[eco: old text masked, 30 lines] [full output: $ECO/1]\nEND\npytest -q"
            },
        ),
        (
            bash("it", f"git add {'a.py ' * 400}&& git push --quiet", ""),
            {
                "command": f"git add {'a.py ' * 22}a. [eco: old text masked] [full output: $ECO/1]  "
                f"{'a.py ' * 8}"
                "&& git push --quiet"
            },
        ),
    ],
)
def test_an_old_argument_says_what_was_done_and_cannot_be_sent_again(tmp_path, call, expected):
    run = Run(tmp_path)
    run.turn(call)
    run.turn(bash("failure", text="", exit_code=1))
    run.idle(LONG_ENOUGH)
    assert run.input_of("it") == expected
    assert run.talk.saved[1].decode() in call["input"].values()
    assert "placeholder" in objection_to(ToolUse("copy", "Write", expected))


@pytest.mark.parametrize(
    "given",
    [
        {"content": "def f():\n    [eco: old result masked; read a.py again for the current text]\n"},
        {"content": "[eco: 12 lines masked]"},
        {"content": "import os\n[eco: 27 lines as in read#2 `a.py`]\n"},
        {"files": [{"body": "[eco: old text masked, 3 lines]"}]},
    ],
)
def test_an_imitated_stub_or_a_reference_is_refused_wherever_it_stands(given):
    assert objection_to(ToolUse("id", "Write", given))


@pytest.mark.parametrize(
    "text", ["grep -F '[eco: old text masked' notes", "[eco]\nenabled = true", "cat $ECO/7"]
)
def test_other_mentions_of_eco_are_not_refused(text):
    assert objection_to(ToolUse("id", "Bash", {"command": text})) == ""


def test_an_edit_may_keep_a_stub_that_the_file_quotes_but_not_add_one():
    quoted = "A reference reads [eco: 27 lines as in read#2 `a.py`]."
    keeps = {"file_path": "notes.md", "old_string": quoted, "new_string": f"{quoted} It is short."}
    adds = keeps | {"new_string": f"{quoted}\n[eco: old text masked, 3 lines put into notes.md]"}
    assert objection_to(ToolUse("id", "Edit", keeps)) == ""
    assert "3 lines put into notes.md" in objection_to(ToolUse("id", "Edit", adds))
    assert objection_to(ToolUse("id", "Write", {"content": quoted, "old_string": quoted}))
