"""AGENTS.md files, skills, commands and the slash menu."""

import subprocess

import pytest

from e2e.harness import BYPASS, of_type
from e2e.scripted_model import call

SKILL = "---\nname: release\ndescription: Cut a release\nallowed-tools: Bash\n---\nTag it. SKILL-BODY\n"


@pytest.fixture(autouse=True)
def repository(box):
    subprocess.run(["git", "init", "-q", box.project], env=box.env, check=True)


def in_home(box, name, text):
    return box.write(box.home / name, text)


def warnings(server):
    return [frame["message"] for frame in of_type(server.frames, "system") if frame["subtype"] == "warning"]


def test_the_users_file_comes_first_and_imports_follow_their_importer(box, scripted):
    in_home(box, ".config/agent-server/AGENTS.md", "USER, and see @~/tastes.md.")
    in_home(box, "tastes.md", "TASTES")
    box.write(
        "CLAUDE.md", "PROJECT @docs/my\\ style.md, ask @maintainers, not `@in-code.md`\n```\n@in-code.md\n```"
    )
    box.write("docs/my style.md", "STYLE @../CLAUDE.md (@more.md)")
    box.write("docs/more.md", "MORE")
    box.write("in-code.md", "UNWANTED")
    model = scripted(["Yes."])
    server = box.serve(env=model.env())
    server.prompt("Hi.")
    words = [word.strip(",") for word in model.requests[0].system.split()]
    wanted = ["USER", "TASTES", "PROJECT", "STYLE", "MORE"]
    assert [word for word in words if word in (*wanted, "UNWANTED")] == wanted
    assert warnings(server) == []


def test_claude_codes_other_files_are_given_too(box, scripted):
    in_home(box, ".claude/CLAUDE.md", "USER")
    box.write("AGENTS.md", "SHARED")
    box.write(".claude/CLAUDE.md", "CLAUDES @../AGENTS.md @style.md")
    box.write(".claude/style.md", "STYLE")
    box.write("CLAUDE.local.md", "LOCAL")
    model = scripted(["Yes."])
    box.serve(env=model.env()).prompt("Hi.")
    wanted = ["USER", "SHARED", "CLAUDES", "STYLE", "LOCAL"]
    assert [word for word in model.requests[0].system.split() if word in wanted] == wanted


@pytest.mark.parametrize("target", ["../home/notes.md", "~/notes.md", "private/a.md", ".env", ".git/token"])
@pytest.mark.parametrize("route", ["import", "link", "skill", "command", "subfolder"])
def test_no_route_sends_a_file_that_is_outside_denied_or_secret(box, scripted, target, route):
    box.write(".gitignore", ".env\n")
    secret = box.write(target.replace("~", str(box.home)), "---\ndescription: SECRET\n---\nSECRET")
    box.write("sub/a.py", "pass")
    if route == "import":
        box.write("AGENTS.md", f"See @{target}")
    else:
        places = {
            "link": "AGENTS.md",
            "skill": ".agents/skills/a/SKILL.md",
            "command": ".claude/commands/a.md",
        }
        (link := box.write(places.get(route, "sub/AGENTS.md"), "")).unlink()
        link.symlink_to(secret)
    model = scripted([call("Read", file_path="sub/a.py"), "Yes."])
    server = box.serve("--disallowedTools", "Read(private/**)", env=model.env())
    server.prompt("Hi.")
    assert b"SECRET" not in model.requests[-1].raw
    assert "a" not in server.init["slash_commands"]
    assert len(warnings(server)) == 1


@pytest.mark.parametrize(
    "touch",
    [
        call("Read", file_path="api/v1/a.py"),
        call("Write", file_path="api/v1/new.py", content="x"),
        call("Bash", command="cat api/v1/a.py"),
        call("Bash", command="cd api"),
    ],
    ids=["Read", "Write", "cat", "cd"],
)
def test_a_subfolders_file_is_given_once_at_the_end_of_the_history(box, scripted, provider, touch):
    box.write("AGENTS.md", "ROOT-RULES")
    box.write("api/agents.MD", "API-RULES @../AGENTS.md")
    box.write("web/AGENTS.md", "WEB-RULES")
    again = call("Read", file_path=str(box.write("api/v1/a.py", "pass")))
    model = scripted([touch, again, "Done.", again, "Done.", again, "Done."])
    server = box.serve(*BYPASS, env=model.env(provider))
    server.prompt("Go.")
    server.close()
    resumed = box.serve(*BYPASS, "-c", env=model.env(provider))
    for prompt in ("Again.", "/clear", "Afresh."):
        resumed.prompt(prompt)
    assert [request.raw.count(b"API-RULES") for request in model.requests] == [0, 1, 1, 1, 1, 0, 1]
    assert {(r.system, r.raw.count(b"ROOT-RULES"), b"WEB" in r.raw) for r in model.requests} == {
        (model.requests[0].system, 1, False)
    }


def test_a_dependencys_file_is_not_taken_for_the_projects(box, scripted):
    box.write("node_modules/left-pad/AGENTS.md", "THEIR-RULES")
    model = scripted([call("Read", file_path=str(box.write("node_modules/left-pad/a.js", "1"))), "Done."])
    box.serve(env=model.env()).prompt("Go.")
    assert b"THEIR-RULES" not in model.requests[-1].raw


