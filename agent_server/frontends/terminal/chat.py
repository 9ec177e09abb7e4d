"""A conversation's state between the keyboard and the session: what was sent, and what is being asked."""

import math
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from anyio.abc import TaskGroup

from agent_server import __version__
from agent_server.agent.runtime import Runtime
from agent_server.frontends.terminal import questions
from agent_server.frontends.terminal.status import paint_status
from agent_server.frontends.terminal.style import Ink, paint
from agent_server.frontends.terminal.view import ChatView
from agent_server.session.session import Session
from agent_server.session.slash import slash_command
from agent_server.storage.folders import SessionFolder
from agent_server.storage.transcript import Replaced, Said, read_records
from protocol import events
from protocol.commands import Allow, Answer, Command, Deny, Interrupt, Mode, Priority, Prompt, SetMode
from protocol.describe import one_line
from protocol.events import Event, PermissionQuestion, SlashCommand
from protocol.framing import encodable
from protocol.messages import Message, Text

_OWN_COMMANDS = (
    SlashCommand("mode", "Show the permission mode, or switch to another", "|".join(Mode)),
    SlashCommand("exit", "Leave"),
)
_KEYS = """
Enter sends, and during a turn it steers. Alt-Enter, or \\ and Enter, starts a new line. Tab completes \
`/commands` and `@paths`. Up and Ctrl-R recall earlier messages. Shift-Tab changes the mode. Ctrl-O shows \
the last call's whole result. Ctrl-C interrupts, and Ctrl-D leaves."""
_MODE_COMMAND = "/mode"
_CYCLED_MODES = (Mode.DEFAULT, Mode.ACCEPT_EDITS, Mode.PLAN)
# Judgements: enough of a resumed session to recall where it stood, and of the waiting messages to see them.
_RESUMED_MESSAGES = 30
_SHOWN_WAITING = 3


@dataclass
class OpenQuestion:
    id: str
    question: PermissionQuestion
    is_in_view: bool = False
    """False while it waits behind another."""
    drawn_at: float = math.inf
    """When it reached the screen, by `time.monotonic`."""


