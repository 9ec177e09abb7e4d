"""Reads and writes a session's files through the editor, so that its unsaved text counts."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path

import anyio

from agent_server.frontends.wire import Wire
from protocol import jsonrpc
from protocol.acp.requests import FileCapabilities
from protocol.framing import encodable
from protocol.jsonrpc import Code, Error, Id, Response
from tools.user_files.disk import FileRefused

# A judgement: a permission question shows its diff on one of the last few buffers that were read.
_REMEMBERED_FILES = 16
# A request cannot be withdrawn, so after an interrupt a change needs its answer to be finished and recorded.
_GRACE_SECONDS = 1
_GONE = Response(None, error=Error(Code.INTERNAL_ERROR, "it has closed the session"))


class EditorBuffers:
    """Implements `tools.user_files.store.Editor`."""

    def __init__(
        self, session_id: str, wire: Wire, offered: FileCapabilities, folders: Sequence[str]
    ) -> None:
        self._session_id = session_id
        self._wire = wire
        self._offered = offered
        # The editor knows its files under the folders that it named, which may be symlinks.
        self._folders = {Path(os.path.realpath(folder)): Path(folder) for folder in folders}
        self._waiting: dict[Id | None, anyio.Event] = {}
        self._responses: dict[Id | None, Response] = {}
        self._is_open = True
        self._last_read: dict[Path, str] = {}

    def shares(self, path: Path) -> bool:
        """Editors refuse files outside their project. One that only writes could lose unsaved text."""
        is_inside = any(map(path.is_relative_to, self._folders))
        can_be_named = encodable(str(path)) == str(path)
        return bool(self._offered.read_text_file) and self._is_open and is_inside and can_be_named

    async def read(self, path: Path) -> str | None:
        self._last_read.pop(path, None)
        match await self._ask("fs/read_text_file", path):
            case Response(result={"content": str(text)}, error=None):
                self._last_read[path] = text
                for oldest in list(self._last_read)[:-_REMEMBERED_FILES]:
                    del self._last_read[oldest]
                return text
        return None

    async def write(self, path: Path, text: str) -> bool:
        if not self._offered.write_text_file:
            return False
        await anyio.lowlevel.checkpoint_if_cancelled()
        if error := (await self._ask("fs/write_text_file", path, content=text)).error:
            raise FileRefused(path, f"was not written by the editor: {error.text}")
        return True

    def disregard(self, path: Path) -> None:
        self._last_read.pop(path, None)

    def last_read(self, path: str) -> str | None:
        return None if "\0" in path else self._last_read.get(Path(os.path.realpath(path)))

    def offer(self, response: Response) -> None:
        """Takes the response if it answers one of this session's requests."""
        if answered := self._waiting.get(response.id):
            self._responses[response.id] = response
            answered.set()

    def close(self) -> None:
        """No more responses will come, so work that is left goes to the disk."""
        self._is_open = False
        for answered in self._waiting.values():
            answered.set()

    async def _ask(self, method: str, path: Path, **fields: str) -> Response:
        if not self._is_open:
            return _GONE
        real = next(folder for folder in self._folders if path.is_relative_to(folder))
        params = {"sessionId": self._session_id, "path": str(self._folders[real] / path.relative_to(real))}
        request_id = uuid.uuid4().hex
        answered = self._waiting[request_id] = anyio.Event()
        try:
            self._wire.send(jsonrpc.request(request_id, method, params | fields), whole=True)
            await answered.wait()
        except anyio.get_cancelled_exc_class():
            with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                await answered.wait()
            if not answered.is_set():
                raise
        finally:
            del self._waiting[request_id]
            response = self._responses.pop(request_id, _GONE)
        return response
