"""Runs ripgrep from a worker thread, and reads its output a piece at a time."""

import os
import re
import selectors
import subprocess
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from anyio.from_thread import check_cancelled

from eco.text import readable
from tools.base import ToolError
from tools.process.spawn import find_program, running

# Judgements. The last keeps a command line within the system's limit, even if the paths are long.
TIMEOUT_SECONDS = 60
KEPT_ERROR_BYTES = 1000
PATHS_PER_RUN = 200
# ripgrep writes once for each file. Waking for every write would cost more than the search.
SMALL_CHUNK_BYTES = 4096
COUNT = re.compile(rb"([^\0]+)\0(\d+)\r?\n")  # ./a.py NUL 3
# A dangling link or a loop of links hides nothing.
BROKEN_LINK = re.compile(
    rb"(?m)^.*(?:File system loop|No such file or directory|levels of symbolic links).*\n"
)
NOT_INSTALLED = (
    "ripgrep (rg) is not installed. The user can install it with `apt install ripgrep` or "
    "`brew install ripgrep`. Meanwhile use grep or find in Bash."
)


class Ripgrep(ExitStack):
    """The runs of one tool call. Leaving the `with` block ends any that is still going."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        if not (program := find_program("rg")):
            raise ToolError(NOT_INSTALLED)
        self._program = program
        self._folder = folder
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        self.complaint = ""
        """What went wrong without stopping the search, such as a folder that cannot be read."""

    def names(self, options: Sequence[str], paths: Iterable[str | bytes]) -> Iterator[bytes]:
        """Yield the names that ripgrep prints, given options such as `--files` that make it list files."""
        unfinished = b""
        for chunk in self.chunks(options, paths):
            *names, unfinished = (unfinished + chunk).split(b"\0")
            yield from names

    def counts(self, options: Sequence[str], paths: Iterable[str | bytes]) -> dict[bytes, int]:
        """Return the number of matches in each file."""
        output = b"".join(self.chunks(["--count", "--with-filename", *options], paths))
        return {name: int(count) for name, count in COUNT.findall(output)}

    def chunks(self, options: Sequence[str], paths: Iterable[str | bytes]) -> Iterator[bytes]:
        """Yield the output for these paths as it comes. Raises ToolError for a bad pattern or option."""
        remaining = map(os.fsdecode, paths)
        while batch := list(islice(remaining, PATHS_PER_RUN)):
            yield from self.enter_context(closing(self._run([*options, "--", *batch])))
        if self.complaint:
            self._raise_if_options_are_bad(options)

    def _raise_if_options_are_bad(self, options: Sequence[str]) -> None:
        """Tell a bad pattern from an unreadable file, which exit alike: only the first fails on no input."""
        about_files, self.complaint = self.complaint, ""
        list(self._run([*options, "--", os.devnull]))
        if self.complaint:
            raise ToolError(self.complaint)
        self.complaint = about_files

    def _run(self, arguments: Sequence[str]) -> Generator[bytes, None, None]:
        """Run ripgrep once and yield its output. If it reports an error, that becomes `complaint`."""
        argv = [self._program, "--no-config", "--color=never", "--null", *arguments]
        with running(argv, cwd=self._folder) as process:
            errors = yield from self._drain(process)
            if process.wait() < 0:
                raise ToolError(f"ripgrep was killed by signal {-process.returncode}.")
        if process.returncode > 1:
            self.complaint = readable(errors).strip()

    def _drain(self, process: subprocess.Popen[bytes]) -> Generator[bytes, None, bytes]:
        """Yield stdout as it comes, and return the start of stderr. A timeout or an interrupt raises."""
        errors = b""
        with selectors.DefaultSelector() as selector:
            for pipe in filter(None, (process.stdout, process.stderr)):
                selector.register(pipe, selectors.EVENT_READ)
            while selector.get_map():
                check_cancelled()
                if time.monotonic() > self._deadline:
                    raise ToolError(f"The search took over {TIMEOUT_SECONDS} seconds. Give a narrower path.")
                for key, _ in selector.select(timeout=0.05):
                    if not (chunk := os.read(key.fd, 1 << 16)):
                        selector.unregister(key.fileobj)
                    elif key.fileobj is process.stdout:
                        yield chunk
                        if len(chunk) < SMALL_CHUNK_BYTES:
                            time.sleep(0.001)
                    else:
                        errors = BROKEN_LINK.sub(b"", errors + chunk)[:KEPT_ERROR_BYTES]
        return errors
