import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol import commands, events
from protocol.commands import Allow, Deny, Mode
from protocol.framing import encode_frame
from protocol.messages import Text, ToolUse
from protocol.native.dialect import NativeDialect


def dialect():
    return NativeDialect("1.2.3", unprompted_init=False, partial_messages=False)


def read(frame, native=None):
    return (native or dialect()).read(json.dumps(frame).encode())


def request(**fields):
    return read({"type": "control_request", "request_id": "1", "request": fields})


def asking(*rules):
    native = dialect()
    frame = native.frame_for(events.Asked("q", events.PermissionQuestion(ToolUse("t", "Bash"), "why", rules)))
    return native, json.loads(encode_frame(frame))["request"]


def answer(native, response):
    reply = {"subtype": "success", "request_id": "q", "response": response}
    return read({"type": "control_response", "response": reply}, native)


def test_prompts():
    assert read({"type": "user", "message": {"content": "Hi."}}) == commands.Prompt((Text("Hi."),))
    assert "document" in read({"type": "user", "message": {"content": [{"type": "document"}]}}).problem


def test_requests():
    assert request(subtype="set_model", model=None) == commands.SetModel(id="1")
    assert request(subtype="set_permission_mode", mode="plan") == commands.SetMode(Mode.PLAN, id="1")
    assert request(subtype="initialize", hooks=None, agents=[]) == commands.Initialize(id="1")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"subtype": "stop_task"}, "stop_task"),
        ({"subtype": "call_tool"}, "name"),
        ({"subtype": "initialize", "planModeInstructions": True}, "plan_mode_instructions"),
        ({"subtype": "initialize", "hooks": {"Stop": [{}]}}, "hookCallbackIds"),
    ],
)
def test_a_refused_request_is_told_why(fields, named):
    refusal = request(**fields)
    assert refusal.id == "1"
    assert named in (refusal.error if isinstance(refusal, events.Failed) else refusal.problem)


def test_suggestions_come_back_as_the_same_rules_and_only_once():
    rules = ("Edit", "Bash(echo $(a) (b))")
    native, question = asking(*rules)
    response = {"behavior": "allow", "updatedPermissions": question["permission_suggestions"]}
    assert answer(native, response).value == Allow(allow_rules=rules, lasting=True)
    assert answer(native, response) is None


def test_other_answers():
    updates = [{"type": "setMode", "mode": "plan"}, {"type": "addDirectories", "directories": ["a"]}]
    allowed = answer(asking()[0], {"behavior": "allow", "updatedPermissions": updates})
    assert allowed.value == Allow(folders=("a",), mode=Mode.PLAN)
    assert answer(asking()[0], {"behavior": "deny", "message": None}).value == Deny()


@pytest.mark.parametrize(
    "response",
    [None, {}, {"behavior": "yes"}, {"behavior": "allow", "updatedPermissions": [{"type": "removeRules"}]}],
)
def test_an_answer_that_cannot_be_obeyed_allows_nothing(response):
    given = answer(asking()[0], response)
    assert given.value is None
    assert "invalid or unsupported" in given.error


WORDS = st.sampled_from(["initialize", "eco", "allow", "q", "subtype", "hooks", "content", "response"])
JSON = st.recursive(
    st.none() | st.integers(0, 9) | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner),
    max_leaves=6,
)


@given(st.sampled_from(["user", "control_request", "control_response"]), JSON)
def test_any_frame_is_read_or_refused(kind, value):
    frame = {"type": kind, "request_id": 1, "message": value, "request": value, "response": value}
    assert isinstance(read(frame), commands.Command | events.Failed)
