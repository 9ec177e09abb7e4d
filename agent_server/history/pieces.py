"""The parts of a history that can be masked, and which of them the model is done with.

A piece is a long result, or a long text in a call's input. It is spent once it is old, unless the model
may still need it. A turn is one reply of the model.

    turn 1   Read app.py          app.py is named up to turn 9, so this is spent from turn 19
    turn 2   pytest (passes)      spent from turn 8
    turn 9   Edit app.py          its texts are spent from turn 19
    turn 10  pytest (fails)       the latest failure: never spent until another call fails
"""

from collections.abc import Callable
from posixpath import basename, dirname

from msgspec import Struct

from eco import Receipt
from protocol.messages import ToolUse

# These four were chosen on recorded sessions (docs/benchmarks.md). Keeping less saves a little more, and
# makes the model ask again for what it had.
RECENT_TURNS = 6
FILE_IN_USE_TURNS = 10
SOONER_AFTER_AN_ANSWER = 3
"""Once the model has answered the prompt, what it used for that is spent this many turns sooner."""
LEAST_TOKENS = 120
"""What masking must free for a text to be a piece."""

# What these files say holds for the whole task, as the user's own words do.
_INSTRUCTION_FILES = {"SKILL.md", "AGENTS.md", "CLAUDE.md"}
_BEFORE_A_FILE_NAME = " \t\n\"'=<>:,("


class Piece(Struct, frozen=True, eq=False):
    position: int
    """The index of its message in the history."""
    turn: int
    call: ToolUse
    receipt: Receipt
    has_failed: bool
    argument: str | None
    """The name of the call's argument that holds it. None if it is the call's result."""
    text: str
    freed_tokens: int
    """How much shorter its stub is."""
    files: list[str]
    """The files whose text it holds."""
    labels: list[str]
    """The names by which later results refer to it."""

    @property
    def refers_to(self) -> tuple[str, ...]:
        """The labels of the earlier texts that it cannot be read without."""
        return self.receipt.refers_to if self.argument is None else ()


class Pieces:
    """The pieces of one history that have not been masked."""

    def __init__(self) -> None:
        self.turns = 0
        self.answer_turn = 0
        """The latest turn with no calls, in which the model gave its answer to a prompt."""
        self._unmasked: list[Piece] = []
        self._last_named: dict[str, int] = {}
        """For each piece's file, the latest turn whose calls named it."""
        self._latest_failure = ""
        """The id of the call that failed last."""

    def begin_turn(self, calls: list[ToolUse]) -> None:
        self.turns += 1
        inputs = "\n".join(str(value) for call in calls for value in call.input.values())
        for file in self._last_named:
            if _names_file(inputs, file):
                self._last_named[file] = self.turns
        if not calls:
            self.answer_turn = self.turns

    def add(self, piece: Piece) -> None:
        self._unmasked.append(piece)
        for file in piece.files:
            self._last_named[file] = self.turns

    def note_failure(self, call: ToolUse) -> None:
        self._latest_failure = call.id

    def remove(self, is_gone: Callable[[Piece], bool]) -> None:
        self._unmasked = [piece for piece in self._unmasked if not is_gone(piece)]
        self._last_named = {file: self._last_named[file] for piece in self._unmasked for file in piece.files}

    def spent(self) -> dict[Piece, int]:
        """Return each spent piece, with the number of requests that have carried it since it was spent.

        That number includes the request about to be made.
        """
        spent = {}
        referred_to: set[str] = set()
        for piece in reversed(self._unmasked):  # Newest first, as references point backwards.
            requests = self.turns - self._first_spent_turn(piece) + 1
            if requests > 0 and not self._must_stay(piece) and referred_to.isdisjoint(piece.labels):
                spent[piece] = requests
            else:
                referred_to.update(piece.refers_to)
        return spent

    def _first_spent_turn(self, piece: Piece) -> int:
        turn = self._kept_until(piece.turn, RECENT_TURNS)
        for file in piece.files:
            turn = max(turn, self._kept_until(self._last_named[file], FILE_IN_USE_TURNS))
        return turn

    def _kept_until(self, last_used: int, kept_turns: int) -> int:
        if last_used < self.answer_turn:
            return last_used + kept_turns - SOONER_AFTER_AN_ANSWER
        return last_used + kept_turns

    def _must_stay(self, piece: Piece) -> bool:
        if piece.call.id == self._latest_failure:
            return True
        return any(basename(file) in _INSTRUCTION_FILES for file in piece.files)


def _names_file(text: str, file: str) -> bool:
    """Say whether the text names the file, alone or under its own folder.

    `a.py`, `./a.py` and `src/a.py` name /shop/src/a.py. `test_a.py` and `docs/a.py` do not.
    """
    name = basename(file)
    if name not in text:
        return False
    if text.startswith(name) or f"{basename(dirname(file))}/{name}" in text or f"./{name}" in text:
        return True
    return any(before + name in text for before in _BEFORE_A_FILE_NAME)
