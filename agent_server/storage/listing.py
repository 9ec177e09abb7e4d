"""The stored sessions, as a person picks among them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from agent_server.errors import UsageError
from agent_server.storage.folders import About, SessionFolder, stored_sessions
from agent_server.storage.transcript import Said, read_header, read_records


class StoredSession(Struct, frozen=True):
    folder: SessionFolder
    project: Path
    updated: datetime

    @property
    def has_history(self) -> bool:
        """False for a session that an editor opened and nobody prompted."""
        if any(True for _ in read_records(self.folder.transcript)):
            return True
        return any(self.folder.path.glob("waiting-*"))

    @property
    def first_prompt(self) -> str:
        said = (record for record in read_records(self.folder.transcript) if isinstance(record, Said))
        return next((record.message.text for record in said if not record.is_note), "")


def project_of(folder: SessionFolder) -> Path | None:
    """Where the session was last opened. Raises UsageError for a later release's format."""
    place = _place_of(folder, folder.read_about())
    return Path(place) if place else None


def sessions_by_recency(project: Path | None) -> Iterator[StoredSession]:
    """Those with a transcript, of this project folder or of any. The latest comes first."""
    wanted = project and str(project)
    dated = []
    for folder in stored_sessions():
        about = folder.read_about()
        if wanted and about and about.project not in ("", wanted):
            continue
        with suppress(OSError):
            dated.append((folder.transcript.stat().st_mtime, folder, about))
    for seconds, folder, about in sorted(dated, key=lambda entry: -entry[0]):
        with suppress(OSError, UsageError):
            place = _place_of(folder, about)
            if place and wanted in (None, place):
                yield StoredSession(folder, project or Path(place), datetime.fromtimestamp(seconds, UTC))


def _place_of(folder: SessionFolder, about: About | None) -> str:
    header = read_header(folder.transcript)
    if about and about.project:
        return about.project
    return header.cwd if header else ""
