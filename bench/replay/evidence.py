"""Finds what a recorded step relied on that its request no longer holds.

A *fact* is a name from code, such as `load_config`, `parseArgs` or `cart.py`, or a whole line. A step relies
on the names that it types in its calls and on the lines that it edits. If an earlier call had shown one, and
the request has lost it since, then a live model would have had to look at that call again.
"""

import re

from bench.replay.script import Call, Step

_WORD = re.compile(r"[A-Za-z_][\w.-]{4,80}\w")
_LOOKS_LIKE_CODE = re.compile(r"_|[a-z][A-Z]|[a-z]\d|\w\.\w")
_SHORTEST_LINE = 12  # Below this, lines such as `return None` are everywhere.


class Evidence:
    def __init__(self) -> None:
        self._latest_source: dict[str, tuple[int, Call, str]] = {}
        """By fact: the number of the call that last showed it, that call, and the text that it was in."""
        self._calls = 0
        self._facts_by_text: dict[str, set[str]] = {}

    def note(self, call: Call) -> None:
        for text in (_argument_text(call), call.output):
            self._calls += 1
            self._latest_source.update(dict.fromkeys(self._facts_in(text), (self._calls, call, text)))

    def lost_sources(self, step: Step, held_texts: list[str]) -> list[tuple[Call, str]]:
        """The calls to look at again, oldest first, each with its text that is wanted."""
        needed = set()
        for call in step.calls:
            needed |= _names_in(_argument_text(call))
            needed |= _lines_in(call.arguments.get("old_string", ""))
        lost = needed & self._latest_source.keys()
        for text in reversed(held_texts):
            lost -= lost & self._facts_in(text)
        sources = {}
        for fact in lost:
            if not any(fact in text for text in held_texts):  # It may be part of a longer line or name.
                number, call, text = self._latest_source[fact]
                sources[number] = (call, text)
        return [sources[number] for number in sorted(sources)]

    def _facts_in(self, text):
        if text not in self._facts_by_text:
            self._facts_by_text[text] = _names_in(text) | _lines_in(text)
        return self._facts_by_text[text]


def _argument_text(call):
    return "\n".join(map(str, call.arguments.values()))


def _names_in(text):
    return set(filter(_LOOKS_LIKE_CODE.search, _WORD.findall(text)))


def _lines_in(text):
    return {line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE}