class Chat:
    def __init__(self, runtime: Runtime, session: Session, view: ChatView, tasks: TaskGroup) -> None:
        self.view = view
        self.on_change: Callable[[], None] = lambda: None
        """Called when there is something new to draw."""
        self.has_left = False
        self.typing_stays_on_screen = False
        """Set where the terminal itself echoes, so that a message is not shown twice."""
        self._runtime = runtime
        self._session = session
        self._tasks = tasks
        self._info = session.info
        self._usage = session.context_usage()
        # Bypassing permissions is never one key away, unless the conversation began that way.
        self._modes = list(dict.fromkeys([self._info.mode, *_CYCLED_MODES]))
        self._unfinished: set[str] = set()
        """The ids of the prompts that have not ended."""
        self._waiting: dict[str, str] = {}
        """The text of those that the session has not taken up yet. They join the view when it does."""
        self._questions: list[OpenQuestion] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._unfinished)

    @property
    def open_question(self) -> OpenQuestion | None:
        return self._questions[0] if self._questions else None

    @property
    def commands(self) -> tuple[SlashCommand, ...]:
        return (*self._info.slash_commands, *_OWN_COMMANDS)

    @property
    def project(self) -> Path:
        return Path(self._info.cwd)

    @property
    def folder(self) -> SessionFolder:
        return SessionFolder(self._session.id)

    def greet(self, *, is_resumed: bool) -> None:
        place = self.project
        if place.is_relative_to(Path.home()):
            place = "~" / place.relative_to(Path.home())
        self.view.add([paint("agent-server", Ink.BOLD) + paint(f" {__version__} in {encodable(str(place))}")])
        self.view.add_text("/help lists the commands and keys. Ctrl-D leaves.", Ink.DIM)
        self.view.add_gap()
        if is_resumed:
            self._show_stored_messages()
        self._warn_if_keyless()

    def send(self, text: str) -> None:
        """Act on a typed message. During a turn it steers: the model gets it before its next step."""
        text = encodable(text)
        if self._run_own_command(text):
            return
        prompt_id = str(uuid.uuid4())
        prompt = Prompt((Text(text),), prompt_id, priority=Priority.NEXT)
        if self.is_busy:
            self._waiting[prompt_id] = text
        else:
            self._echo(text)
            if not slash_command(prompt) and self._warn_if_keyless():
                return
        self._unfinished.add(prompt_id)
        self._submit(prompt)

    def reply_to_question(self, text: str) -> None:
        """Act on what was typed at the open question. A message in place of a choice declines the call."""
        if not (asked := self.open_question):
            return
        decision = questions.decision_for(text, asked.question)
        if decision is None:
            self.send(text)
            if text.startswith("/"):
                return
            decision = Deny("the user declined, and has sent a message")
        self._answer(asked, decision)

    def interrupt(self) -> None:
        self._submit(Interrupt())

    def cycle_mode(self) -> None:
        mode = self._session.info.mode
        position = self._modes.index(mode) if mode in self._modes else -1
        self._submit(SetMode(self._modes[(position + 1) % len(self._modes)]))

    def leave(self) -> None:
        self.has_left = True
        self.on_change()

    def show(self, event: Event) -> None:
        """Take in one of the session's events."""
        match event:
            case events.Prompted(prompt_id):
                self._show_if_waiting(prompt_id)
            case events.TurnEnded():
                self._show_if_waiting(event.id)
            case events.Asked(question_id, PermissionQuestion() as question):
                self._questions.append(OpenQuestion(question_id, question))
            case events.Asked(question_id):
                self._submit(Answer(question_id, error=questions.NEEDS_SDK))
            case events.Done(request_id) if request_id == _MODE_COMMAND:
                self.view.add_text(f"The mode is {self._session.info.mode}.")
                self.view.add_gap()
            case events.Withdrawn(question_id):
                self._questions = [asked for asked in self._questions if asked.id != question_id]
        try:
            self.view.show(event)
        except Exception as error:  # A fault in showing the work must not end it.
            self.view.add_text(f"Internal error while showing {type(event).__name__}: {error!r}", Ink.RED)
        if isinstance(event, events.TurnEnded):
            self._end_prompts(event)
        if isinstance(event, events.Replied | events.TurnEnded | events.Done | events.Compacted):
            self._info = self._session.info
            self._usage = self._session.context_usage()
        self._show_next_question()
        self.on_change()

    def live_lines(self) -> list[str]:
        """Return the lines that stand between the scrollback and the prompt."""
        lines = self.view.live_lines(is_asking=bool(self._questions))
        for text in list(self._waiting.values())[-_SHOWN_WAITING:]:
            lines.append(self.view.fit(paint(f"  waiting: {one_line(text)}", Ink.DIM)))
        return lines

    def status_line(self) -> str:
        saved_tokens = self._runtime.eco.savings.total.saved_tokens
        return paint_status(self._info, self._usage, saved_tokens, self.view.size.columns - 1)

    def _submit(self, command: Command) -> None:
        self._tasks.start_soon(self._session.submit, command)

    def _echo(self, text: str) -> None:
        if not self.typing_stays_on_screen:
            self.view.add_message(text)

    def _run_own_command(self, text: str) -> bool:
        """Run the commands that only a terminal has. Returns whether the text was one."""
        if not text.startswith("/"):
            return False
        modes = {mode.lower(): mode for mode in Mode}
        match text.lower().split():
            case ["/exit" | "/quit"]:
                self.leave()
            case ["/mode", name] if name in modes:
                self._echo(text)
                self._submit(SetMode(modes[name], id=_MODE_COMMAND))
            case ["/mode"] | ["/mode", _]:
                self._echo(text)
                self.view.add_text(f"The mode is {self._info.mode}. The modes are {', '.join(Mode)}.")
                self.view.add_gap()
            case ["/help"]:
                self._echo(text)
                self._show_help()
            case _:
                return False
        return True

    def _show_help(self) -> None:
        for command in self.commands:
            usage = f"/{command.name} {command.hint}".strip()
            self.view.add_markdown(f"- `{usage}`: {one_line(command.description)}")
        self.view.add_markdown(_KEYS)
        self.view.add_gap()

    def _warn_if_keyless(self) -> bool:
        """Say how to give an API key if there is none. Returns whether there is none."""
        self._runtime.load_stored_key()  # It may have been stored since, from another terminal.
        endpoint = self._runtime.endpoint
        if endpoint.lacks_credentials:
            self.view.add_text(f"There is no API key for {endpoint.base_url}. Leave, and then:", Ink.YELLOW)
            self.view.add_markdown(
                f"- set `{endpoint.vendor.key_variable}`, or another provider's key, or\n"
                f"- store a key with `agent-server --login --provider {endpoint.provider}`, or\n"
                "- name a local model with `--base-url URL --model NAME`."
            )
            self.view.add_gap()
        return endpoint.lacks_credentials

    def _show_stored_messages(self) -> None:
        latest: deque[Message] = deque(maxlen=_RESUMED_MESSAGES)
        count = 0
        for record in read_records(self.folder.transcript):
            match record:
                case Said(message, is_note=False):
                    latest.append(message)
                    count += 1
                case Replaced(messages=()):  # /clear
                    latest.clear()
                    count = 0
        if count > len(latest):
            self.view.add_text("… earlier messages are not shown", Ink.DIM)
        for message in latest:
            self.view.add_stored(message)
        self.view.add_gap()

    def _show_if_waiting(self, prompt_id: str) -> None:
        if (text := self._waiting.pop(prompt_id, None)) is not None:
            self.view.add_message(text)

    def _end_prompts(self, turn: events.TurnEnded) -> None:
        for prompt_id in (turn.id, *turn.joined_ids):
            self._unfinished.discard(prompt_id)
            self._waiting.pop(prompt_id, None)

    def _answer(self, asked: OpenQuestion, decision: Allow | Deny) -> None:
        self._questions.remove(asked)
        self._submit(Answer(asked.id, decision))
        if isinstance(decision, Allow) and decision.allow_rules:
            rules = decision.allow_rules
            self.view.add_text(f"Always allowed here: {', '.join(rules)}. See /permissions.", Ink.DIM)
            for behind in list(self._questions):
                if questions.is_covered(behind.question, set(rules)):
                    self._questions.remove(behind)
                    self._submit(Answer(behind.id, Allow()))
        self._show_next_question()
        self.on_change()

    def _show_next_question(self) -> None:
        if (asked := self.open_question) and not asked.is_in_view:
            lines = questions.paint_question(asked.question, self._session.cwd)
            self.view.add_question(asked.question.call, lines)
            asked.is_in_view = True
