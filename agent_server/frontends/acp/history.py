"""Stored sessions, as an editor lists and replays them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agent_server.storage.folders import SessionFolder
from agent_server.storage.listing import sessions_by_recency
from agent_server.storage.transcript import Moved, Replaced, Said, read_records
from protocol.acp.requests import title_from
from protocol.acp.updates import Updates
from protocol.jsonrpc import Json

PAGE_SIZE = 100


def listing(cwd: Path | None, start: int) -> Json:
    found = list(islice(sessions_by_recency(cwd), start, start + PAGE_SIZE + 1))
    sessions = []
    for stored in found[:PAGE_SIZE]:
        with suppress(OSError):  # It has just expired.
            sessions.append(
                {
                    "sessionId": stored.folder.id,
                    "cwd": str(stored.project),
                    "title": title_from(stored.first_prompt) or None,
                    "updatedAt": stored.updated.isoformat(),
                }
            )
    return {"sessions": sessions} | ({"nextCursor": str(start + PAGE_SIZE)} if found[PAGE_SIZE:] else {})


def replay(session_id: str, cwd: str, updates: Updates) -> Iterator[Json]:
    """All that was said, also what the model no longer has."""
    for record in read_records(SessionFolder(session_id).transcript):
        match record:
            case Said(message, is_note=False):
                yield from updates.replay(message, cwd)
            case Replaced(messages):
                yield updates.note(f"The conversation was {'compacted' if messages else 'cleared'}.")
            case Moved():
                cwd = record.cwd
