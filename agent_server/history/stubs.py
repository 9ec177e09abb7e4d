"""What stands in the history for a masked text, and how to spot a call in which a model has copied it."""

import re
from posixpath import basename

from agent_server.history.pieces import Piece
from eco import Action, full_output_hint
from eco.command.syntax.heredocs import without_heredocs
from eco.text import counted
from protocol.messages import Message, Thinking, ToolUse

STUB_TOKENS = 25
"""About how long a stub is, with its hint."""

_MOST_NAMED_FILES = 3
_OPENING_CHARACTERS = 120
_ENDING_CHARACTERS = 60
_NOTE_CHARACTERS = 200

_WHAT_WAS_DONE = {"content": "written to", "old_string": "replaced in", "new_string": "put into"}
# [eco: old text masked, 12 lines written to a.py], and a reference such as [eco: 27 lines as in read#2]
_STUB = re.compile(r"\[eco: [^\]\n]{0,40}(masked| as in |identical to)[^\]\n]{0,300}\]")


def stub_for(piece: Piece, saved_at: str) -> str:
    """Return the text that replaces a piece, whose whole text is in the file `saved_at`."""
    hint = full_output_hint(saved_at)
    if piece.argument is None:
        return f"[eco: old result masked{_about_result(piece)}] {hint}"
    if piece.receipt.action is Action.WRITE:
        done = "meant for" if piece.has_failed else _WHAT_WAS_DONE.get(piece.argument, "meant for")
        name = basename(piece.receipt.subject)
        return f"[eco: old text masked, {_length_of(piece.text)} {done} {name}] {hint}"
    return shortened(piece.text, hint)


def shortened(text: str, hint: str) -> str:
    """Return a command without the bodies of its heredocs, or any other long text as its two ends.

    What is left of a command says which files it wrote and what it ran:

        cat > notes.md <<'EOF'
        [eco: old text masked, 40 lines] [full output: $ECO/7]
        EOF
        make docs
    """
    bodies = [heredoc.body for heredoc in without_heredocs(text).heredocs]
    long_bodies = [body for body in bodies if len(body) > _OPENING_CHARACTERS]
    for body in long_bodies:
        text = text.replace(body, f"[eco: old text masked, {_length_of(body)}] {hint}\n", 1)
    if long_bodies:
        return text
    opening, rest = text[:_OPENING_CHARACTERS], text[_OPENING_CHARACTERS:]
    return f"{opening} [eco: old text masked] {hint} {rest[-_ENDING_CHARACTERS:]}"


def note_in(reply: Message) -> str:
    """Return the end of a reply's thinking, if it has no text. That is where it says what it will do next."""
    thoughts = [block.thinking.strip() for block in reply.content if isinstance(block, Thinking)]
    thoughts = [thought for thought in thoughts if thought]
    if reply.text.strip() or not thoughts:
        return ""
    if len(thoughts[-1]) <= _NOTE_CHARACTERS:
        return thoughts[-1]
    ending = thoughts[-1][-_NOTE_CHARACTERS:]
    next_sentence = re.search(r"(?:[.!?] |\n)\s*(?=\S)", ending)
    return ending[next_sentence.end() :] if next_sentence else f"…{ending}"


def objection_to(call: ToolUse) -> str:
    """Return why a call must not run if its input holds a stub, which would end up in the user's file.

    A file may quote a stub. An edit can keep or remove that one, since it only succeeds if the file holds it.
    """
    in_file = str(call.input.get("old_string", "")) if call.name == "Edit" else ""
    pending: list[object] = [call.input]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, str) and (stub := _first_stub(value, but_not_in=in_file)):
            return (
                f"its input holds `{stub}`, which is only a placeholder for text that was left out of "
                "your history. Send the real text; to see it again, read the file or the saved output."
            )
    return ""


def _first_stub(text: str, *, but_not_in: str) -> str:
    known = {found[0] for found in _STUB.finditer(but_not_in)}
    return next((found[0] for found in _STUB.finditer(text) if found[0] not in known), "")


def _about_result(piece: Piece) -> str:
    about = f", exit code {piece.receipt.exit_code}" if piece.receipt.exit_code else ""
    if piece.files:  # A file may have changed since, so its saved text is no way to see it now.
        names = ", ".join(dict.fromkeys(map(basename, piece.files[:_MOST_NAMED_FILES])))
        about += f"; read {names} again for the current text"
    return about


def _length_of(text: str) -> str:
    return counted(text.removesuffix("\n").count("\n") + 1, "line")
