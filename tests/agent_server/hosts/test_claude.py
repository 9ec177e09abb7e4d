import pytest

from agent_server.hosts.claude import HOST


def read(call=None, response=None, **fields):
    event = {
        "session_id": "s",
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "make"} | (call or {}),
        "tool_response": {"stdout": "out", "stderr": "", "interrupted": False} | (response or {}),
    }
    return HOST.read_event(event | fields)


def test_an_exit_code_that_the_host_explains_is_not_taken_for_0():
    assert read().exit_code == 0
    assert read(response={"returnCodeInterpretation": "Files differ"}).exit_code == 1


@pytest.mark.parametrize(
    "response",
    [
        {"interrupted": True},
        {"isImage": True},
        {"backgroundTaskId": "b1"},
        {"persistedOutputPath": "/tool-results/b1.txt"},
        {"stdout": "x" * 30_000},
        {"stdout": "a\n\n... [120 lines truncated] ..."},
        {"stderr": "a\n\n... [4000 characters truncated] ...\n\nz"},
    ],
)
def test_what_is_not_a_whole_text_is_left_alone(response):
    assert not read(response=response).replaceable


def test_a_background_call_is_left_alone():
    assert not read({"run_in_background": True}).replaceable


@pytest.mark.parametrize(
    "fields",
    [
        {"hook_event_name": "PreToolUse"},
        {"tool_name": "Read"},
        {"tool_response": "text"},
        {"tool_input": None},
    ],
)
def test_other_events_and_shapes_are_not_ours(fields):
    assert read(**fields) is None


def test_half_a_surrogate_pair_is_replaced():
    result = read({"command": "echo \ud83d"}, {"stdout": "😀 \ud83d"})
    assert (result.command, result.shown) == ("echo ?", "😀 ?")
