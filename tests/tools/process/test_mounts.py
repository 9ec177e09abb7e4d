import random
from pathlib import Path

import pytest

from tools.paths import is_within
from tools.process.mounts import SandboxPlan


def some_path(chance):
    return Path("/srv", *chance.choices("abc", k=chance.randint(1, 4)))


@pytest.mark.parametrize("seed", range(200))
def test_the_deepest_path_that_a_plan_names_decides_what_is_seen(seed):
    chance = random.Random(seed)
    writable, readable, hidden = (tuple(some_path(chance) for _ in range(3)) for _ in range(3))
    layout = SandboxPlan(writable=writable, readable=readable, hidden=hidden).layout
    for path in [some_path(chance) for _ in range(30)]:
        shown_above = [place for place in (*writable, *readable) if is_within(path, [place])]
        hidden_above = [place for place in hidden if is_within(path, [place])]
        deepest = max([*hidden_above, *shown_above], key=lambda place: len(place.parts), default=None)
        if deepest is None or deepest in hidden:
            assert layout.hides(path)
        if shown_above and not hidden_above:
            assert not layout.hides(path)
