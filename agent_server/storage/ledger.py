"""eco's entries from every process, one JSON Lines file a day."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from agent_server.paths import state_folder
from eco import LedgerEntry
from eco.private_files import make_private_folder, open_private


def ledger_folder() -> Path:
    """The format's version is in the name."""
    return state_folder() / "stats-v1"


def append_entry(entry: LedgerEntry) -> None:
    """One appending write, so processes cannot interleave. Statistics are not worth failing a call for."""
    with suppress(OSError):
        make_private_folder(folder := ledger_folder())
        with open(folder / time.strftime("%Y-%m-%d.jsonl"), "ab", buffering=0, opener=open_private) as file:
            file.write(msgspec.json.encode(entry) + b"\n")


def ledger_days() -> list[Path]:
    """Oldest first. A file's stem is its local date."""
    return sorted(ledger_folder().glob("????-??-??.jsonl"))


def read_day(path: Path) -> Iterator[LedgerEntry | None]:
    """None stands for a line that is not an entry, such as one torn by a full disk."""
    decoder = msgspec.json.Decoder(LedgerEntry)
    with path.open("rb") as file:
        for line in file:
            try:
                yield decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                yield None
