"""Play stored sessions of Claude Code, Codex, Gemini CLI or pi through our own agent, with eco off and on,
and compare the input bills. No recorded command is run.

Where a recorded step relies on something that is no longer in the request, the model first asks for it
again, and that extra step is billed. So is recent reasoning that was dropped in the middle of a prompt.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import anyio

from bench.replay.player import play
from bench.replay.script import find_scripts
from eco.settings import EcoSettings


@dataclass
class Comparison:
    steps: int
    extra_steps: int
    """Beyond those with eco off, where a long result is cut too."""
    bill_off: float
    bill_on: float
    largest_off: int
    largest_on: int

    @property
    def change(self) -> float:
        return self.bill_on / self.bill_off - 1


def compare(script, eco: EcoSettings, cache_read_price: float) -> Comparison:
    off = anyio.run(play, script, EcoSettings(enabled=False), cache_read_price)
    on = anyio.run(play, script, eco, cache_read_price)
    extra_steps = on.extra_steps - off.extra_steps
    return Comparison(
        len(script), extra_steps, off.bill, on.bill, off.cache.largest_request, on.cache.largest_request
    )


def change_in_total(sessions: list[Comparison]) -> float:
    return sum(it.bill_on for it in sessions) / sum(it.bill_off for it in sessions) - 1


def table_row(name: str, sessions: list[Comparison], change: float) -> str:
    steps = sum(it.steps for it in sessions)
    extra_share = sum(it.extra_steps for it in sessions) / steps
    worst = max(it.change for it in sessions)
    return f"| {name} | {len(sessions)} | {steps:,} | {change:+.1%} | {extra_share:.1%} | {worst:+.1%} |"


def main():
    parser = argparse.ArgumentParser("python -m bench.replay", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a transcript or a folder; each gets a row"
    )
    parser.add_argument("--most", type=int, help="sessions from each PATH, as a fixed sample; default all")
    parser.add_argument("--least-steps", type=int, default=30, help="leave out shorter sessions; default 30")
    parser.add_argument("--cache-read", type=float, default=0.1, help="its price beside input; default 0.1")
    parser.add_argument("--no-masking", action="store_true", help="measure compression alone")
    parser.add_argument("-v", action="store_true", help="a line for each session")
    options = parser.parse_args()
    eco = EcoSettings(mask_old_output=not options.no_masking)

    by_path = {}
    for path in options.paths:
        scripts = find_scripts(path, options.least_steps, options.most)
        if not scripts:
            parser.error(f"{path} holds no session of {options.least_steps} steps or more")
        by_path[path] = []
        for name, script in scripts.items():
            session = compare(script, eco, options.cache_read)
            by_path[path].append(session)
            if options.v:
                steps = f"{session.steps:5} steps{session.extra_steps:+4}"
                sizes = f"largest request {session.largest_off:8,} ->{session.largest_on:8,}"
                print(f"{name}{steps}   {sizes}   bill {session.change:+7.1%}", flush=True)

    print("| Transcripts | Sessions | Steps | Input bill | Extra steps | Worst session |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for path, sessions in by_path.items():
        print(table_row(path.name, sessions, change_in_total(sessions)))
    if len(by_path) > 1:
        every_session = [session for sessions in by_path.values() for session in sessions]
        print(table_row("Mean", every_session, fmean(map(change_in_total, by_path.values()))))


if __name__ == "__main__":
    main()
