import pytest

from eco.command.intent import Intent
from eco.command.parse import parse_command
from eco.pipeline import condense
from eco.recogniser import Claim, Output, Recogniser, Rendering

OUTPUT = Output(["a", "b", "c", "d"], parse_command("x"), 0)


def claiming(*spans, **options):
    def recognise(output):
        return [Claim(span, Rendering([" ".join(output.lines[at] for at in span).upper()])) for span in spans]

    return Recogniser("test", recognise, **options)


def test_a_rendering_stands_at_its_first_line_and_later_filters_see_the_rest():
    draft = condense(OUTPUT, [claiming([0, 2]), claiming(range(1, 2))])
    assert draft.lines == ["A C", "b", "D"]
    assert [step.position for step in draft.steps] == [0, 3]


def test_a_cue_counts_only_in_unclaimed_lines():
    draft = condense(OUTPUT, [claiming([0], cues=("a\nb",)), claiming([0], cues=("a",))])
    assert draft.lines == ["A", "b", "c", "d"]


def test_a_filter_runs_only_for_its_intents():
    assert not condense(OUTPUT, [claiming([0], intents=(Intent.SEARCH,))]).steps


@pytest.mark.parametrize("spans", [([0, 1], [1]), (range(3), range(2, 4))])
def test_a_line_cannot_be_claimed_twice(spans):
    with pytest.raises(ValueError, match="twice"):
        condense(OUTPUT, [claiming(*spans)])


def test_a_filter_is_offered_long_output_only_once_others_have_shortened_it():
    short = claiming([0], most_lines=3)
    assert not condense(OUTPUT, [short]).steps
    assert condense(OUTPUT, [claiming([3]), short]).lines == ["A", "b", "c", "D"]


@pytest.mark.parametrize(("unknown", "is_whole"), [(3, False), (300, True)])
def test_a_failure_stays_as_printed_where_much_is_unknown(unknown, is_whole):
    lines = ["error: no disk", "  at write (fs.js:1)", *["something else"] * unknown]
    folding = Recogniser("test", lambda output: [Claim(range(2), Rendering(lines[:1], ["a frame"]))])
    assert (condense(Output(lines, parse_command("x"), 1), [folding]).lines == lines) == is_whole
