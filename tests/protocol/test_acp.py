import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.frontends.acp.calls import describe
from protocol.acp import requests, tool_calls
from protocol.acp.permissions import answer_from, choices
from protocol.acp.updates import Updates
from protocol.commands import Allow, Deny
from protocol.events import Asked, PermissionQuestion, Withdrawn
from protocol.jsonrpc import Error, Response
from protocol.messages import Image, ImageSource, Message, Text, ToolResult, ToolUse
from tools.files.patch import patch_fields
from tools.files.preview import proposed_change

BASH = ToolUse("1", "Bash", {"command": "make"})
QUESTION = PermissionQuestion(BASH, "no rule allows `make`", ("Bash(make:*)",))
JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=3)


def described(name, arguments=None):
    return describe(ToolUse("1", name, arguments or {}), "/src")


def written(before, after):
    output = {"type": "update", "filePath": "/a"} | patch_fields(before.encode(), after.encode())
    return tool_calls.finished(described("Write"), "/", ToolResult("1", "Updated"), output)


def selected(option):
    return Response("q", {"outcome": {"outcome": "selected", "optionId": option}})


@given(st.text("ab\\+- \n", max_size=40), st.text("ab\\+- \n", max_size=40))
def test_the_diffs_turn_the_old_file_into_the_new(before, after):
    shown, lines = written(before, after), before.splitlines(keepends=True)
    for diff, location in zip(shown["content"], shown["locations"], strict=False):
        start = location["line"] - 1
        end = start + len(diff["oldText"].splitlines())
        assert "".join(lines[start:end]) == diff["oldText"]
        lines[start:end] = diff["newText"].splitlines(keepends=True)
    assert "".join(lines) == after


def test_a_cut_patch_says_so():
    shown = written("", "a long line\n" * 50_000)
    assert [item["content"]["text"] for item in shown["content"]] == [
        "The change is too large to show whole."
    ]
    assert shown["locations"] == [{"path": "/a"}]


@pytest.mark.parametrize(
    ("text", "everywhere", "expected"),
    [("a x", False, "a y"), ("x x", True, "y y"), ("x x", False, "y"), ("a", True, "y"), (None, False, "y")],
)
def test_an_edit_is_shown_in_its_file_when_it_would_apply(tmp_path, text, everywhere, expected):
    edit = {"file_path": "a", "old_string": "x", "new_string": "y", "replace_all": everywhere}
    shown = tool_calls.to_approve(
        described("Edit", edit),
        str(tmp_path),
        "why",
        lambda use, path: proposed_change(use.name, edit, path, text),
    )
    assert shown["content"][0]["newText"] == expected


@given(
    st.sampled_from(["Bash", "Read", "Edit", "Write", "Grep", "mcp__a__b"]),
    st.dictionaries(
        st.sampled_from(["command", "file_path", "path", "offset", "content", "old_string", "new_string"]),
        JSON,
    ),
)
def test_any_arguments_give_a_title_and_only_absolute_locations(name, arguments):
    shown = tool_calls.to_approve(described(name, arguments), "/src", "why", lambda use, path: None)
    assert shown["title"]
    assert all(place["path"].startswith("/") and place.get("line", 1) > 0 for place in shown["locations"])


@given(st.text("`a\n", min_size=1))
def test_output_cannot_close_its_code_block(text):
    [item] = tool_calls.running(describe(BASH, "/"), "/", text)["content"]
    fence, _, rest = item["content"]["text"].partition("\n")
    assert fence not in text
    assert rest == text.removesuffix("\n") + f"\n{fence}"


def test_an_image_result_is_an_image_block():
    result = ToolResult("1", (Image(ImageSource("image/png", "AAAA")),))
    [item] = tool_calls.finished(described("Read"), "/", result, None)["content"]
    assert item["content"] == {"type": "image", "data": "AAAA", "mimeType": "image/png"}


@pytest.mark.parametrize(
    ("response", "value"),
    [
        (selected("allow_once"), Allow()),
        (selected("allow_always"), Allow(allow_rules=("Bash(make:*)",), lasting=True)),
        (selected("reject_once"), Deny()),
        (Response("q", {"outcome": {"outcome": "cancelled"}}), Deny("the user cancelled", interrupt=True)),
        (selected("sure"), None),
        (Response("q", None), None),
        (Response("q", selected("allow_once").result, Error(-32601, "Method not found")), None),
    ],
)
def test_only_a_clear_yes_allows(response, value):
    answer = answer_from(response, QUESTION)
    assert (answer.value, bool(answer.error)) == (value, value is None)


def test_always_is_offered_only_with_a_rule_to_add():
    assert [c["kind"] for c in choices(PermissionQuestion(BASH, "why", ()))] == ["allow_once", "reject_once"]


def test_an_answer_counts_once_and_not_after_its_question_is_withdrawn():
    updates = Updates("s", describe, lambda use, path: None)
    list(updates.frames_for(Asked("q", QUESTION), "/"))
    assert updates.answer_from(selected("allow_once")).value == Allow()
    assert updates.answer_from(selected("allow_once")) is None
    for event in (Asked("q", QUESTION), Withdrawn("q")):
        list(updates.frames_for(event, "/"))
    assert updates.answer_from(selected("allow_once")) is None


def test_a_stored_result_without_its_call_is_left_out():
    assert (
        list(
            Updates("s", describe, lambda use, path: None).replay(
                Message("user", (ToolResult("1", "x"),)), "/"
            )
        )
        == []
    )


@pytest.mark.parametrize(
    ("block", "text"),
    [
        ({"type": "resource_link", "name": "é", "uri": "file://localhost/%C3%A9"}, "[é](/é)"),
        (
            {"type": "resource_link", "name": "a", "uri": "https://example.com/%20"},
            "[a](https://example.com/%20)",
        ),
        (
            {"type": "resource", "resource": {"uri": "file:///a.zip", "blob": "AAAA"}},
            '<context source="/a.zip">\n[binary content, not included]\n</context>',
        ),
    ],
)
def test_resources_become_text(block, text):
    assert msgspec.convert({"sessionId": "s", "prompt": [block]}, requests.Prompt).content == (Text(text),)
