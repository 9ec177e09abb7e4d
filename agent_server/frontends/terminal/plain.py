"""A conversation on a terminal without escape codes (`TERM=dumb`). The terminal itself edits each line."""

import os
import select
import sys
from contextlib import suppress

import anyio

from agent_server.frontends.terminal import questions
from agent_server.frontends.terminal.chat import Chat, OpenQuestion
from agent_server.frontends.terminal.output import write
from agent_server.frontends.terminal.style import paint

_READ_BYTES = 1 << 16


class PlainPrompt:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._reading = anyio.CancelScope()
        self._prompted_for: OpenQuestion | None = None
        self._is_prompting = False

    async def run(self) -> None:
        """Return when the user leaves or the terminal is gone."""
        self._chat.on_change = self._print
        self._chat.typing_stays_on_screen = True
        with self._reading, suppress(OSError):
            self._print()
            while typed := await _read_lines():
                self._is_prompting = False
                self._take(typed.decode(errors="replace").removesuffix("\n"))
                self._print()
        self._chat.on_change = lambda: None

    def _take(self, text: str) -> None:
        if not text.strip():
            return
        if self._chat.open_question:
            self._chat.reply_to_question(text)
        else:
            self._chat.send(text)

    def _print(self) -> None:
        """Print the finished lines, and then a prompt if it is the user's move."""
        chat, asked = self._chat, self._chat.open_question
        if chat.has_left:
            self._reading.cancel()
            return
        text = chat.view.take_unprinted()
        if text and self._is_prompting:
            text = f"\n{text}"
            self._is_prompting = False
        if asked and asked is not self._prompted_for:
            questions.discard_typeahead()
            self._prompted_for = asked
        if not self._is_prompting and (asked or not chat.is_busy):
            self._is_prompting = True
            if asked:
                text += paint(f"{questions.choices_for(asked.question)}: ")
            else:
                text += f"{chat.view.coloured(chat.status_line())}\n> "
        write(sys.stdout, text)


async def _read_lines() -> bytes:
    """Wait for a line, and return it with those that came along in the same paste. Empty after Ctrl-D."""
    while not _has_input():  # What woke the wait may have been discarded as type-ahead since.
        await anyio.wait_readable(0)
    typed = bytearray()
    while _has_input() and (line := os.read(0, _READ_BYTES)):
        typed += line
    return bytes(typed)


def _has_input() -> bool:
    return bool(select.select([0], [], [], 0)[0])
