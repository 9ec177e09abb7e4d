"""Masking, through the conversation that feeds it."""

import pytest

from agent_server.agent.conversation import Conversation
from agent_server.storage.transcript import Retracted, Said
from eco.context.masking import CachePrices
from eco.context.receipt import Action, Receipt
from protocol.messages import Message, ProviderData, Text, Thinking, ToolResult, ToolUse
from tests.eco.support import Talk, source

NO_CACHE = CachePrices(write=1, read=1)
LARGE = source(1, 400)


class Run:
    """A conversation in which masking is tried after each turn. Results are kept by name."""

    def __init__(self, folder, prices=NO_CACHE):
        self.records = []
        self.conversation = Conversation(folder, self.records.append)
        self.conversation.add(Said(Message("user", (Text("Go."),))))
        self._engine = Talk(folder).context.engine
        self._prices = prices
        self._positions = {}

    def turn(self, *calls, thought=(), provider_data=None):
        uses = [ToolUse(call["name"], call["receipt"].tool, call["input"]) for call in calls]
        self.conversation.add(Said(Message("assistant", (*thought, *uses), provider_data)))
        for call in calls:
            self._positions[call["name"]] = len(self.conversation.messages)
            result = ToolResult(call["name"], call["text"], is_error=bool(call["receipt"].exit_code))
            self.conversation.add(Said(Message("user", (result,)), receipt=call["receipt"]))
        self.conversation.mask_old_results(self._engine, lambda: self._prices)

    def idle(self, turns, command="true"):
        for _ in range(turns):
            self.turn(bash(f"idle{len(self._positions)}", command, ""))

    def text_of(self, name):
        return self.conversation.messages[self._positions[name]].content[0].text

    @property
    def masked(self):
        return {name for name in self._positions if self.text_of(name).startswith("[eco: old result masked")}


def bash(name, command=None, text=LARGE, exit_code=0, **fields):
    command = command or f"./{name}"
    receipt = Receipt("Bash", command, exit_code, "c0ffee", **fields)
    return {"name": name, "input": {"command": command}, "text": text, "receipt": receipt}


def read(name, path, **page):
    receipt = Receipt("Read", f"/project/{path}", digest="c0ffee")
    return {"name": name, "input": {"file_path": path, **page}, "text": LARGE, "receipt": receipt}


def test_age_is_counted_in_turns_and_not_in_results(tmp_path):
    run = Run(tmp_path)
    run.turn(*(bash(f"r{number}") for number in range(30)))
    run.idle(5)
    assert run.masked == set()
    run.idle(1)
    assert len(run.masked) == 30


def test_an_older_run_of_a_command_goes_first_but_not_before_it_was_seen(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("first", "pytest"), bash("second", "pytest"), bash("other"))
    assert run.masked == set()
    run.idle(1)
    assert run.masked == {"first"}


def test_another_page_or_another_poll_supersedes_nothing(tmp_path):
    run = Run(tmp_path)
    polls = [bash(name, "make") | {"input": {"id": "bg1"}} for name in ("poll1", "poll2")]
    for call in (*polls, read("top", "a.py"), read("rest", "a.py", offset=400), read("top again", "a.py")):
        run.turn(call)
    assert run.masked == {"top"}


def grep(name, path):
    receipt = Receipt("Grep", "value", digest="c0ffee", action=Action.SEARCH)
    return {"name": name, "input": {"pattern": "value", "path": path}, "text": LARGE, "receipt": receipt}


VIEWING = [
    "sed -n 1,400p src/a.py",
    "sed -n '10,60p' ./src/a.py",
    "grep -n -A 40 value src/a.py",
    "grep -n '' src/a.py",
    'for f in src/a.py; do cat "$f"; done',
    "python -c \"print(open('src/a.py').read())\"",
]


@pytest.mark.parametrize(
    "view", [read("view", "src/a.py"), grep("view", "src/a.py"), *(bash("view", one) for one in VIEWING)]
)
def test_a_file_stays_while_it_is_worked_on_and_its_stub_says_to_read_it_again(tmp_path, view):
    run = Run(tmp_path)
    run.turn(view)
    run.idle(20, "cd src && sed -i s/x/y/ a.py")
    assert run.masked == set()
    run.idle(12)
    assert "read a.py again" in run.text_of("view")


