"""What an agent has seen of a file."""

import hashlib
import math
import threading
from dataclasses import dataclass, field
from pathlib import Path

DIGEST = "sha256"
WHOLE = (0, math.inf)
_NOTING = threading.Lock()


def content_digest(content: bytes) -> str:
    return hashlib.new(DIGEST, content).hexdigest()


@dataclass
class FileVersion:
    digest: str
    """Of the file when the agent last read or wrote it."""
    pages: set[tuple[int, float]] = field(default_factory=set)
    """The byte ranges that it was shown. The file's last page ends at infinity."""

    @property
    def is_seen_whole(self) -> bool:
        reach = 0.0
        for start, end in sorted(self.pages):
            if start <= reach:
                reach = max(reach, end)
        return reach == math.inf


def note_read(versions: dict[Path, FileVersion], path: Path, read: FileVersion) -> None:
    """Pages add up while the file stays the same. Calls for one file may run side by side."""
    with _NOTING:
        if (known := versions.get(path)) and known.digest == read.digest:
            read.pages |= known.pages
        versions[path] = read
