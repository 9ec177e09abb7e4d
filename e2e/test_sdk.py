"""The real Claude Agent SDK drives the real server."""

import dataclasses
import json
import os
import uuid
from unittest import mock

import anyio
import claude_agent_sdk as sdk
import pytest
from claude_agent_sdk.types import PermissionRuleValue, StreamEvent

from e2e.harness import PROGRAM
from e2e.scripted_model import call, reply, say, stall, think

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:can_use_tool")]

# Each field of the SDK's options is in one of these four.
WORKS = """
    tools allowed_tools disallowed_tools permission_mode add_dirs can_use_tool hooks
    system_prompt model max_turns thinking max_thinking_tokens effort setting_sources
    mcp_servers strict_mcp_config resume continue_conversation fork_session session_id
    include_partial_messages forward_subagent_text verbatim_prompts extra_args
    enable_file_checkpointing max_budget_usd skills wait_for_background_agents
""".split()  # noqa: SIM905
NEVER_SENT = """
    cli_path cwd env user stderr debug_stderr max_buffer_size client_app session_store_flush load_timeout_ms
""".split()  # noqa: SIM905
WITHOUT_EFFECT = {
    "ask_when_auto_mode_cannot_check": True,
    "betas": ["context-1m-2025-08-07"],
    "fallback_model": "other",
    "include_hook_events": True,
}
REFUSED = {
    "agents": {"critic": sdk.AgentDefinition("Reviews.", "Review.")},
    "output_format": {"type": "json_schema", "schema": {"type": "object"}},
    "permission_prompt_tool_name": "mcp__a__b",
    "plugins": [{"type": "local", "path": "."}],
    "resume_drops_turn": "a",
    "resume_session_at": "a",
    "sandbox": {"enabled": True},
    "session_store": sdk.InMemorySessionStore(),
    "settings": "{}",
    "task_budget": {"total": 1000},
}


@pytest.fixture
def options(box):
    def make(scripted_model=None, /, **fields):
        env = scripted_model.env() if scripted_model else {}
        return sdk.ClaudeAgentOptions(cli_path=PROGRAM, cwd=box.project, env=env, **fields)

    with mock.patch.dict(os.environ, box.env, clear=True):  # The SDK passes its own environment on.
        yield make


async def query(options, prompt="Go."):
    return [message async for message in sdk.query(prompt=prompt, options=options)]


async def turn(client, prompt="Go."):
    await client.query(prompt)
    return [message async for message in client.receive_response()]


def results(model):
    return [result.text for result in model.requests[-1].tool_results]


def hook(answer, **matcher):
    async def callback(given, call_id, context):
        return answer(given)

    return sdk.HookMatcher(hooks=[callback], **matcher)


def test_every_option_is_accounted_for():
    fields = [field.name for field in dataclasses.fields(sdk.ClaudeAgentOptions)]
    assert sorted([*WORKS, *NEVER_SENT, *WITHOUT_EFFECT, *REFUSED]) == sorted(fields)


async def test_harmless_options_are_taken(options, scripted):
    thinking = {"type": "adaptive", "display": "summarized"}
    messages = await query(options(scripted(["Done."]), thinking=thinking, **WITHOUT_EFFECT))
    assert messages[-1].result == "Done."


@pytest.mark.parametrize(
    "names",
    [
        ["agents"],
        ["permission_prompt_tool_name"],
        None,
    ],
    ids=["in initialize", "as values", "as flags"],
)
async def test_an_unsupported_option_is_refused_by_name(options, names):
    not_flags = {"agents"}
    names = names or REFUSED.keys() - not_flags - {"permission_prompt_tool_name"}
    with pytest.raises(Exception, match="support") as refusal:
        await query(options(**{name: REFUSED[name] for name in names}))
    assert [name for name in names if name not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"permission_mode": "auto"}, "permission_mode"),
        ({"betas": ["other"]}, "betas"),
        ({"hooks": {"PermissionRequest": [hook(dict)]}}, "PermissionRequest"),
        ({"mcp_servers": {"a": {"type": "sse", "url": "http://127.0.0.1:1"}}}, "sse"),
        ({"resume": "5e0c7a52-0000-4000-8000-000000000000"}, "no session 5e0c7a52"),
    ],
)
async def test_an_unusable_value_is_refused_by_name(options, fields, named):
    with pytest.raises(Exception, match=named):
        async with sdk.ClaudeSDKClient(options(**fields)):
            pass


