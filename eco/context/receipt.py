"""What is remembered about a tool result besides its text."""

import zlib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

# A long subject is quoted by its two ends: the program, and the file or test that it names. A judgement.
_QUOTE_HEAD = 12
_QUOTE_TAIL = 24


class Action(StrEnum):
    """What a call did with its subject."""

    RUN = "run"
    READ = "read"
    SEARCH = "search"
    WRITE = "write"


class Receipt(Struct, frozen=True, omit_defaults=True):
    """Transcripts and context files store this, so a field keeps its name and a new one has a default."""

    tool: str
    subject: str = ""
    """The command, path or pattern."""
    exit_code: int = 0
    digest: str = ""
    """A checksum of the raw output. Empty for a result that nothing may repeat."""
    saved: int | None = None
    """The number of its saved output."""
    refers_to: tuple[str, ...] = ()
    """The labels of the results that its text points at."""
    is_repeat: bool = False
    """Its text says only that it is identical to an earlier result."""
    action: Action | None = None
    saved_tokens: int = 0
    """How much shorter eco made it, by estimate."""
    is_partial: bool = False
    """The tool gave only a page of what it has, so an equal result says nothing about the rest."""
    failed: bool = False
    """The tool refused the call. A command's failure is told by `exit_code` instead."""

    @property
    def quote(self) -> str:
        """The start and end of the subject's first line, by which a model can find the call."""
        subject = self.subject.strip().partition("\n")[0]
        if subject.startswith("cd "):
            subject = subject.partition(" && ")[2] or subject
        if len(subject) > _QUOTE_HEAD + _QUOTE_TAIL:
            subject = f"{subject[:_QUOTE_HEAD]}…{subject[-_QUOTE_TAIL:]}"
        return subject


class Shown(Struct, frozen=True, omit_defaults=True):
    """A text that the model still has: a result, or the input of a call that it made."""

    label: str
    """Such as `bash#4`."""
    receipt: Receipt
    text: str
    is_input: bool = False

    @property
    def call(self) -> tuple[str, str, bool]:
        """What a mark tells of the call. A model does not count calls, so the label tells it little."""
        return self.receipt.tool, self.receipt.quote, self.is_input

    @property
    def name(self) -> str:
        """How a mark names this text, such as "bash#4 `cat a.py`"."""
        if self.is_input:
            return f"your {self.receipt.tool} of `{self.receipt.quote}`"
        return f"{self.label} `{self.receipt.quote}`"


def digest_of(chunks: Iterable[bytes]) -> str:
    """Return a short checksum. It is a quick way to rule out a repeat, and never proof of one."""
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return f"{checksum:08x}"[:6]
