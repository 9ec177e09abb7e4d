"""`agent-server` with no command, on a real pseudo-terminal."""

import json
import re
import signal
import stat
import sys
import threading
import time

import pytest

from agent_server.frontends.terminal.editor import NEXT_KEY_SECONDS, REACTION_SECONDS
from e2e.harness import BYPASS, PROGRAM, is_running, pid_in
from e2e.projects import git
from e2e.screen import (
    ALT_ENTER,
    CTRL_C,
    CTRL_D,
    CTRL_O,
    CTRL_R,
    CTRL_U,
    CTRL_Y,
    SHIFT_TAB,
    UP,
    Screen,
    pasted,
    start_conversation,
)
from e2e.scripted_model import call, cut, http_error, reply, say, stall

WAIT_FOR_GO = "echo $$ > pid; printf '\\033[32mstarted\\033[K\\n'; until [ -e go ]; do sleep 0.05; done"
HOSTILE = "a\x1b]0;title\x07b\x1b[2Jc\x9b2Jd\x01\x1b[5m\x02e\u202ef\rg"


@pytest.fixture
def talk(box, request):
    def start(model, *arguments, env=None, **size):
        screen = start_conversation(box, *arguments, env=(model.env() if model else {}) | (env or {}), **size)
        request.addfinalizer(screen.__exit__)
        return screen

    return start


def see_question(screen, text="Allow?"):
    """Wait for a question, and then for as long as a person takes to react."""
    screen.wait_for(text, "Allow?")
    screen.watch(REACTION_SECONDS + 0.1)


def held(step, release):
    """A step that the model gives only once the event is set."""
    return lambda request: release.wait() and step


def user_texts(request):
    messages = [message for message in request.body["messages"] if message["role"] == "user"]
    return [block["text"] for message in messages for block in message["content"] if block["type"] == "text"]


def leave(screen):
    screen.type(CTRL_D)
    assert screen.exit_code() == 0


def test_a_turn_shows_calls_savings_diffs_and_the_status(box, scripted, talk):
    box.write("a.py", "one\ntwo\n")
    edit = call("Edit", file_path=str(box.project / "a.py"), old_string="two", new_string="three")
    script = [reply(say("Looking."), call("Bash", command="seq 1000")), call("Read", file_path="a.py"), edit]
    screen = talk(scripted([*script, reply(say("It is **done**."), input_tokens=100_000)]), *BYPASS)
    screen.type("Go.\r")
    screen.wait_for("It is done.")
    screen.wait_until(
        lambda: re.search(r"bypassPermissions mode · context 100k/\w+ · \$0\.[1-9]", screen.text)
    )
    leave(screen)
    assert re.search(r"^● Bash seq 1000 · \d+ lines · eco saved about [\d,]+ tokens", screen.text, re.M)
    assert "● Edit a.py · +1 -1\n  @@ -1,2 +1,2 @@\n   one\n  -two\n  +three\n" in screen.text
    assert [screen.text.count(text) for text in ("> Go.", "Looking.", " mode · ")] == [1, 1, 0]


def test_a_reply_shows_before_it_is_whole_and_ctrl_c_stops_it(scripted, talk):
    model = scripted([stall(say("First line.\nHalf of the")), "Again."])
    screen = talk(model)
    screen.type("Go.\r")
    screen.wait_for("First line.\nHalf of the")
    screen.type(f"Next.{CTRL_C}")
    screen.wait_for("Interrupted.", "> Next.")
    screen.type("\r")
    screen.wait_for("Again.")
    assert screen.text.count("Half of the") == 1


def test_each_key_answers_a_question(box, scripted, talk):
    commands = ["touch yes", "touch no", "printf one", "printf one"]
    model = scripted([*(call("Bash", command=command) for command in commands), "Done."])
    screen = talk(model)
    screen.type("Go.\r")
    for command, keys in zip(commands, ("y", "N", "a\r"), strict=False):
        see_question(screen, f"command: {command}")
        screen.type(keys)
    screen.wait_for("Done.")
    assert [path.name for path in box.project.iterdir()] == ["yes"]
    assert screen.text.count("needs permission") == 3


def test_always_settles_the_questions_behind_it(box, scripted, talk):
    (box.home / "a").write_text("walnut\n")
    model = scripted([reply(*(call("Read", file_path=str(box.home / "a")) for _ in range(3))), "Done."])
    screen = talk(model)
    screen.type("Go.\r")
    see_question(screen)
    screen.type("a")
    screen.wait_for("Done.")
    assert [result.is_error for result in model.requests[1].tool_results] == [False] * 3


