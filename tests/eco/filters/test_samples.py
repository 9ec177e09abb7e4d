"""Every built-in rule and recogniser has recorded output to show for itself."""

from functools import cache
from pathlib import Path

import pytest

from bench.cases import CORPUS, HARD, load_cases
from eco.command.intent import intent_of
from eco.command.parse import parse_command
from eco.filters import builds, diagnostics, git, listings, rules, testing, traces
from eco.filters.diagnostics.runs import FORMS
from eco.filters.rules.apply import built_in
from eco.filters.traces.layouts import LAYOUTS
from eco.recogniser import Output
from eco.text.normalise import normalise
from eco.text.pattern import Pattern
from eco.text.prefixes import sections_of

RULES = (*built_in(rules.CEREMONY), *built_in(builds.OMISSIONS))
FAMILIES = (builds, diagnostics, git, listings, rules, testing, traces)


@cache
def recorded():
    outputs = []
    for case in load_cases(CORPUS) + load_cases(HARD) + load_cases(Path(__file__).parents[1] / "fixtures"):
        command = parse_command(case.about["command"])
        lines, _ = normalise(f"{case.stdout}\n{case.stderr}")
        for part in (lines, *(section.lines for section in sections_of(lines))):
            output = Output(part, command, case.about["exit_code"], intent_of(command))
            outputs.append(("\n".join(part), output))
    return outputs


def cued(cues):
    return (output for text, output in recorded() if not cues or any(cue in text for cue in cues))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_pattern_of_a_rule_matches_a_recorded_line(rule):
    assert rule.problem() is None
    lines = {line for output in cued(rule.cues) for line in output.lines}
    assert [source for source in rule.drop if not any(map(Pattern(source).match, lines))] == []
    assert [source for source in rule.trim if not any(map(Pattern(source).search, lines))] == []


@pytest.mark.parametrize("recogniser", [each for family in FAMILIES for each in family.RECOGNISERS])
def test_each_recogniser_claims_recorded_lines(recogniser):
    outputs = (output for output in cued(recogniser.cues) if output.intent in recogniser.intents)
    assert any(claim.indices for output in outputs for claim in recogniser.recognise(output))


@pytest.mark.parametrize("layout", testing.LAYOUTS, ids=lambda layout: layout.cues[0])
def test_each_rule_of_a_runners_layout_matches_recorded_lines(layout):
    texts = ("\n".join(output.lines) for output in cued(layout.cues))
    starts = Pattern(f"(?m)^{layout.rules.source}")
    matches = [match for text in texts if layout.signature.search(text) for match in starts.finditer(text)]
    unmatched = [kind for rule, kind in layout.kinds.items() if all(it.start(rule) < 0 for it in matches)]
    assert [kind.name for kind in unmatched if kind.name != "LEAVE"] == []


@pytest.mark.parametrize("layout", [*FORMS, *LAYOUTS], ids=lambda layout: layout.cues[0])
def test_each_diagnostic_and_frame_layout_matches_recorded_text(layout):
    assert any(layout.pattern.search("\n".join(output.lines)) for output in cued(layout.cues))
