"""Permissions through the real process. The rules themselves are in tests/agent_server/permissions."""

import pytest

from e2e.harness import of_type, responses, user
from e2e.scripted_model import call, reply


def test_a_piped_script_is_denied_and_told_why(box, scripted):
    keep = box.write("keep", "TOKEN=public")
    box.write(".env", "TOKEN=hunter2")
    model = scripted(
        [reply(call("Bash", command="rm keep"), call("Bash", command="mv keep gone")), "I may not."]
    )
    frames = box.pipe(
        "permission_denied", "--disallowedTools", "Bash(rm:*),Read(.env),Write", env=model.env()
    )

    direct = {name: answer["response"]["content"] for name, answer in responses(frames).items()}
    assert direct["rule"] == "Permission denied: the deny rule Bash(rm:*) forbids it"
    assert direct["path"] == "Permission denied: the deny rule Read(.env) forbids it"
    assert direct["tool"].startswith("No tool named Write")
    assert "public" in direct["search"]
    assert "hunter2" not in direct["search"]
    assert direct["unasked"] == "fine"
    by_rule, unanswered = model.requests[1].tool_results
    assert by_rule.text == direct["rule"]
    assert "no rule allows `mv keep gone`" in unanswered.text
    assert "nobody to ask" in unanswered.text
    assert [denial["tool_input"]["command"] for denial in frames[-1]["permission_denials"]] == [
        "rm keep",
        "mv keep gone",
    ]
    assert sorted(box.project.iterdir()) == [box.project / ".env", keep]


def test_subagents_share_questions_rules_and_always_allow(box, scripted):
    inner = reply(call("Bash", command="printf one"), call("Bash", command="rm a"))
    model = scripted([call("Task", prompt="Do."), inner, "Did.", call("Bash", command="printf one"), "Done."])
    server = box.serve("--disallowedTools", "Bash(rm:*)", env=model.env())
    server.send(user("Go."))
    question = server.question()
    server.answer(
        question, behavior="allow", updatedPermissions=question["request"]["permission_suggestions"]
    )
    assert len(server.result()["permission_denials"]) == 1
    assert model.requests[2].tool_results[0].text == "one"
    assert model.requests[4].tool_results[1].text == "one"


def test_dont_ask_denies_without_a_question_but_saved_output_is_readable(box, scripted):
    def read_back(request):
        (saved,) = box.saved_outputs()
        by_shell, by_tool = f"sed -n 500p $ECO/{saved.name}", f"$ECO/{saved.name}"
        calls = call("Bash", command=by_shell), call("Read", file_path=by_tool, offset=500, limit=1)
        return reply(*calls, call("Bash", command=f"{by_shell}; touch a"))

    model = scripted([call("Bash", command="seq 1000"), read_back, "Done."])
    server = box.serve("--permission-mode", "dontAsk", "--allowedTools", "Bash(seq:*)", env=model.env())
    server.prompt("Go.")
    _, by_shell, by_tool, mixed = (result.text for result in model.requests[2].tool_results)
    assert by_shell == by_tool.split("\n")[1] == "500"
    assert "`touch a`, and dontAsk mode" in mixed
    assert of_type(server.frames, "control_request") == []


def test_a_link_out_of_the_project_asks_and_an_interrupt_withdraws_the_question(box, scripted):
    (box.project / "link").symlink_to(box.home)
    model = scripted([call("Write", file_path="link/a", content="b")])
    server = box.serve("--permission-mode", "acceptEdits", env=model.env())
    server.send(user("Go."))
    question = server.question()
    assert question["request"]["decision_reason"] == f"{box.home}/a is outside the working folders"
    server.start_request("interrupt")
    assert (
        server.until(lambda f: f["type"] == "control_cancel_request")["request_id"] == question["request_id"]
    )
    server.answer(question, behavior="allow")
    assert server.result()["terminal_reason"] == "aborted_tools"
    assert server.close() == 0
    assert not (box.home / "a").exists()


@pytest.mark.parametrize(("destination", "lasts"), [(None, True), ("session", False)])
def test_always_allow_lasts_until_it_is_removed(box, scripted, destination, lasts):
    model = scripted([call("Bash", command="touch a"), "Done."] * 3)
    server = box.serve(env=model.env())
    server.send(user("Go."))
    question = server.question()
    (update,) = question["request"]["permission_suggestions"]
    update["destination"] = destination or update["destination"]
    server.answer(question, behavior="allow", updatedPermissions=[update])
    server.result()
    assert server.close() == 0

    later = box.serve("--permission-mode", "dontAsk", env=model.env())
    assert bool(later.prompt("Go.")["permission_denials"]) is not lasts
    assert ("1. Bash(touch a)" in later.prompt("/permissions")["result"]) is lasts
    later.prompt("/permissions remove all")
    assert later.prompt("Go.")["permission_denials"]
    assert [path.name for path in box.project.iterdir()] == ["a"]


def test_plain_reads_ask_nobody_and_no_tool_shows_a_secret(box, scripted):
    box.write("a.py", "PASSWORD = read()")
    box.write(".env", "PASSWORD=hunter2")
    reads = [call("Bash", command="ls | wc -l && grep -n PASS *.py"), call("Grep", pattern="PASSWORD=")]
    secrets = [call("Bash", command=command) for command in ("cat .env", "grep -r PASSWORD .")]
    secrets += [
        call("Read", file_path=".env"),
        call("Edit", file_path=".env", old_string="P", new_string="Q"),
    ]
    model = scripted([reply(*reads, *secrets), "Done."])
    denials = box.serve("--permission-mode", "dontAsk", env=model.env()).prompt("Go.")["permission_denials"]
    results = [result.text for result in model.requests[1].tool_results]
    assert results[0].split() == ["1", "1:PASSWORD", "=", "read()"]
    assert len(denials) == len(secrets)
    assert [text for text in results[1:] if "secrets" not in text or "hunter2" in text] == []


def test_a_claude_settings_file_that_links_nowhere_stops_the_start(box):
    (box.project / ".claude").symlink_to(box.home / "moved")
    done = box.run("--stdio", "--setting-sources", "project")
    assert (done.returncode, "which does not exist" in done.stderr) == (2, True)
