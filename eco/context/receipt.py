"""What is remembered about a tool result besides its text."""

import zlib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

_QUOTE_HEAD, _QUOTE_TAIL = 12, 24


class Action(StrEnum):
    """What a call did with its subject."""

    RUN = "run"
    READ = "read"
    SEARCH = "search"
    WRITE = "write"


class Receipt(Struct, frozen=True, omit_defaults=True):
    tool: str
    subject: str = ""
    """The command, path or pattern."""
    exit_code: int = 0
    digest: str = ""
    """Of the raw output. Empty for a result that nothing may repeat."""
    saved: int | None = None
    """The number of its saved output."""
    refers_to: tuple[str, ...] = ()
    """The labels of the results that its text points at."""
    is_repeat: bool = False
    action: Action | None = None
    saved_tokens: int = 0
    """How much shorter eco made it, by estimate."""
    is_partial: bool = False
    """The tool gave only a page of what it has, so an equal result says nothing about the rest."""
    failed: bool = False
    """The tool refused the call. A command's failure is told by `exit_code` instead."""

    @property
    def quote(self) -> str:
        """Enough of the subject to know the call by."""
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
    def call(self) -> tuple[str, str]:
        """What a model sees of the call. Texts that share it can be told apart only by their lines."""
        return self.receipt.tool, self.receipt.quote

    @property
    def short_name(self) -> str:
        return f"your {self.receipt.tool} input" if self.is_input else self.label

    @property
    def name(self) -> str:
        """The label means little to a model that has not been counting, so the call is quoted too."""
        return self.short_name if self.is_input else f"{self.label} `{self.receipt.quote}`"


def digest_of(chunks: Iterable[bytes]) -> str:
    """A quick way to rule out a repeat, and never proof of one."""
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return f"{checksum:08x}"[:6]