@pytest.mark.parametrize("place", [".agents/skills", ".claude/skills"])
@pytest.mark.parametrize("owner", ["project", "home"])
def test_a_skill_is_only_named_until_it_is_read_and_grants_nothing(box, scripted, place, owner):
    path = box.write(getattr(box, owner) / place / "release/SKILL.md", SKILL)
    beside = box.write(path.with_name("steps.md"), "STEPS")
    reads = (call("Read", file_path=str(file)) for file in (path, beside))
    model = scripted([*reads, call("Bash", command="touch a"), "Done."])
    box.run("-p", "Go.", env=model.env())
    assert f"release: Cut a release ({path})" in model.requests[0].system
    assert b"SKILL-BODY" not in model.requests[0].raw
    skill, steps, command = model.requests[-1].tool_results
    assert ("SKILL-BODY" in skill.text, "STEPS" in steps.text, command.is_error) == (True, True, True)


def test_commands_and_skills_are_in_the_menu_and_expand(box, scripted):
    in_home(box, ".claude/commands/fix.md", "The user's own.")
    box.write(".claude/commands/fix.md", "---\nargument-hint: [bug] [how]\n---\nFix $ARGUMENTS. !`touch ran`")
    box.write(".claude/commands/db/seed.md", "# Seed the database")
    box.write(".claude/commands/clear.md", "Not the built-in one.")
    box.write(
        ".claude/skills/x/SKILL.md", SKILL.replace("allowed-tools: Bash", "disable-model-invocation: true")
    )
    model = scripted(lambda request: "Done.")
    server = box.serve(*BYPASS, env=model.env())
    menu = {command["name"]: command for command in server.control("initialize")["commands"]}
    assert list(menu) == server.init["slash_commands"]
    assert (menu["fix"]["argumentHint"], menu["db:seed"]["description"]) == (
        "[bug] [how]",
        "Seed the database",
    )
    assert "/db:seed" in server.prompt("/help")["result"]
    for prompt in ("/FIX the \\1 $ARGUMENTS", "/db:seed twice", "/clear", "/release"):
        server.prompt(prompt)
    fix, seed, release = (request.last_text for request in model.requests)
    assert fix == "Fix the \\1 $ARGUMENTS. !`touch ran`"
    assert seed == "# Seed the database\n\nArguments: twice"
    assert release.endswith("SKILL-BODY")
    assert "Cut a release" not in model.requests[0].system
    assert not (box.project / "ran").exists()


def test_files_work_as_people_save_them(box, scripted):
    files = {"Agents.md": "RULES\n@more.md\n", "more.md": "MORE\n", ".Claude/Commands/Fix.MD": "Fix\nit\n"}
    for name, text in (files | {".Claude/Skills/Release/skill.md": SKILL.replace("name:", "Name:")}).items():
        box.write(name, "\ufeff" + text.replace("\n", "\r\n"))
    model = scripted(["Done."])
    server = box.serve(env=model.env())
    server.prompt("/fix")
    request = model.requests[0]
    assert all(text in request.system for text in (":\nRULES\n", ":\nMORE", "- release: Cut a release ("))
    assert (request.last_text, warnings(server)) == ("Fix\nit", [])


@pytest.mark.parametrize(
    "text",
    [
        "---\ndescription: never closed\nText",
        "---\ndescription: x\nuser-invocable: perhaps\n---\nText",
        "---\n- a list\n---\nText",
        "---\ndescription: no text\n---\n",
        "-\0-\0-\0",
    ],
)
def test_a_malformed_skill_is_skipped_with_a_warning_that_names_it(box, text):
    bad = box.write(".claude/skills/bad/SKILL.md", text)
    box.write(".claude/skills/good/SKILL.md", SKILL)
    server = box.serve()
    server.control("initialize")
    assert server.init["slash_commands"][-2:] == ["help", "release"]
    assert [str(bad) in warning for warning in warnings(server)] == [True]


@pytest.mark.parametrize("text", ["# Fill in forms", "---\nname: ../PDF & Word\n---\nFill in forms"])
def test_a_skill_falls_back_on_its_folders_name_and_its_first_line(box, text):
    box.write(".claude/skills/forms/SKILL.md", text)
    assert "`/forms`: Fill in forms" in box.serve().prompt("/help")["result"]


def test_a_mistyped_command_is_not_sent_and_a_path_is(box, scripted):
    model = scripted(lambda request: "Seen.")
    server = box.serve(env=model.env())
    assert "Did you mean /compact?" in server.prompt("/compcat keep the plan")["result"]
    assert "/help" in server.prompt("/xyzzy")["result"]
    paths = ["/etc/hosts is wrong", "/tmp", "/usr is full", "/signup gives a 500"]
    assert [server.prompt(path)["result"] for path in paths] == ["Seen."] * 4
    assert model.requests[-1].prompts == paths


def test_model_shows_and_switches_the_model(box, scripted):
    model = scripted(["Yes."])
    server = box.serve("--model", "first", env=model.env())
    assert "first" in server.prompt("/model")["result"]
    server.prompt("/model second")
    server.prompt("Hi.")
    assert model.requests[0].model == "second"
