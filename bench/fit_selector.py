"""Refit the selector's weights to failed CI commands in which a person marked the reason.

It tries each weight a step up and a step down, keeps any change that scores better, and prints the result for
`Weights` in eco/selection/worth.py. A case scores by the share of its marked words that are shown, less a
price for the tokens. The runs of one command count for less each, so that no one project decides.
"""

import argparse
import math
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from bench import failures
from eco import RawOutput, Receipt
from eco.budget import Budget
from eco.command.parse import parse_command
from eco.filters import recognisers
from eco.guard import estimate_tokens
from eco.selection import worth
from eco.stages import filter_parts, finish
from eco.stages.join import join

EXPLAINED = 0.9
LEAST_GAIN = 0.001  # A smaller gain is taken for chance.
STEP = 1.4


def drafts_of(case):
    """The filters run once for each case, since no weight changes what they do."""
    data = (case.output.encode(errors="replace"), b"")
    call = RawOutput(Receipt("Bash", case.command, case.exit_code), Path("/"), data, "", slot=None)
    return filter_parts(call, parse_command(case.command), Budget(), recognisers())


def score(cases, runs, price):
    total = weights = 0
    for case, drafts in cases:
        shown = finish(drafts).text
        share = case.share_in(shown)
        value = (share + (share >= EXPLAINED)) / 2 - price * estimate_tokens(shown) / 1000
        weight = 1 / math.sqrt(runs[case.command])
        total += weight * value
        weights += weight
    return total / weights


def steps_from(name, value):
    if name.startswith("fade"):  # What is lost at each step is what matters.
        return [round(max(1 - (1 - value) * factor, 0), 3) for factor in (STEP, 1 / STEP)]
    return [round(value * factor, 3) for factor in (STEP, 1 / STEP)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="as for bench.failures")
    parser.add_argument("--price", type=float, default=0.15, help="the score that 1,000 tokens cost")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    cases = [(case, drafts_of(case)) for case in failures.load(options.path)]
    runs = Counter(case.command for case, _ in cases)
    cases = [(case, drafts) for case, drafts in cases if finish(drafts).text != join(drafts).text]
    best = score(cases, runs, options.price)
    for name in worth.Weights.__struct_fields__ * options.rounds:
        before = worth.WEIGHTS
        for value in steps_from(name, getattr(before, name)):
            worth.WEIGHTS = replace(before, **{name: value})
            if (new := score(cases, runs, options.price)) > best + LEAST_GAIN:
                print(f"{name} = {value}: {best:.4f} -> {new:.4f}", flush=True)
                best = new
                break
            worth.WEIGHTS = before
    print(worth.WEIGHTS)


if __name__ == "__main__":
    main()
