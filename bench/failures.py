"""Score eco on failed CI commands in which a person marked the reason, beside `tail -100`.

The data is LogChunks, by Brandt, Panichella, Zaidman and Beller (MSR 2020): zenodo.org/record/3632351.
"""

import argparse
import json
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from bench.cases import plain, show, tokens, without_hints

_MOST_CHARACTERS = 1_000_000
_ESCAPE = re.compile(r"\x1b[=>78]|\x1b\(B|\x1b\[[0-9;?]*[A-Za-z]")
_TRAVIS_MARK = re.compile(r"travis_(?:time|fold):(?:start|end):\S*\r?(?:\x1b\[0K)?")
_FAILED = re.compile(r'The command "(.+)" (?:failed and )?exited with ([1-9]\d*)')


@dataclass(frozen=True)
class FailedCommand:
    name: str
    command: str
    exit_code: int
    output: str
    label: list[str]
    """The lines that were marked as the reason."""

    def share_in(self, text: str) -> float:
        """Of the label's distinct words."""
        wanted = _words(" ".join(self.label))
        return len(wanted & _words(without_hints(text))) / len(wanted)


def load(path: Path) -> Iterator[FailedCommand]:
    if not path.is_dir():
        with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as file:
            yield from (FailedCommand(**json.loads(line)) for line in file)
        return
    for labels in sorted(path.glob("build-failure-reason/*/*.xml")):
        for example in ElementTree.parse(labels).iter("Example"):
            log, label = path / "logs" / example.findtext("Log"), example.findtext("Chunk").split("\n")
            if _words(" ".join(label)) and (found := _failed_command(log, label)):
                yield found


def _failed_command(log: Path, label: list[str]) -> FailedCommand | None:
    """Travis prints `$ COMMAND`, its output, and how it exited. The one that printed the label is taken."""
    text = _TRAVIS_MARK.sub("", log.read_bytes().decode(errors="replace"))
    for end in _FAILED.finditer(text):
        if (start := text.rfind(f"$ {end[1]}", 0, end.start())) >= 0:
            output = text[start : end.start()].partition("\n")[2]
            case = FailedCommand(log.stem, end[1], int(end[2]), output, label)
            if len(output) < _MOST_CHARACTERS and case.share_in(output) == 1:
                return case
    return None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", _ESCAPE.sub("", text)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path",
        type=Path,
        help="the unpacked LogChunks folder, or JSON Lines of name, command, exit_code, output and label",
    )
    parser.add_argument("-v", action="store_true", help="a line for each case that eco does not explain")
    options = parser.parse_args()
    cases = list(load(options.path)) if options.path.exists() else []
    if not cases:
        parser.error(f"found no labelled logs in {options.path}")

    totals = defaultdict(Counter)
    for case in cases:
        tail = "\n".join(_ESCAPE.sub("", case.output).rstrip().split("\n")[-100:])
        ours = show(case.command, case.output, exit_code=case.exit_code).content
        for name, text in (("plain", plain(case.output)), ("tail -100", plain(tail)), ("eco", ours)):
            share = case.share_in(text)
            totals[name]["tokens"] += tokens(text)
            totals[name]["explained" if share >= 0.9 else "missed" if share < 0.5 else "partly"] += 1
        if options.v and case.share_in(ours) < 0.9:
            print(f"{case.name:12}{case.share_in(ours):5.0%}  {case.command[:60]!r}")

    print(f"| {len(cases)} failures | tokens | explained | missed |\n| --- | ---: | ---: | ---: |")
    for name, total in totals.items():
        explained, missed = total["explained"] / len(cases), total["missed"] / len(cases)
        print(f"| {name} | {total['tokens']:,} | {explained:.1%} | {missed:.1%} |")


if __name__ == "__main__":
    main()
