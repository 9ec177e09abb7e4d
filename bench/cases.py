"""Recorded command outputs, each with the facts that must survive compression."""

import json
import math
import re
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import bpe_openai

from eco.engine import Engine
from eco.settings import EcoSettings
from eco.state import EcoState
from eco.tee import OutputStore
from tools.bash.result import Printed, _bash_map_result_to_api, finished
from tools.context import ToolContext

CORPUS = Path(__file__).parent / "corpus"
HARD = Path(__file__).parent / "hard"
"""Outputs that are easy to show wrongly or at too great a length."""

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_HINT = re.compile(r"\[(?:full output|see remaining):[^\]\n]*\]")


@dataclass(frozen=True)
class Shown:
    content: str
    baseline: str
    """The same, with eco off."""
    filter: str | None
    saved: bytes | None

    @property
    def saving(self) -> float:
        return 1 - tokens(self.content) / max(tokens(self.baseline), 1)


@dataclass(frozen=True)
class Case:
    name: str
    stdout: str
    stderr: str
    about: dict
    """case.json: command, exit_code, must_keep; perhaps filter, least_saving, peers and those of `faults`."""

    def show(self, **options) -> Shown:
        return show(self.about["command"], self.stdout, self.stderr, self.about["exit_code"], **options)

    def lost(self, content: str) -> list[list[str]]:
        return [fact for fact in self.about["must_keep"] if not _holds(content, fact)]

    def faults(self, content: str) -> list[str]:
        """Facts lost, facts (`same_line`) torn apart, untruths (`must_not`) and tokens past `at_most`."""
        lines = content.split("\n")
        torn = [
            fact for fact in self.about.get("same_line", []) if not any(_holds(one, fact) for one in lines)
        ]
        said = [
            pattern for pattern in self.about.get("must_not", []) if re.search(pattern, content, re.MULTILINE)
        ]
        faults = [f"loses {fact}" for fact in self.lost(content)]
        faults += [f"tears apart {fact}" for fact in torn] + [f"says {pattern}" for pattern in said]
        if tokens(content) > self.about.get("at_most", math.inf):
            faults.append(f"takes {tokens(content)} tokens, over {self.about['at_most']}")
        return faults


def load_case(folder: Path) -> Case:
    paths = (folder / "stdout.txt", folder / "stderr.txt")
    stdout, stderr = (path.read_bytes().decode() if path.exists() else "" for path in paths)
    return Case(folder.name, stdout, stderr, json.loads((folder / "case.json").read_bytes()))


def load_cases(root: Path) -> list[Case]:
    return [load_case(path.parent) for path in sorted(root.rglob("case.json"))]


def show(command: str, stdout: str, stderr: str = "", exit_code: int = 0, **settings) -> Shown:
    """Put an output through the Bash tool's own path, in a new conversation. A filter's fault is raised."""

    def fail(error: Exception) -> None:
        raise error

    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(EcoState(EcoSettings(**settings)), OutputStore(Path(folder), short_paths=True), fail)
        result = finished(
            command, exit_code, Printed(stdout.encode(), stderr.encode()), ToolContext(Path("/"), engine)
        )
        saved = next((file.read_bytes() for file in Path(folder).iterdir()), None)
    baseline = result.with_ending(result.body)
    return Shown(_bash_map_result_to_api(result).text, baseline, result.eco and result.eco.filter, saved)


def tokens(text: str) -> int:
    """By o200k_base, in slices because the encoder refuses long input."""
    return sum(
        len(_encoding().encode_ordinary(text[at : at + 100_000])) for at in range(0, len(text), 100_000)
    )


@cache
def _encoding():
    return bpe_openai.get_encoding("o200k_base")


def plain(stdout: str, stderr: str = "") -> str:
    """What a host with no compressor shows."""
    text = "\n".join(filter(None, (stdout.strip("\n").rstrip(), stderr.strip())))
    return text if len(text) <= 30_000 else f"{text[:15_000]}\n[truncated]\n{text[-15_000:]}"


def without_hints(content: str) -> str:
    return _HINT.sub("", content)


def _holds(content: str, fact: list[str]) -> bool:
    """A fact is a list of strings that must all appear. Spacing is free; a number must be whole."""
    text = _flat(without_hints(content))
    return all(
        re.search(rf"(?<!\d){atom}(?!\d)", text) if atom.isdigit() else _flat(atom) in text for atom in fact
    )


def _flat(text: str) -> str:
    return " ".join(_COLOUR.sub("", text).split())