@pytest.mark.parametrize(("before", "after"), [("Tr", "y"), ("y", ""), ("Do not do th", "at\r")])
def test_a_message_begun_before_a_question_does_not_answer_it(box, scripted, talk, before, after):
    release = threading.Event()
    model = scripted([held(call("Bash", command="touch made"), release), "Done."])
    screen = talk(model)
    screen.type(f"Go.\r{before}")
    screen.wait_for(f"> {before}")
    release.set()
    see_question(screen, "The question waits")
    screen.type(after)
    screen.watch(NEXT_KEY_SECONDS * 3)
    assert "Allow?" in screen.text
    assert not (box.project / "made").exists()
    screen.type(f"{CTRL_U}y")
    screen.wait_for("Done.")
    assert (box.project / "made").exists()


def test_a_message_at_a_question_declines_and_is_passed_on(box, scripted, talk):
    model = scripted([call("Bash", command="touch made"), "Done."])
    screen = talk(model)
    screen.type("Go.\r")
    see_question(screen)
    screen.type("actually, use make")
    screen.watch(NEXT_KEY_SECONDS * 2)
    screen.type("\r")
    screen.wait_for("Done.")
    assert not (box.project / "made").exists()
    assert "actually, use make" in user_texts(model.requests[1])[-1]


def test_typing_during_a_turn_steers_it(box, scripted, talk):
    model = scripted([call("Bash", command=WAIT_FOR_GO), "Understood."])
    screen = talk(model, *BYPASS)
    screen.type("Fix the router.\r")
    screen.wait_for("\n  started")
    screen.type("Leave route.go alone.\r/cost\r")
    screen.wait_for("waiting: Leave route.go alone.", "waiting: /cost")
    (box.project / "go").touch()
    screen.wait_for("Cost: about")
    leave(screen)
    assert "Leave route.go alone." in user_texts(model.requests[1])[-1]
    assert re.search(r"● Bash .*\n\n> Leave route.go alone.\n\nUnderstood.\n\n> /cost\n\nCost", screen.text)
    assert "waiting" not in screen.text


@pytest.mark.parametrize(("ending", "code"), [(CTRL_D, 0), ("/exit\r", 0), (signal.SIGTERM, 143)])
def test_leaving_mid_turn_ends_the_command_and_restores_the_terminal(box, scripted, talk, ending, code):
    screen = talk(scripted([call("Bash", command=WAIT_FOR_GO)]), *BYPASS)
    screen.type("Go.\r")
    screen.wait_for("\n  started")
    (screen.type if isinstance(ending, str) else screen.child.kill)(ending)
    screen.wait_for("Go on with agent-server -c")
    assert screen.raw.rfind(b"\x1b[?2004l") > screen.raw.rfind(b"\x1b[?2004h")
    assert screen.exit_code() == code
    assert not is_running(pid_in(box.project / "pid"))


@pytest.mark.parametrize("is_stalled", [False, True])
def test_closing_the_window_ends_the_command(box, scripted, talk, is_stalled):
    screen = talk(scripted([call("Bash", command=WAIT_FOR_GO)]), *BYPASS)
    screen.type("Go.\r")
    screen.wait_for("\n  started")
    if is_stalled:  # Its next look at the window's size then comes before it has heard of the closing.
        screen.watch(0.6)
        screen.child.kill(signal.SIGSTOP)
        time.sleep(0.6)
    screen.child.ptyproc.fileobj.close()
    screen.child.kill(signal.SIGCONT)
    assert screen.child.wait() in (0, 129)
    assert not is_running(pid_in(box.project / "pid"))


def test_closing_the_window_interrupts_a_single_prompt(box, scripted):
    env = box.env | scripted([call("Bash", command=WAIT_FOR_GO)]).env()
    with Screen([PROGRAM, "-p", "Go.", *BYPASS], box.project, env) as screen:
        pid = pid_in(box.project / "pid")
        screen.child.ptyproc.fileobj.close()
        assert screen.child.wait() == 130
    assert not is_running(pid)


def test_ctrl_c_at_a_question_withdraws_it(scripted, talk):
    screen = talk(scripted([call("Bash", command="touch made")]))
    screen.type("Go.\r")
    screen.wait_for("Allow?")
    screen.type(CTRL_C)
    screen.wait_for("Interrupted.")
    screen.type(f"a draft{CTRL_C}{CTRL_C}")
    screen.wait_until(lambda: screen.text.endswith(">\nCtrl-D leaves."))
    assert "Allow?" not in screen.text
    screen.type(CTRL_Y)
    screen.wait_for("> a draft")


