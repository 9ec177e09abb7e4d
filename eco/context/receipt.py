"""What is remembered about a tool result besides its text."""

import zlib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

_SUBJECT_CHARACTERS = 48


class Action(StrEnum):
    """What a call did with its subject."""

    RUN = "run"
    READ = "read"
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


class Shown(Struct, frozen=True):
    """A result that the model still has."""

    label: str
    """Such as `bash#4`."""
    receipt: Receipt
    text: str

    @property
    def name(self) -> str:
        """The label means little to a model that has not been counting, so the call is quoted too."""
        subject = self.receipt.subject.strip().partition("\n")[0]
        if subject.startswith("cd "):
            subject = subject.partition(" && ")[2] or subject
        if len(subject) > _SUBJECT_CHARACTERS:
            subject = f"{subject[:20]}…{subject[20 - _SUBJECT_CHARACTERS :]}"
        return f"{self.label} `{subject}`"


def digest_of(chunks: Iterable[bytes]) -> str:
    """A quick way to rule out a repeat, and never proof of one."""
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return f"{checksum:08x}"[:6]
