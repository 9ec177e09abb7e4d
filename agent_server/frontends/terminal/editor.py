"""The prompt at the foot of a conversation: line editing on prompt_toolkit, and what the keys do.

It stays open during a turn. Before each redraw it is erased, the newly finished lines are printed in its
place, and it is drawn again below them. The terminal never leaves raw mode for that, so no key is echoed.

Typing must not answer a question that happens to appear. So every key goes into the draft, and a `y`, `n` or
`a` there is an answer only if it came after the question could be seen, and no further key follows it.
"""

import re
import sys
import time
from contextlib import suppress

import anyio
from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.history import ThreadedHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

from agent_server.frontends.terminal import questions
from agent_server.frontends.terminal.chat import Chat, OpenQuestion
from agent_server.frontends.terminal.completion import MessageCompleter
from agent_server.frontends.terminal.history import TypedHistory
from agent_server.frontends.terminal.markdown import wrap
from agent_server.frontends.terminal.style import Ink, paint, wants_colour

# Judgements. Nobody reacts to a new question in less time than the first, and someone who is typing a word
# seldom leaves more than the second between two letters.
REACTION_SECONDS = 0.4
NEXT_KEY_SECONDS = 0.4
_AWAY_SECONDS = 30  # A judgement: after this long without a key, the user is in another window.

_DRAFT_ROWS = 10
_MENU_ROWS = 8
_LONG_PASTE_CHARACTERS = 1_000
_PASTE_LABEL = re.compile(r"\[paste \d+: [\d,]+ (?:lines|characters)\]")
_REDRAW_SECONDS = 1 / 30
_SPINNER_SECONDS = 0.25
# Synchronised output: a terminal that knows it shows the erasing and the redrawing as one frame.
_BEGIN_FRAME, _END_FRAME = "\x1b[?2026h", "\x1b[?2026l"
_STYLE = {
    "prompt": "ansicyan bold",
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default fg:default reverse",
    "completion-menu.meta.completion": "bg:default fg:default dim",
    "completion-menu.meta.completion.current": "bg:default fg:default nodim",
    "scrollbar.background": "bg:default",
    "scrollbar.button": "bg:default",
}