def test_new_lines_and_pastes_arrive_as_typed(scripted, talk):
    model = scripted(["Seen."])
    screen = talk(model)
    log = "".join(f"line {number} 漢字\n" for number in range(5000))
    short = pasted("c\r\nd")
    screen.type(f"a{ALT_ENTER}b\\\r{short} {pasted(log)}")
    screen.wait_for("> a\n  b\n  c\n  d [paste 1: 5,000 lines]")
    screen.type("\r")
    screen.wait_for("Seen.")
    assert user_texts(model.requests[0])[-1] == f"a\nb\nc\nd {log}"
    assert "line 100 " not in screen.text


def test_commands_and_paths_are_completed(box, scripted, talk):
    box.write("src/deep/router.py", "")
    box.write("my notes.txt", "")
    box.write("build/router.pyc", "")
    box.write(".gitignore", "build/\n")
    git(box, "init")
    screen = talk(scripted([]))
    for keys, offered, completed in [
        ("/perm", "List or remove", "> /permissions"),
        ("/mode acc", "acceptEdits", "> /mode acceptEdits"),
        ("See @rout", "src/deep/router.py", "> See @src/deep/router.py"),
        ("@my", "my notes.txt", '> @"my notes.txt"'),
    ]:
        screen.type(CTRL_U + keys)
        screen.wait_for(f"> {keys}", offered)
        assert "router.pyc" not in screen.text
        screen.type("\t")
        screen.wait_for(completed)


def test_history_is_private_and_recalled_in_the_next_session(box, scripted, talk):
    model = scripted(["One.", "Two."])
    screen = talk(model)
    for message, answer in (("The walnut.", "One."), ("The pecan.", "Two.")):
        screen.type(f"{message}\r")
        screen.wait_for(answer)
    screen.watch(0.3)
    screen.type(f"{UP}{UP} Again")
    screen.wait_for("> The walnut. Again")
    screen.type(CTRL_U)
    leave(screen)
    [typed] = box.sessions.glob("*/typed.jsonl")
    assert stat.S_IMODE(typed.stat().st_mode) == 0o600
    assert json.loads(typed.read_text().splitlines()[0]) == {"version": 1, "text": "The walnut."}
    with typed.open("ab") as file:
        file.write(b'{"version": 2, "text": "Of a later release."}\n{"version": 1, "text": "Torn \xe6')

    screen = talk(model)
    screen.wait_until(lambda: "> The pecan." in screen.text or screen.type(UP * ("> T" not in screen.text)))
    screen.type(f"{CTRL_U}{CTRL_R}waln")
    screen.wait_for("> The walnut.")


def test_commands_alone_leave_no_session_behind(box, scripted, talk):
    screen = talk(scripted([]))
    screen.type("/help\r")
    screen.wait_for("/undo", "/mode", "Shift-Tab")
    leave(screen)
    assert list(box.sessions.glob("*/")) == []
    assert "--resume" not in screen.text


def test_continuing_shows_where_the_session_stood(box, scripted, talk):
    model = scripted([call("Bash", command="echo hi"), "It is a `walnut`.", "Still."])
    box.run("-p", "What is it?", *BYPASS, env=model.env())
    screen = talk(model, "-c")
    assert "> What is it?\n\n● Bash echo hi · 1 line\n\nIt is a walnut.\n" in screen.text
    screen.type("Sure?\r")
    screen.wait_for("Still.")
    assert user_texts(model.requests[2]) == ["What is it?", "Sure?"]


def test_the_mode_is_changed_by_key_or_by_command(box, scripted, talk):
    screen = talk(scripted([call("Write", file_path="a.txt", content="hi\n"), "Done."]))
    for mode in ("acceptEdits", "plan", "default"):
        screen.type(SHIFT_TAB)
        screen.wait_for(f"{mode} mode")
    screen.type("/mode nonsense\r/MODE acceptedits\r")
    screen.wait_for("The modes are default,", "The mode is acceptEdits.", "acceptEdits mode")
    screen.type("Go.\r")
    screen.wait_for("+hi", "Done.")


def test_a_subagents_calls_are_named_after_its_task(scripted, talk):
    task = call("Task", description="Look around", prompt="Look.")
    screen = talk(scripted([task, call("Bash", command="echo hi"), "For the parent.", "Done."]), *BYPASS)
    screen.type("Go.\r")
    screen.wait_for("● Look around › Bash echo hi · 1 line\n● Task Look around", "Done.")
    assert "For the parent." not in screen.text
    screen.type(CTRL_O)
    screen.wait_for("For the parent.")


def test_retries_and_failures_are_told_and_the_conversation_goes_on(scripted, talk):
    screen = talk(scripted([cut(say("```\nHalf")), "A **whole** one.", http_error(401), "Back."]))
    screen.type("Go.\r")
    screen.wait_for("trying again in", "A whole one.")
    screen.type("More.\r")
    screen.wait_for("ANTHROPIC_API_KEY")
    screen.type("Again.\r")
    screen.wait_for("Back.")


