import pytest

from eco.audit import Audit
from eco.claims.apply import apply_filters, filter_lines
from eco.command.intent import Intent
from eco.command.parse import parse_command
from eco.lines import Kept, KeptLines, Omitted, Rewritten, sources_of
from eco.marks import Gap
from eco.recogniser import Claim, Output, Recogniser, Rendering
from tests.eco.support import condense

OUTPUT = Output(["a", "b", "c", "d"], parse_command("x"), 0)


def claiming(*spans, **options):
    def recognise(output):
        return [Claim(span, Rendering([" ".join(output.lines[at] for at in span).upper()])) for span in spans]

    return Recogniser("test", recognise, **options)


def test_a_rendering_stands_at_its_first_line_and_later_filters_see_the_rest():
    draft = condense(OUTPUT, [claiming([0, 2]), claiming(range(1, 2))])
    assert draft.lines == ["A C", "b", "D"]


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


def test_each_rendered_line_is_traced_to_the_lines_that_it_stands_for():
    lines = ["a.py:3: error: no name", "a.py:8: error: no name", "b.py:1: note: unused", "Found 3 errors"]
    rendering = Rendering(["a.py:3,8: error: no name", Gap(1, "more problem"), lines[3]], ["a problem"])
    grouping = Recogniser("test", lambda output: [Claim(range(4), rendering)])
    traced = apply_filters(Output(lines, parse_command("x"), 0), [grouping]).lines
    assert [(type(line), list(line.sources)) for line in traced] == [
        (Rewritten, [0, 1]),
        (Omitted, [2]),
        (Kept, [3]),
    ]


def test_a_filter_cannot_drop_a_gap_that_it_was_offered():
    printed = KeptLines(["a", "b", "c", "d"])
    gap = Omitted.counting(sources_of(printed[1:3]))
    dropping = Recogniser("test", lambda output: [Claim(range(3), Rendering())])
    assert filter_lines([printed[0], gap, printed[3]], OUTPUT, [dropping], Audit(printed)).lines == [gap]
