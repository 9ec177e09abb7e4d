"""What is masked, and what stays."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_server.history.conversation import Conversation
from agent_server.history.pieces import RECENT_TURNS
from agent_server.history.rule import USUAL_PRICE
from agent_server.storage.transcript import Retracted
from protocol.messages import Text, Thinking, ToolResult, ToolUse
from tests.agent_server.history.run import LARGE, LONG_ENOUGH, NO_CACHE, Run, bash, change, grep, read


def test_age_is_counted_in_turns_and_not_in_results(tmp_path):
    run = Run(tmp_path)
    run.turn(*(bash(f"r{number}") for number in range(30)))
    run.idle(RECENT_TURNS - 1)
    assert run.masked == set()
    run.idle(1)
    assert len(run.masked) == 30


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
    run.idle(LONG_ENOUGH, "pytest test_a.py")
    assert "read a.py again" in run.text_of("view")


def test_a_file_of_the_same_name_in_another_folder_is_not_kept(tmp_path):
    run = Run(tmp_path)
    run.turn(read("shop", "shop/models.py"), read("blog", "blog/models.py"))
    run.idle(LONG_ENOUGH, "sed -i s/x/y/ shop/models.py")
    assert run.masked == {"blog"}


def test_what_served_an_answered_prompt_goes_sooner_but_its_last_results_stay(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("early"))
    run.idle(1)
    run.turn(bash("last"))
    assert run.masked == set()
    run.turn(before=[Text("Done.")])
    assert run.masked == {"early"}


def test_what_was_written_to_a_file_stays_while_it_is_worked_on(tmp_path):
    run = Run(tmp_path)
    run.turn(change("write", "Write", "a.py", content=LARGE))
    run.idle(20, "python a.py")
    assert run.input_of("write")["content"] == LARGE


def test_the_latest_failure_stays_with_its_command(tmp_path):
    run, script = Run(tmp_path), f"python <<EOF\n{LARGE}EOF"
    run.turn(bash("older", exit_code=1))
    run.turn(bash("latest", script, exit_code=2))
    run.idle(LONG_ENOUGH)
    assert run.masked == {"older"}
    assert run.text_of("older").startswith("[eco: old result masked, exit code 1]")
    assert run.input_of("latest") == {"command": script}


def test_instructions_denials_and_short_results_stay(tmp_path):
    run = Run(tmp_path)
    denial = bash("denial", text=f"Permission denied: {LARGE}", exit_code=1)
    run.turn(read("skill", "skills/release/SKILL.md"), denial, bash("short", text="ok"), bash("other"))
    run.turn(bash("failure", text="", exit_code=1))
    run.idle(LONG_ENOUGH)
    assert run.masked == {"other"}


def test_what_a_kept_result_refers_to_is_kept_however_indirectly(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("source"), bash("middle", refers_to=("bash#1",)), bash("unrelated"))
    run.idle(3)
    run.turn(bash("recent", text="[eco: ...]", refers_to=("bash#2",)))
    run.idle(RECENT_TURNS - 1)
    assert run.masked == {"unrelated"}
    run.idle(1)
    assert run.masked == {"unrelated", "recent", "middle", "source"}


def test_nothing_is_masked_if_it_cannot_be_saved(tmp_path):
    run = Run(tmp_path, quota=len(LARGE) + 1)
    run.turn(bash("one"), bash("two"))
    run.idle(LONG_ENOUGH)
    assert (run.masked, run.talk.saved) == (set(), {})


@pytest.mark.parametrize("is_retracted", [True, False])
def test_nothing_refers_to_a_call_or_a_result_that_has_gone(tmp_path, is_retracted):
    run = Run(tmp_path)
    run.turn(bash("write", f"cat > a.py <<EOF\n{LARGE}EOF"))
    if is_retracted:
        run.conversation.add(Retracted(1))
    run.idle(LONG_ENOUGH)
    run.talk.memory = run.talk.context.memory = run.conversation.memory
    assert "value_200" in run.talk.bash("cat a.py", LARGE)


CALLS = [
    lambda name: bash(name),
    lambda name: bash(name, exit_code=1),
    lambda name: bash(name, f"cat > {name}.py <<EOF\n{LARGE}EOF", ""),
    lambda name: read(name, "a.py"),
    lambda name: change(name, "Edit", f"{name}.py", old_string=LARGE, new_string=LARGE + "more"),
]
TURNS = st.tuples(st.lists(st.sampled_from(CALLS), max_size=2), st.booleans(), st.sampled_from([1, 600]))


@given(st.lists(TURNS, min_size=12, max_size=24), st.sampled_from([NO_CACHE, USUAL_PRICE]))
def test_every_text_is_in_the_history_or_saved_and_a_resume_gives_the_same(tmp_path_factory, turns, price):
    run, texts = Run(tmp_path_factory.mktemp("run"), price), {}
    for number, (makers, thinks, pause) in enumerate(turns):
        calls = [make(f"c{number}_{place}") for place, make in enumerate(makers)]
        texts |= {call["name"]: [call["text"], *call["input"].values()] for call in calls}
        run.turn(
            *calls, before=[Thinking("Hm.", "signed")] if thinks and calls else [Text(f"Said {number}.")]
        )
        run.now += pause

    for name, originals in texts.items():
        for original, kept in zip(originals, [run.text_of(name), *run.input_of(name).values()], strict=True):
            if kept != original:
                number = int(kept.partition("$ECO/")[2].partition("]")[0])
                assert run.talk.saved[number].decode() == original
    assert [use.id for use in run.blocks(ToolUse)] == [
        result.tool_use_id for result in run.blocks(ToolResult)
    ]
    said = {f"Said {number}." for number, (makers, thinks, _) in enumerate(turns) if not (thinks and makers)}
    assert said <= {text.text for text in run.blocks(Text)}

    resumed = Conversation(run.talk.folder)
    resumed.replay(run.records, None)
    assert (resumed.messages, resumed.breakpoints) == (
        run.conversation.messages,
        run.conversation.breakpoints,
    )