@pytest.mark.parametrize("command", ["cat {}/models.py", "cd {} && cat models.py"])
def test_files_of_the_same_name_do_not_displace_each_other(tmp_path, command):
    run = Run(tmp_path)
    for app in ("shop", "blog", "users", "mail", "search", "billing", "admin"):
        run.turn(bash(app, command.format(app)))
    run.idle(12, "sed -i s/x/y/ shop/models.py")
    assert "shop" not in run.masked


def test_glances_at_a_file_do_not_displace_its_whole_text_but_many_long_views_do(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("whole", "cat a.py"), bash("other"), bash("another"))
    for line in range(1, 9):
        run.turn(bash(f"glance{line}", f"head -{line}0 a.py", source(1, 20)))
    assert run.masked == {"other", "another"}
    for line in range(1, 9):
        run.turn(bash(f"view{line}", f"tail -n +{line} a.py"))
    assert "whole" in run.masked


def test_a_request_is_the_same_however_it_is_spelt(tmp_path):
    run = Run(tmp_path)
    run.turn(read("read", "a.py"), bash("run", "pytest"))
    run.turn(
        read("read again", "a.py") | {"input": {"file_path": "./a.py", "offset": 1}},
        bash("run again", "pytest") | {"input": {"command": "pytest", "timeout": 9000}},
    )
    assert run.masked == {"read", "run"}


def test_the_latest_failure_stays_until_its_command_is_run_again(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("older", exit_code=1))
    run.turn(bash("latest", "pytest", exit_code=1))
    run.idle(12)
    assert run.masked == {"older"}
    run.turn(bash("passing", "pytest", "1 passed"))
    assert run.text_of("latest").startswith("[eco: old result masked, exit code 1]")


def test_what_a_kept_result_refers_to_is_kept_however_indirectly(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("source"), bash("middle", refers_to=("bash#1",)), bash("unrelated"))
    run.idle(3)
    run.turn(bash("recent", text="[eco: ...]", refers_to=("bash#2",)))
    run.idle(4)
    assert run.masked == {"unrelated"}
    run.idle(2)
    assert run.masked == {"unrelated", "recent", "middle", "source"}


def turns_until_masked(folder, prices, window=None, **fields):
    run = Run(folder, prices)
    run.conversation.memory.window = window
    while not run.masked:
        run.turn(bash(f"r{run.conversation.turns}", text=source(1, 80), **fields))
    return run.conversation.turns


def test_a_cheaper_cache_puts_masking_off_and_earlier_savings_or_a_full_window_bring_it_on(tmp_path):
    usual = turns_until_masked(tmp_path, CachePrices())
    assert (
        turns_until_masked(tmp_path, CachePrices(read=0.05)) > usual > turns_until_masked(tmp_path, NO_CACHE)
    )
    assert turns_until_masked(tmp_path, CachePrices(), saved_tokens=500) < usual
    assert turns_until_masked(tmp_path, CachePrices(), window=20_000) < usual


@pytest.mark.parametrize(
    ("origin", "keeps_thinking"), [("anthropic claude-x", False), ("openai deepseek", True)]
)
def test_only_claudes_thinking_goes_after_a_stub(tmp_path, origin, keeps_thinking):
    run, thought, data = Run(tmp_path), Thinking("Hm.", "signed"), ProviderData(origin, {"opaque": 1})
    run.turn(bash("old"))
    run.turn(bash("small", text=""), thought=[thought], provider_data=data)
    run.idle(10)
    reply = run.conversation.messages[3]
    assert run.masked == {"old"}
    assert (thought in reply.content, reply.provider_data == data) == (keeps_thinking, keeps_thinking)


def test_replaying_the_records_gives_the_same_history(tmp_path):
    run = Run(tmp_path)
    for number in range(15):
        run.turn(bash(f"r{number}"))
    resumed = Conversation(tmp_path)
    resumed.replay(run.records, None)
    assert run.masked
    assert (resumed.messages, resumed.settled) == (run.conversation.messages, run.conversation.settled)


def test_nothing_refers_to_a_retracted_call_or_its_result(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("write", f"cat > a.py <<EOF\n{LARGE}EOF"))
    run.conversation.add(Retracted(1))
    assert run.conversation.memory.index.sources == {}
