"""Toad on a pseudo-terminal, with an emulator that keeps its screen."""

import json
import time
from contextlib import suppress

import pexpect
import pyte

from e2e.harness import PATIENCE_SECONDS
from e2e.live import CLIENTS

# The update check has no setting.
_LAUNCHER = """
from toad.app import ToadApp
from toad.cli import main
ToadApp.run_version_check = lambda app: None
main()
"""
_SETTINGS = {
    "statistics": {"allow_collect": False},
    "notifications": {"system": "never", "enable_sounds": False},
    "sidebar": {"hide": True},
    "ui": {"column": False, "sessions-bar": "never"},
}


class Toad:
    def __init__(self, box, command, env, rows=50, columns=110):
        settings = box.home / ".config/toad/toad.json"
        settings.parent.mkdir(parents=True, exist_ok=True)
        settings.write_text(json.dumps(_SETTINGS))
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self._child = pexpect.spawn(
            str(CLIENTS / "python"),
            ["-P", "-c", _LAUNCHER, "acp", command, str(box.project)],
            cwd=box.project,
            env=box.env | env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
            dimensions=(rows, columns),
        )

    def __enter__(self):
        self.wait_for("Ask")  # The mode shows once the session is open.
        return self

    def __exit__(self, *_):
        self._child.close(force=True)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(pexpect.TIMEOUT):
                self._stream.feed(self._child.read_nonblocking(1 << 16, 0.05))

    def wait_for(self, *texts):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not all(text in self.text for text in texts):
            assert time.monotonic() < deadline, f"{texts} never showed on:\n{self.text}"
            self.watch(0.1)

    def press(self, keys):
        """One at a time, as a key may move the focus for the next."""
        for key in keys:
            self._child.send(key)
            self.watch(0.05)

    def submit(self, prompt):
        self.press(prompt)
        self.wait_for(prompt)
        self.press("\r")
