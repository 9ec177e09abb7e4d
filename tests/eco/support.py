"""A conversation with the Bash tool's own path, without a shell or a server."""

from pathlib import Path
from types import SimpleNamespace

from eco.claims.apply import apply_filters
from eco.context.memory import Memory
from eco.engine import Engine
from eco.lines import texts_of
from eco.settings import EcoSettings
from eco.state import EcoState
from eco.tee import OutputStore
from tools.bash.result import Printed, _bash_map_result_to_api, finished
from tools.context import ToolContext


def condense(output, recognisers):
    """What these filters make of an output, with its lines written out."""
    filtered = apply_filters(output, recognisers)
    return SimpleNamespace(
        lines=list(texts_of(filtered.lines)),
        steps=filtered.steps,
        refused=filtered.refused,
        omitted=[note for step in filtered.steps for note in step.omitted],
    )


class Talk:
    def __init__(self, folder, *, memory=None, quota=1 << 30, **settings):
        self.faults = []
        self.folder = Path(folder) / "session" / "out"
        self.state = EcoState(EcoSettings(**settings))
        self.memory = memory or Memory()
        store = OutputStore(self.folder, short_paths=True, quota=quota)
        self.context = ToolContext(Path(folder), Engine(self.state, store, self.faults.append), self.memory)

    def bash(self, command, stdout, exit_code=0, stderr=""):
        """What the model is given. `last` holds the raw result."""
        self.last = finished(command, exit_code, Printed(stdout.encode(), stderr.encode()), self.context)
        text = _bash_map_result_to_api(self.last).text
        self.memory.remember(self.last.receipt, text)
        return text

    @property
    def filter(self):
        return self.last.eco and self.last.eco.filter

    @property
    def saved(self):
        return {int(path.name): path.read_bytes() for path in self.folder.glob("*")}


def source_lines(first, last):
    return [f"    value_{number} = compute_something(argument_{number})" for number in range(first, last + 1)]


def source(first, last):
    return "".join(f"{line}\n" for line in source_lines(first, last))
