"""A session's line to its frontend: events go out, and questions wait for their answers."""

import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from protocol.commands import Allow, Answer, Deny
from protocol.events import Asked, Event, Notice, Question, SessionInfo, Started, Withdrawn
from tools.base import ToolError

_GONE = "the frontend has closed its input, so there is nobody to ask"


class Unanswered(ToolError):
    pass


class Frontend:
    def __init__(self, emit: Callable[[Event], None], drain: Callable[[], Awaitable[None]]) -> None:
        self.emit = emit
        """Never waits, so no event is lost to a cancellation."""
        self.drain = drain
        """Waits while the frontend is behind. Whoever can emit without end calls it."""
        self._waiting: dict[str, anyio.Event] = {}
        self._answers: dict[str, Answer] = {}
        self._listening = True
        self._early_notices: list[str] | None = []

    @property
    def is_asking(self) -> bool:
        return any(not answered.is_set() for answered in self._waiting.values())

    def start(self, info: SessionInfo) -> None:
        self.emit(Started(info))
        early, self._early_notices = self._early_notices or [], None
        for text in early:
            self.notice(text)

    def notice(self, text: str) -> None:
        """Started is the first event, so what comes up while the session opens is told after it."""
        if self._early_notices is None:
            self.emit(Notice(text))
        else:
            self._early_notices.append(text)

    async def ask(self, question: Question) -> Allow | Deny | dict[str, Any] | None:
        if not self._listening:
            raise Unanswered(_GONE)
        question_id = uuid.uuid4().hex
        answered = self._waiting[question_id] = anyio.Event()
        try:
            self.emit(Asked(question_id, question))
            await answered.wait()
        finally:
            del self._waiting[question_id]
            answer = self._answers.pop(question_id, None)
            if not answer:
                self.emit(Withdrawn(question_id))
        if not answer or answer.error:
            raise Unanswered(answer.error if answer else _GONE)
        return answer.value

    def answer(self, answer: Answer) -> None:
        """One that comes after its question was withdrawn is dropped."""
        if answered := self._waiting.get(answer.question_id):
            self._answers.setdefault(answer.question_id, answer)
            answered.set()

    def stop_listening(self) -> None:
        self._listening = False
        for answered in self._waiting.values():
            answered.set()