class LineEditor:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._history = TypedHistory(chat.folder, chat.project)
        self._draft = Buffer(
            history=ThreadedHistory(self._history),
            completer=MessageCompleter(chat.project, lambda: chat.commands),
            complete_while_typing=True,
            on_text_changed=self._note_draft_changed,
            tempfile_suffix=".md",
        )
        self._draft_begun_at: float | None = None
        self._last_key_at = time.monotonic()
        self._pastes: dict[str, str] = {}
        """Long pastes, by the label that stands for each in the draft."""
        self._hint = ""
        self._needed_user = True

        depth = ColorDepth.ANSI_COLORS_ONLY if wants_colour(sys.stdout) else ColorDepth.MONOCHROME
        output = Vt100_Output.from_pty(sys.stdout, default_color_depth=depth)
        output.enable_cpr = False  # Knowing the cursor's row would only make the prompt fill the screen.
        self._app: Application[None] = Application(
            self._lay_out(),
            Style.from_dict(_STYLE),
            key_bindings=self._bind_keys(),
            erase_when_done=True,
            min_redraw_interval=_REDRAW_SECONDS,
            before_render=self._print_finished_lines,
            after_render=self._end_frame,
            output=output,
        )
        self._app.key_processor.before_key_press += self._note_key

    async def run(self) -> None:
        """Return when the user leaves or the terminal is gone."""
        self._chat.on_change = self._redraw
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._turn_spinner)
                with suppress(EOFError, OSError):
                    await self._app.run_async(handle_sigint=False, set_exception_handler=False)
                tasks.cancel_scope.cancel()
        finally:
            self._history.discard_if_alone()

    # Drawing

    def _lay_out(self) -> Layout:
        search = SearchToolbar(ignore_case=True, backward_search_prompt="search: ")
        live = Window(FormattedTextControl(self._live_text), wrap_lines=True, dont_extend_height=True)
        draft = Window(
            BufferControl(self._draft, search_buffer_control=search.control, preview_search=True),
            height=Dimension(min=1, max=_DRAFT_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=_prefix_for,
        )
        is_live = Condition(lambda: self._chat.is_busy or self._chat.open_question is not None)
        rows: list[AnyContainer] = [
            ConditionalContainer(live, is_live),
            draft,
            search,
            CompletionsMenu(max_height=_MENU_ROWS),
            Window(FormattedTextControl(self._status_text), height=1),
        ]
        return Layout(HSplit(rows, align=VerticalAlign.TOP), focused_element=draft)

    def _live_text(self) -> ANSI:
        lines = self._chat.live_lines()
        if asked := self._chat.open_question:
            advice = "Press a key, or type what to do instead."
            if self._draft.text and not self._is_begun_for(asked):
                advice = "The question waits until you send or clear (Ctrl-U) your message."
            width = self._chat.view.size.columns - 1
            lines += wrap(paint(questions.choices_for(asked.question), Ink.YELLOW, Ink.BOLD), width)
            lines += wrap(paint(advice, Ink.DIM), width)
        return ANSI(self._chat.view.coloured("\n".join(lines)).replace("\t", "    "))

    def _status_text(self) -> ANSI:
        line = paint(self._hint, Ink.DIM) or self._chat.status_line()
        return ANSI(self._chat.view.coloured(line))

    def _redraw(self) -> None:
        if not self._chat.has_left:
            self._app.invalidate()
        elif self._app.is_running and not self._app.is_done:
            self._app.exit()

    async def _turn_spinner(self) -> None:
        while True:
            await anyio.sleep(_SPINNER_SECONDS)
            if self._chat.is_busy or self._chat.has_left:
                self._redraw()

    def _print_finished_lines(self, app: Application[None]) -> None:
        app.output.write_raw(_BEGIN_FRAME)
        if text := self._chat.view.take_unprinted():
            app.renderer.erase()
            app.output.write_raw(text)
        needs_user = bool(self._chat.open_question) or not self._chat.is_busy
        if needs_user and not self._needed_user and time.monotonic() - self._last_key_at > _AWAY_SECONDS:
            app.output.bell()
        self._needed_user = needs_user

    def _end_frame(self, app: Application[None]) -> None:
        app.output.write_raw(_END_FRAME)
        app.output.flush()
        if asked := self._chat.open_question:
            asked.drawn_at = min(asked.drawn_at, time.monotonic())

    # Keys

    def _bind_keys(self) -> KeyBindings:
        keys, chat = KeyBindings(), self._chat
        editing = has_focus(self._draft)  # And not searching the history.
        is_empty = Condition(lambda: not self._draft.text)
        is_asking = Condition(lambda: chat.open_question is not None)
        is_choosing = Condition(lambda: self._draft.complete_state is not None)

        keys.add("enter", filter=editing)(self._enter)
        keys.add("escape", "enter", filter=editing)(lambda event: self._draft.insert_text("\n"))
        keys.add("tab", filter=editing)(self._complete)
        keys.add("s-tab", filter=editing & ~is_choosing)(lambda event: chat.cycle_mode())
        keys.add("c-c", filter=editing)(self._cancel)
        keys.add("c-d", filter=editing & is_empty)(lambda event: chat.leave())
        keys.add("c-o")(lambda event: chat.view.add_last_result())
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        keys.add("c-x", "c-e", filter=editing)(self._open_in_editor)
        keys.add(Keys.BracketedPaste, filter=editing)(self._paste)
        for letter in "ynaYNA":
            keys.add(letter, filter=editing & is_empty & is_asking)(self._choose)
        return keys

    def _note_key(self, _: object) -> None:
        self._last_key_at = time.monotonic()
        self._hint = ""

    def _note_draft_changed(self, draft: Buffer) -> None:
        if not draft.text:
            self._draft_begun_at = None
        elif self._draft_begun_at is None:
            self._draft_begun_at = time.monotonic()

    def _is_begun_for(self, asked: OpenQuestion) -> bool:
        """Whether the user had seen the question when they began the draft."""
        return self._draft_begun_at is not None and self._draft_begun_at > asked.drawn_at + REACTION_SECONDS

    def _take_draft(self) -> str:
        text = self._draft.text
        self._draft.reset()
        self._draft_begun_at = None
        return _PASTE_LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), text)

    def _enter(self, event: KeyPressEvent) -> None:
        draft, asked = self._draft, self._chat.open_question
        if draft.complete_state and draft.complete_state.current_completion and draft.text[0] != "/":
            draft.complete_state = None  # It accepts the path, and the sentence goes on.
        elif draft.document.char_before_cursor == "\\" and draft.cursor_position:
            draft.delete_before_cursor()
            draft.insert_text("\n")
        elif asked and questions.decision_for(draft.text, asked.question) is not None:
            if time.monotonic() > asked.drawn_at + REACTION_SECONDS:
                self._chat.reply_to_question(self._take_draft())
        elif draft.text.strip():
            is_reply = asked is not None and self._is_begun_for(asked)
            text = self._take_draft()
            self._remember(text)
            if is_reply:
                self._chat.reply_to_question(text)
            else:
                self._chat.send(text)

    def _remember(self, text: str) -> None:
        if self._draft.history.get_strings()[-1:] != [text]:
            self._draft.history.append_string(text)

    def _choose(self, event: KeyPressEvent) -> None:
        self._draft.insert_text(event.data)
        asked = self._chat.open_question
        if asked and self._is_begun_for(asked) and questions.decision_for(event.data, asked.question):
            event.app.create_background_task(self._answer_unless_typing_on(asked))

    async def _answer_unless_typing_on(self, asked: OpenQuestion) -> None:
        pressed_at = self._last_key_at
        await anyio.sleep(NEXT_KEY_SECONDS)
        if self._last_key_at == pressed_at and self._chat.open_question is asked:
            self._chat.reply_to_question(self._take_draft())

    def _complete(self, event: KeyPressEvent) -> None:
        state = self._draft.complete_state
        if not state:
            self._draft.start_completion(select_first=True)
        elif len(state.completions) == 1:
            self._draft.apply_completion(state.completions[0])
        else:
            self._draft.complete_next()

    def _cancel(self, event: KeyPressEvent) -> None:
        if self._chat.is_busy:
            self._chat.interrupt()
        elif self._draft.text:
            event.app.clipboard.set_text(self._draft.text)
            self._take_draft()
            self._hint = "Ctrl-Y brings the message back."
        else:
            self._hint = "Ctrl-D leaves."

    def _open_in_editor(self, event: KeyPressEvent) -> None:
        self._draft.open_in_editor()

    def _paste(self, event: KeyPressEvent) -> None:
        """Insert the text, or a label for it if it would crowd out the rest of the message."""
        text = event.data.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.rstrip("\n").count("\n") + 1
        if lines < _DRAFT_ROWS and len(text) <= _LONG_PASTE_CHARACTERS:
            self._draft.insert_text(text)
            return
        size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
        label = f"[paste {len(self._pastes) + 1}: {size}]"
        self._pastes[label] = text
        self._draft.insert_text(label)


def _prefix_for(line_number: int, wrap_count: int) -> StyleAndTextTuples:
    return [("class:prompt", "  " if line_number or wrap_count else "> ")]
