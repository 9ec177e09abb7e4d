"""Completes `/commands` at the start of a message, and `@paths` anywhere in it."""

import os
import re
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import anyio.to_thread
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from protocol.describe import one_line, printable
from protocol.events import SlashCommand
from tools.base import ToolError
from tools.search.ripgrep import Ripgrep

_COMMAND = re.compile(r"/(?P<name>[\w:.-]*)")
_ARGUMENT = re.compile(r"/(?P<name>[\w:.-]+) (?P<start>\w*)")
_CHOICES = re.compile(r"\w+(\|\w+)+")  # A hint such as on|off|status.
_MENTION = re.compile(r"(?<!\S)@(?P<path>\S*)\Z")

# Judgements that keep a key press quick in a very large project.
_MOST_FILES = 100_000
_MOST_OFFERED = 50
_LISTING_SECONDS = 10


class MessageCompleter(Completer):
    def __init__(self, project: Path, commands: Callable[[], Iterable[SlashCommand]]) -> None:
        self._project = project
        self._commands = commands
        self._files: list[str] = []
        self._listed_at: float | None = None

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        """Listing files may take a while, so it is done in a thread."""
        if _MENTION.search(document.current_line_before_cursor):
            found = await anyio.to_thread.run_sync(
                lambda: list(self.get_completions(document, complete_event)), abandon_on_cancel=True
            )
        else:
            found = list(self.get_completions(document, complete_event))
        for completion in found:
            yield completion

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if typed := _COMMAND.fullmatch(document.text_before_cursor):
            yield from self._complete_command(typed["name"])
        elif typed := _ARGUMENT.fullmatch(document.text_before_cursor):
            yield from self._complete_argument(typed["name"], typed["start"])
        elif typed := _MENTION.search(document.current_line_before_cursor):
            for path in self._paths_for(typed["path"]):
                quoted = f'"{path}"' if " " in path else path
                yield Completion(quoted, -len(typed["path"]), display=path)

    def _complete_command(self, start: str) -> Iterator[Completion]:
        for command in self._commands():
            if command.name.startswith(start.lower()):
                description = printable(one_line(command.description))
                yield Completion(f"/{command.name}", -len(start) - 1, display_meta=description)

    def _complete_argument(self, name: str, start: str) -> Iterator[Completion]:
        for command in self._commands():
            if command.name == name.lower() and _CHOICES.fullmatch(command.hint):
                for choice in command.hint.split("|"):
                    if choice.lower().startswith(start.lower()):
                        yield Completion(choice, -len(start))

    def _paths_for(self, typed: str) -> list[str]:
        """Return what a shell would offer, and then the project's files that hold the text anywhere."""
        paths = self._entries_starting(typed)
        if wanted := typed.lower():
            holding = [path for path in self._project_files() if wanted in path.lower()]
            # Those with the text in their own name come first, and then the shortest.
            holding.sort(key=lambda path: (wanted not in os.path.basename(path).lower(), len(path)))
            paths += holding
        return [path for path in dict.fromkeys(paths) if path.isprintable()][:_MOST_OFFERED]

    def _entries_starting(self, typed: str) -> list[str]:
        folder, start = os.path.split(typed)
        paths = []
        with suppress(OSError, ValueError), os.scandir(self._project / os.path.expanduser(folder)) as entries:
            for entry in entries:
                is_hidden = entry.name.startswith(".") and not start
                if entry.name.lower().startswith(start.lower()) and not is_hidden:
                    paths.append(os.path.join(folder, entry.name) + ("/" if entry.is_dir() else ""))
        return sorted(paths)

    def _project_files(self) -> list[str]:
        """Return the files that are not ignored. Without ripgrep there are none."""
        if self._listed_at is None or time.monotonic() - self._listed_at > _LISTING_SECONDS:
            with suppress(ToolError), Ripgrep(self._project) as ripgrep:
                names = islice(ripgrep.names(["--files"], ["."]), _MOST_FILES)
                self._files = [os.fsdecode(name).removeprefix("./") for name in names]
            self._listed_at = time.monotonic()
        return self._files