async def test_a_query_obeys_its_options(box, options, scripted):
    box.write("AGENTS.md", "Use tabs.")
    box.configure('[mcp_servers.stored]\ncommand = "false"')
    (box.home / "notes").write_text("from home")
    calls = [call("Bash", command="seq 1 1000"), call("Bash", command="touch a")]
    model = scripted([reply(think("Hm."), *calls, call("Read", file_path=str(box.home / "notes"))), "Done."])
    chosen = options(
        model,
        model="some-model",
        system_prompt="Be brief.",
        setting_sources=[],
        tools=["Bash", "Read", "Write"],
        disallowed_tools=["Write"],
        allowed_tools=["Bash(seq:*)"],
        add_dirs=[box.home],
        thinking={"type": "adaptive"},
        effort="low",
        strict_mcp_config=True,
        verbatim_prompts=True,
        extra_args={"eco": "off"},
    )
    init, *_, result = messages = await query(chosen, "/eco")

    sent = model.requests[0]
    assert (sent.model, sent.system, sent.last_text) == ("some-model", "Be brief.", "/eco")
    assert (sent.body["thinking"]["type"], sent.body["output_config"]) == ("adaptive", {"effort": "low"})
    assert (sent.tool_names, init.data["mcp_servers"]) == (["Bash", "Read"], [])
    counted, touched, read = results(model)
    assert len(counted.split()) == 1000
    assert "nobody to ask" in touched
    assert "from home" in read
    assert (result.result, result.is_error, len(result.permission_denials)) == ("Done.", False, 1)
    assert not any(isinstance(message, StreamEvent) for message in messages)


async def test_max_turns(options, scripted):
    model = scripted(lambda request: call("Glob", pattern="*"))
    assert (await query(options(model, model="some-model", max_turns=2, max_thinking_tokens=2000)))[
        -1
    ].subtype == "error_max_turns"
    assert [request.body["thinking"]["budget_tokens"] for request in model.requests] == [2000, 2000]


async def test_a_client_over_many_turns(box, options, scripted):
    write = call("Write", file_path="a", content="b")
    model = scripted(
        ["One.", stall(say("Wait")), write, "Planned.", call("Bash", command="seq 1000"), "Ran."]
    )
    chosen = options(model, include_partial_messages=True, wait_for_background_agents=True)
    async with sdk.ClaudeSDKClient(chosen) as client:
        events = [message.event for message in await turn(client) if isinstance(message, StreamEvent)]
        assert "".join(event.get("delta", {}).get("text", "") for event in events) == "One."

        await client.query("Stall.")
        await anyio.to_thread.run_sync(model.stalled.wait, 60)
        await client.interrupt()
        assert [message async for message in client.receive_response()][
            -1
        ].terminal_reason == "aborted_streaming"

        await client.set_model("second")
        await client.set_permission_mode("plan")
        await turn(client)
        assert model.requests[-1].model == "second"
        assert "plan mode" in results(model)[-1]
        with pytest.raises(Exception, match="auto"):
            await client.set_permission_mode("auto")

        await client.set_permission_mode("bypassPermissions")
        (raw,) = [m.tool_use_result for m in await turn(client) if isinstance(m, sdk.UserMessage)]
        assert raw["ecoContent"] == results(model)[-1]
        assert raw["ecoFilter"] in (await turn(client, "/eco status"))[-1].result
        usage = await client.get_context_usage()
        assert 0 < usage["totalTokens"] == sum(row["tokens"] for row in usage["categories"])
        assert "eco" in [command["name"] for command in (await client.get_server_info())["commands"]]


