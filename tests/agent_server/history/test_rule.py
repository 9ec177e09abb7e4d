"""When a batch is masked, and what it does to reasoning and to the cache."""

import pytest
from msgspec.structs import replace

from agent_server.history.pieces import RECENT_TURNS
from agent_server.history.rule import USUAL_PRICE
from protocol.messages import Text, Thinking, Usage
from tests.agent_server.history.run import LONG_ENOUGH, NO_CACHE, Run, bash
from tests.eco.support import source

RESULT = source(1, 80)
THOUGHT = Thinking(source(1, 80), "signed")


def turns_until_masked(folder, price=USUAL_PRICE, window=None, model="claude-x", **turn):
    run = Run(folder, price, model)
    run.conversation.memory.window = window
    while not run.masked:
        run.turn(bash(f"r{run.conversation.turns}", text=RESULT), **turn)
    return run.conversation.turns


def test_the_models_prices_decide_and_the_size_of_an_empty_window_does_not(tmp_path):
    usual = turns_until_masked(tmp_path)
    assert turns_until_masked(tmp_path, replace(USUAL_PRICE, cache_read=0.05)) > usual
    assert turns_until_masked(tmp_path, NO_CACHE) < usual
    assert turns_until_masked(tmp_path, window=1_000_000) == usual


def test_a_crowded_window_brings_a_batch_on(tmp_path):
    assert turns_until_masked(tmp_path, window=12_000) < turns_until_masked(tmp_path)


@pytest.mark.parametrize("model", ["claude-x", "gpt-6.2"])
def test_a_batch_in_the_middle_of_a_prompt_pays_for_thinking_again(tmp_path, model):
    free_thinking = turns_until_masked(
        tmp_path, replace(USUAL_PRICE, output=0), model=model, before=[THOUGHT]
    )
    assert turns_until_masked(tmp_path, model=model, before=[THOUGHT]) > free_thinking
    assert free_thinking < turns_until_masked(tmp_path, model="deepseek", before=[THOUGHT])


def test_reasoning_counts_at_the_size_that_was_charged_not_that_of_its_summary(tmp_path):
    summary = [Thinking("Hm.", "signed")]
    charged = turns_until_masked(tmp_path, before=summary, usage=Usage(output_tokens=2_000))
    assert charged > turns_until_masked(tmp_path, before=summary)


def not_yet_due(folder, model="claude-x"):
    run = Run(folder, USUAL_PRICE, model)
    for number in range(RECENT_TURNS + 2):
        run.turn(bash(f"r{number}", text=RESULT))
    assert not run.masked
    return run


@pytest.mark.parametrize(
    ("model", "pause", "is_masked"),
    [("claude-x", 290, False), ("claude-x", 310, True), ("gpt-5.6", 310, False), ("unknown", 9_000, False)],
)
def test_a_batch_is_free_once_the_cache_has_gone_cold(tmp_path, model, pause, is_masked):
    run = not_yet_due(tmp_path, model)
    run.now += pause
    run.offer_masking()
    assert bool(run.masked) == is_masked


def test_another_model_has_a_cold_cache(tmp_path):
    run = not_yet_due(tmp_path)
    run.model = "claude-y"
    run.offer_masking()
    assert run.masked


def test_a_new_prompt_is_a_better_moment_than_the_middle_of_one(tmp_path):
    run = Run(tmp_path, USUAL_PRICE)
    for number in range(turns_until_masked(tmp_path / "other") - 3):
        run.turn(bash(f"r{number}", text=RESULT))
    assert not run.masked
    run.turn(before=[Text("Done.")])
    assert run.masked


def test_a_later_batch_reads_the_cache_at_the_breakpoint_that_the_one_before_left(tmp_path):
    run, seen = Run(tmp_path, USUAL_PRICE), []
    while run.batches < 2:
        seen.append((run.conversation.breakpoints, list(run.conversation.messages)))
        run.turn(bash(f"r{run.conversation.turns}", text=RESULT))
    (_, settled), history = seen[-1]
    assert run.conversation.breakpoints[0] == settled > 0
    assert run.conversation.messages[:settled] == history[:settled]


@pytest.mark.parametrize(("model", "keeps_thinking"), [("claude-x", False), ("deepseek", True)])
def test_claudes_thinking_after_a_stub_becomes_a_note_and_other_models_keep_theirs(
    tmp_path, model, keeps_thinking
):
    run, thought = Run(tmp_path, model=model), Thinking(f"{'Hm. ' * 200}\n\nNow the parser.", "signed")
    run.turn(bash("old"))
    run.turn(bash("small", text=""), before=[thought])
    run.idle(LONG_ENOUGH)
    first, _ = run.conversation.messages[3].content
    if keeps_thinking:
        assert first == thought
    else:
        assert first.text.startswith("Hm.")
        assert first.text.endswith("Now the parser.")
        assert len(first.text) < len(thought.thinking) / 2


def test_a_reply_with_text_or_of_an_answered_prompt_needs_no_note(tmp_path):
    run = Run(tmp_path)
    run.turn(bash("old"))
    run.turn(bash("answered", text=""), before=[THOUGHT])
    run.turn(before=[Text("Done.")])
    run.turn(bash("spoken", text=""), before=[THOUGHT, Text("Now the parser.")])
    run.idle(LONG_ENOUGH)
    assert [text.text for text in run.blocks(Text)] == ["Go.", "Done.", "Next.", "Now the parser."]
    assert run.blocks(Thinking) == []
