"""The output that docs/eco.md follows through the stages is real, and so is its rendering."""

import re
from pathlib import Path

from bench.cases import HARD, load_case

PAGE = (Path(__file__).parents[2] / "docs" / "eco.md").read_text()


def test_the_example_is_real():
    examples = re.findall(r"(?s)```text (\S+) (before|after)\n(.*?)```", PAGE)
    assert [side for _, side, _ in examples] == ["before", "after"]
    for name, side, example in examples:
        shown = load_case(HARD / name).show()
        text = (shown.content if side == "after" else shown.baseline) + "\n"
        assert [piece for piece in re.split(r"(?m)^\.\.\.\n", example) if piece not in text] == []
