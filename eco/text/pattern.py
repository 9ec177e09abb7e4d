"""Regular expressions that compile on first use and give up instead of hanging."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import regex

Match: TypeAlias = "regex.Match[str]"

TIMEOUT_SECONDS = 0.5


class Pattern:
    """The methods of a compiled pattern. Each raises TimeoutError past TIMEOUT_SECONDS.

    Compiling every filter's patterns up front would cost more than the rest of start-up.
    """

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> "regex.Pattern[str]":
        import regex  # Slow to import, and a server needs no pattern for its first reply.

        return regex.compile(self.source)

    @cached_property
    def match(self) -> Callable[..., "Match | None"]:
        return self._bounded(self.compiled.match)

    @cached_property
    def fullmatch(self) -> Callable[..., "Match | None"]:
        return self._bounded(self.compiled.fullmatch)

    @cached_property
    def search(self) -> Callable[..., "Match | None"]:
        return self._bounded(self.compiled.search)

    @cached_property
    def finditer(self) -> Callable[..., Iterator[Match]]:
        return self._bounded(self.compiled.finditer)

    @cached_property
    def findall(self) -> Callable[..., list[Any]]:
        return self._bounded(self.compiled.findall)

    @cached_property
    def split(self) -> Callable[..., list[str]]:
        return self._bounded(self.compiled.split)

    @cached_property
    def sub(self) -> Callable[..., str]:
        return self._bounded(self.compiled.sub)

    @staticmethod
    def _bounded(method: Callable[..., Any]) -> Callable[..., Any]:
        # Releasing the GIL for each short line costs more than the match.
        return partial(method, timeout=TIMEOUT_SECONDS, concurrent=False)