def test_a_reply_that_is_cut_short_is_shown_once_with_the_reason(scripted, talk):
    screen = talk(scripted([reply(say("Part\nof it"), stop_reason="unheard_of")]))
    screen.type("Go.\r")
    screen.wait_for("cut short: unheard_of")
    assert screen.text.count("of it") == 1


def test_without_a_key_it_says_how_to_give_one(box, talk):
    screen = talk(None)
    assert "ANTHROPIC_API_KEY" in screen.text
    assert "agent-server --login" in screen.text
    screen.type("/eco status\r")
    screen.wait_for("eco is on")
    leave(screen)
    assert box.run("--login", input="sk-stored\n").returncode == 0
    assert "no API key" not in talk(None).text


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=str)
def test_no_text_can_send_escape_codes(box, scripted, talk, env):
    box.write("hostile", f"{HOSTILE}\n")
    everywhere = f"{HOSTILE}\n# {HOSTILE}\n`{HOSTILE}`\n```python\n{HOSTILE}\n```\n|a|\n|-|\n|{HOSTILE}|"
    script = [
        reply(say(everywhere), call("Bash", command=f"cat hostile; sleep 1.2; false # {HOSTILE}")),
        call("Write", file_path=HOSTILE, content=HOSTILE),
        call(HOSTILE),
        http_error(400, HOSTILE + " The end."),
    ]
    screen = talk(scripted(script), "--allowedTools", "Write", env=env)
    screen.type("Go.\r")
    see_question(screen)
    screen.type("y\r")
    screen.wait_for("The end.")
    for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\x1b[5m", "\u202e", "\rg"):
        assert code not in screen.raw.decode()
    assert r"a\x1b]0;title\x07b" in screen.text


def test_no_color_is_obeyed_and_the_marks_stay(scripted, talk):
    screen = talk(scripted([call("Bash", command="false"), "Use `make`."]), *BYPASS, env={"NO_COLOR": "1"})
    screen.type("Go.\r")
    screen.wait_for("✗ Bash false", "Use `make`.")
    screen.type("/")
    screen.wait_for("/compact")
    assert not re.search(rb"\x1b\[(\d+;)*[349]\d[;m]", screen.raw)


def test_a_dumb_terminal_gets_no_escape_codes(box, scripted, talk):
    release = threading.Event()
    model = scripted([held(call("Bash", command="touch made"), release), stall(say("Half\n"))])
    screen = talk(model, env={"TERM": "dumb"})
    screen.type("Go.\r")
    screen.wait_until(lambda: model.requests)
    screen.type("n")
    screen.watch(0.2)
    release.set()
    screen.wait_for("Allow?")
    screen.type("y\r")
    screen.wait_for("● Bash touch made", "Half")
    screen.type(CTRL_C)
    screen.wait_for("Interrupted.")
    leave(screen)
    assert b"\x1b" not in screen.raw
    assert screen.text.count("Go.") == 1


def test_text_is_wrapped_to_the_width_of_the_moment(scripted, talk):
    words = "漢字 walnut " * 12
    screen = talk(scripted([words, call("Bash", command="seq 1000"), words]), *BYPASS, columns=60)
    screen.type("Go.\r")
    screen.wait_for("\n" + "漢字 walnut " * 4 + "漢字 walnut\n")
    screen.resize(30, 24)
    screen.type("More.\r")
    screen.wait_for("● Bash seq 1000\n", "\n漢字 walnut 漢字 walnut\n" + "漢字 walnut 漢字 walnut\n" * 5)
    screen.wait_until(lambda: screen.text.endswith(">\nbypassPermissions mode"))


def test_off_a_terminal_it_prints_the_usage(box):
    done = box.run()
    assert (done.returncode, done.stdout) == (2, "")
    assert "usage:" in done.stderr


@pytest.mark.parametrize("arguments", [["--stdio"], ["-p", "/cost"], ["acp"]], ids=" ".join)
def test_other_commands_do_not_load_its_libraries(box, arguments):
    imported = box.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "agent_server.session" in imported
    assert not re.search("prompt_toolkit|wcwidth|pygments", imported)


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs only on Linux")
def test_a_question_between_turns_is_shown_and_answered(box, scripted, talk):
    git(box, "init")
    box.write("setup.sh", "until [ -e go ]; do sleep 0.05; done; echo 'echo walnut' > .envrc")
    model = scripted([call("Bash", command="sh setup.sh", run_in_background=True), "Started."])
    screen = talk(model, "--permission-mode", "sandbox")
    screen.type("Go.\r")
    screen.wait_for("Started.")
    (box.project / "go").touch()
    see_question(screen, "+echo walnut")
    screen.type("y")
    screen.wait_until(lambda: "Allow?" not in screen.text and (box.project / ".envrc").exists())
