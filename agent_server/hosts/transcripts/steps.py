"""A stored session as steps, and the base of the readers that build them from a host's records.

A step is one request to the model: what the user said before it, the reply, and the results that followed.
"""

import json
from abc import ABC, abstractmethod
from collections import deque
from datetime import datetime
from enum import Enum

from msgspec import Struct

from agent_server.hosts.base import Compacted, Host, Json, ShellResult, text_in

_MOST_PENDING_CALLS = 1_000  # A judgement: far more than one reply makes.
_MOST_TOKENS = 10**9


class CallKind(Enum):
    SHELL = "shell"
    READ = "read"
    SEARCH = "search"
    EDIT = "edit"
    OTHER = "other"


class RecordedCall(Struct, frozen=True):
    id: str
    name: str
    kind: CallKind
    arguments: Json

    @property
    def argument_text(self) -> str:
        values = self.arguments.values()
        return "\n".join(value if isinstance(value, str) else json.dumps(value) for value in values)


class RecordedResult(Struct, frozen=True):
    call: RecordedCall
    text: str
    """As the model got it."""
    is_error: bool = False
    shell: ShellResult | None = None


class RecordedUsage(Struct, frozen=True):
    """The tokens of one request. No token is in two fields."""

    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    hour_cache_write: int = 0
    output: int = 0

    @property
    def input(self) -> int:
        return self.uncached + self.cache_read + self.cache_write + self.hour_cache_write


class RecordedStep(Struct):
    id: str
    """The same in every copy of the session."""
    time: float | None
    prompt: str = ""
    thought: str = ""
    said: str = ""
    calls: list[RecordedCall] = []
    results: list[RecordedResult] = []
    model: str = ""
    usage: RecordedUsage = RecordedUsage()


class RecordReader(ABC):
    """Turns the records of one file into steps, which wait in `finished` once the next has begun."""

    host: Host
    tool_kinds: dict[str, CallKind]

    def __init__(self) -> None:
        self.finished: deque[RecordedStep | Compacted] = deque()
        self._step: RecordedStep | None = None
        self._prompts: list[str] = []
        self._pending_calls: dict[str, RecordedCall] = {}

    @staticmethod
    @abstractmethod
    def knows(record: Json) -> bool:
        """Whether the record is of a kind that this host writes."""

    @abstractmethod
    def read(self, record: Json) -> None: ...

    def finish_step(self) -> None:
        if self._step:
            self.finished.append(self._step)
        self._step = None

    def _begin_step(self, id: str, record: Json) -> RecordedStep:
        self.finish_step()
        self._step = RecordedStep(id, _time_of(record), "\n".join(self._prompts))
        self._prompts = []
        return self._step

    def _add_prompt(self, text: str) -> None:
        if text.strip():
            self._prompts.append(text)

    def _add_compaction(self) -> None:
        self.finish_step()
        self.finished.append(Compacted())

    def _add_call(self, step: RecordedStep, id: str, name: str, arguments: Json) -> RecordedCall:
        call = RecordedCall(id, name, self.tool_kinds.get(name, CallKind.OTHER), arguments)
        step.calls.append(call)
        self._pending_calls[id] = call
        if len(self._pending_calls) > _MOST_PENDING_CALLS:
            oldest = next(iter(self._pending_calls))
            del self._pending_calls[oldest]
        return call

    def _add_result(self, result: RecordedResult) -> None:
        del self._pending_calls[result.call.id]
        step = self._step or self._begin_step("", {})
        step.results.append(result)


def count_in(fields: Json, key: str) -> int:
    """A number of tokens, or 0 if the field holds none that could be real."""
    count = fields.get(key)
    return count if isinstance(count, int) and 0 <= count < _MOST_TOKENS else 0


def _time_of(record: Json) -> float | None:
    try:
        return datetime.fromisoformat(text_in(record, "timestamp")).timestamp()
    except ValueError:
        return None