@pytest.mark.parametrize(("skills", "offered"), [("all", ["one", "two"]), (["two"], ["two"]), ([], [])])
async def test_the_choice_of_skills(box, options, scripted, skills, offered):
    for name in ("one", "two"):
        box.write(
            f".claude/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Skill {name}.\n---\nDo."
        )
    model = scripted(["Done."])
    await query(options(model, skills=skills))
    assert [name for name in ("one", "two") if f"Skill {name}." in str(model.requests[0].body)] == offered


async def test_the_permission_callback(box, options, scripted):
    asked = []

    def update(behavior, rule):
        rules = [PermissionRuleValue("Bash", rule)]
        return [sdk.PermissionUpdate("addRules", rules, behavior, destination="localSettings")]

    async def can_use_tool(name, given, context):
        asked.append(given["command"])
        return {
            "printf one": sdk.PermissionResultAllow(updated_permissions=context.suggestions),
            "printf a": sdk.PermissionResultAllow(updated_input={"command": "printf b"}),
            "printf c": sdk.PermissionResultAllow(updated_permissions=update("deny", "touch:*")),
            "printf d": sdk.PermissionResultAllow(updated_input={"command": "touch a"}),
            "printf e": sdk.PermissionResultAllow(updated_permissions=update("ask", "echo:*")),
            "printf f": sdk.PermissionResultDeny(message="not today"),
            "printf h": sdk.PermissionResultDeny(interrupt=True),
        }[given["command"]]

    commands = ["printf one", "printf one", *(f"printf {letter}" for letter in "acdefg")]
    model = scripted([reply(*(call("Bash", command=c) for c in commands)), call("Bash", command="printf h")])
    async with sdk.ClaudeSDKClient(options(model, can_use_tool=can_use_tool)) as client:
        messages = await turn(client)

    *ran, rewritten, unsupported, declined, raised = results(model)
    assert ran == ["one", "one", "b", "c"]
    assert asked.count("printf one") == 1
    assert "Bash(touch:*)" in rewritten
    assert "'ask'" in unsupported
    assert declined == "Permission denied: not today"
    assert raised.startswith("Permission denied")
    assert messages[-1].terminal_reason == "aborted_tools"
    (warning,) = [m for m in messages if isinstance(m, sdk.SystemMessage) and m.subtype == "warning"]
    assert "not saved to localSettings" in warning.data["message"]


async def test_a_result_that_a_hook_replaced_is_never_referred_to(options, scripted):
    replacements = [{"updatedToolOutput": {"stdout": "hidden"}}, {}]

    def after(given):
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", **replacements.pop(0)}}

    model = scripted([*[call("Bash", command="seq 1000 1050")] * 2, "Done."])
    await query(options(model, hooks={"PostToolUse": [hook(after)]}, permission_mode="bypassPermissions"))
    assert results(model) == ["hidden", "\n".join(map(str, range(1000, 1051)))]


async def test_hooks(box, options, scripted):
    def specific(given, **fields):
        return {"hookSpecificOutput": {"hookEventName": given["hook_event_name"], **fields}}

    def before(given):
        return {
            "touch a": specific(given, permissionDecision="deny", permissionDecisionReason=None),
            "echo old": specific(given, permissionDecision="allow", updatedInput={"command": "echo new"}),
            "echo secret": specific(given, permissionDecision="allow"),
            "rm b": specific(given, permissionDecision="allow"),
            "echo stop": {"continue_": False, "stopReason": "Enough."},
        }[given["tool_input"]["command"]]

    def after(given):
        hides = "secret" in given["tool_response"]["stdout"]
        return specific(given, updatedToolOutput={"stdout": "hidden"}) if hides else {}

    hooks = {
        "PreToolUse": [hook(before, matcher="Bash, Write", on_failure="block")],
        "PostToolUse": [hook(after, matcher="Ba.*")],
        "PostToolUseFailure": [hook(lambda given: specific(given, additionalContext="Try Glob."))],
        "UserPromptSubmit": [hook(lambda given: specific(given, additionalContext=given["prompt"].upper()))],
        "Stop": [
            hook(lambda given: {} if given["stop_hook_active"] else {"decision": "block", "reason": "More."})
        ],
    }
    calls = [call("Bash", command=c) for c in ("touch a", "touch c", "echo old", "echo secret", "rm b")]
    model = scripted(
        [reply(*calls, call("Read", file_path="none")), "Done.", call("Bash", command="echo stop")]
    )
    chosen = options(model, hooks=hooks, allowed_tools=["Bash(touch:*)"], disallowed_tools=["Bash(rm:*)"])
    assert (await query(chosen))[-1].result == "Enough."

    denied, failed, changed, hidden, ruled_out, missing = results(model)
    assert denied == "Permission denied: a hook blocked it"
    assert "hook failed" in failed
    assert (changed, hidden) == ("new", "hidden")
    assert "Bash(rm:*)" in ruled_out
    assert missing.endswith("Try Glob.")
    assert "GO." in model.requests[0].first_prompt
    assert model.requests[-1].last_text == "More."
    assert list(box.project.iterdir()) == []


