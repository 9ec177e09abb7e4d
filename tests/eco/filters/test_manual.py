"""The examples in docs/filters.md are what the recorded tools and the filters really print."""

import re
from pathlib import Path

import pytest

from bench.cases import CORPUS, load_cases

PAGE = (Path(__file__).parents[3] / "docs" / "filters.md").read_text()
CASES = {
    case.name: case for case in load_cases(CORPUS.parent) + load_cases(Path(__file__).parents[1] / "fixtures")
}
EXAMPLES = re.findall(r"(?s)```text (\S+) (before|after)\n(.*?)```", PAGE)


@pytest.mark.parametrize(("name", "side", "example"), EXAMPLES, ids=[f"{a}-{b}" for a, b, _ in EXAMPLES])
def test_an_example_is_real(name, side, example):
    shown = CASES[name].show()
    text = (shown.content if side == "after" else shown.baseline) + "\n"
    assert [piece for piece in re.split(r"(?m)^\.\.\.\n", example) if piece not in text] == []
