"""A program on a pseudo-terminal, with an emulator that keeps its screen and what has scrolled off it."""

import time

import pexpect
import pyte

from e2e.harness import PATIENCE_SECONDS, PROGRAM

UP, ALT_ENTER, SHIFT_TAB = "\x1b[A", "\x1b\r", "\x1b[Z"
CTRL_C, CTRL_D, CTRL_O, CTRL_R, CTRL_U, CTRL_Y = "\x03", "\x04", "\x0f", "\x12", "\x15", "\x19"


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


class _Emulator(pyte.Screen):
    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrolled_off = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrolled_off.append("".join(self.buffer[0][x].data for x in range(self.columns)))
        super().index()

    def select_graphic_rendition(self, *codes, **options):
        """pyte has no faint text, so that is kept as blinking, which nothing here uses."""
        is_extended_colour = 38 in codes or 48 in codes
        codes = [5 if code == 2 and not is_extended_colour else code for code in codes]
        super().select_graphic_rendition(*codes)


class Screen:
    def __init__(self, command, cwd, env, rows=30, columns=100):
        self.emulator = _Emulator(columns, rows)
        self.raw = b""
        """All that the program has written."""
        self._stream = pyte.ByteStream(self.emulator)
        program, *arguments = command
        self.child = pexpect.spawn(program, arguments, cwd=cwd, env=env, dimensions=(rows, columns))
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    @property
    def text(self):
        lines = [*self.emulator.scrolled_off, *self.emulator.display]
        return "\n".join(line.rstrip() for line in lines).rstrip()

    def watch(self, seconds):
        """Take in output for that long. Returns False once the program has closed the terminal."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                data = self.child.read_nonblocking(1 << 16, left)
            except pexpect.TIMEOUT:
                break
            except pexpect.EOF:
                return False
            self.raw += data
            self._stream.feed(data)
        return True

    def wait_until(self, condition):
        deadline, is_open = time.monotonic() + PATIENCE_SECONDS, True
        while not condition():
            assert is_open, f"the program ended on:\n{self.text}"
            assert time.monotonic() < deadline, f"it never came about on:\n{self.text}"
            is_open = self.watch(0.05)

    def wait_for(self, *texts):
        self.wait_until(lambda: all(text in self.text for text in texts))

    def type(self, keys):
        self.child.send(keys)

    def resize(self, rows, columns):
        self.emulator.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def exit_code(self):
        self.wait_until(lambda: not self.watch(0.05))
        return self.child.wait()


def start_conversation(box, *arguments, env=None, **size):
    """Start `agent-server` with no command, and wait for its status line."""
    env = box.env | {"TERM": "xterm-256color"} | (env or {})
    screen = Screen([PROGRAM, *arguments], box.project, env, **size)
    screen.wait_for(" mode")
    return screen