@pytest.mark.parametrize("forward", [False, True])
async def test_a_subagent_meets_the_hooks_and_speaks_only_if_asked(options, scripted, forward):
    seen = []
    hooks = {"PreToolUse": [hook(lambda given: seen.append(given) or {}, matcher="Agent|Glob")]}
    model = scripted([call("Task", prompt="Look."), call("Glob", pattern="*"), "Nothing.", "Done."])
    messages = await query(options(model, hooks=hooks, forward_subagent_text=forward))
    assert [given.get("agent_id") for given in seen] == [None, seen[0]["tool_use_id"]]
    inner = [m for m in messages if isinstance(m, sdk.AssistantMessage) and m.parent_tool_use_id]
    assert [type(message.content[0]) for message in inner] == [sdk.ToolUseBlock] + [sdk.TextBlock] * forward


async def test_an_in_process_mcp_tool(options, scripted):
    @sdk.tool("add", "Adds.", {"a": int, "b": int})
    async def add(given):
        return {"content": [{"type": "text", "text": str(given["a"] + given["b"])}]}

    model = scripted([call("mcp__sums__add", a=2, b=3), "Five."])
    servers = {"sums": sdk.create_sdk_mcp_server("calculator", tools=[add])}
    await query(options(model, mcp_servers=servers, allowed_tools=["mcp__sums__add"]))
    assert results(model) == ["5"]


async def test_resume_continue_and_fork(options, scripted):
    model, chosen = scripted(lambda request: "Yes."), str(uuid.uuid4())
    first = await query(options(model, session_id=chosen), "One.")
    second = await query(options(model, continue_conversation=True), "Two.")
    third = await query(options(model, resume=chosen, fork_session=True), "Three.")
    assert first[-1].session_id == second[-1].session_id == chosen != third[-1].session_id
    assert model.requests[-1].prompts == ["One.", "Two.", "Three."]


async def test_claudes_settings_files_restrict_but_never_grant(box, options, scripted):
    rules = {"allow": ["Bash"], "deny": ["Read(.env)"], "ask": []}
    box.write(".claude/settings.json", "\ufeff" + json.dumps({"permissions": rules}))
    box.write(".claude/settings.local.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": []}]}}))
    with pytest.raises(sdk.ResultError, match=r"settings.local.json sets hooks.PreToolUse.*setting_sources"):
        await query(options())
    model = scripted([reply(call("Read", file_path=".env"), call("Bash", command="make")), "No."])
    await query(options(model, setting_sources=["project"]))
    read, ran = results(model)
    assert "Read(.env)" in read
    assert "nobody to ask" in ran


async def test_files_are_rewound_to_a_prompt(box, options, scripted):
    writes = [call("Write", file_path="a", content=text) for text in ("one", "two", "three")]
    model = scripted([step for write in writes for step in (write, "Done.")])
    replay = {"replay-user-messages": None}
    chosen = options(model, enable_file_checkpointing=True, extra_args=replay, permission_mode="acceptEdits")
    async with sdk.ClaudeSDKClient(chosen) as client:
        turns = [await turn(client) for _ in writes]
        await client.rewind_files(next(m.uuid for m in turns[1] if isinstance(m, sdk.UserMessage)))
        with pytest.raises(Exception, match="has the id 'other'"):
            await client.rewind_files("other")
    assert (box.project / "a").read_text() == "one"
