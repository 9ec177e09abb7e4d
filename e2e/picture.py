"""Draws docs/terminal.png from a real run: `python -m e2e.picture`. Needs the DejaVu fonts.

The server, the commands and the terminal are real. The model is scripted.
"""

import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from e2e.harness import Sandbox
from e2e.projects import shop
from e2e.screen import start_conversation
from e2e.scripted_model import ScriptedModel, call, reply, say

PICTURE = Path(__file__).parents[1] / "docs" / "terminal.png"
SCRIPT = [
    call("Bash", command="python -m pytest -v"),
    call("Read", file_path="prices.py"),
    reply(
        say("`total_cents` divides the discount by 10, so 5% takes off **half** of the price."),
        call("Edit", file_path="prices.py", old_string="// 10", new_string="// 100"),
    ),
    call("Bash", command="python -m pytest -v"),
    "Fixed in `prices.py`. All 131 tests pass.",
]

_CELL_WIDTH, _CELL_HEIGHT, _MARGIN = 12, 26, 20
_PAPER, _FAINT = "#16181d", "#8b919d"
_INKS = {  # By pyte's names.
    "default": "#dcdfe4",
    "red": "#f07f87",
    "green": "#98c379",
    "brown": "#e5c07b",
    "blue": "#61afef",
    "magenta": "#c678dd",
    "cyan": "#56c2cf",
}


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(SCRIPT) as model:
        box = Sandbox(Path(scratch))
        box.project = box.home / "shop"  # It is shown as ~/shop.
        shop(box)
        options = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash(python -m pytest:*)")
        with start_conversation(box, *options, env=model.env(), rows=40, columns=96) as screen:
            screen.type("Why do the tests fail? Fix it.\r")
            screen.wait_for("tests pass.")
            screen.type("Now commit it")
            screen.watch(1)
            assert scratch not in screen.text
            assert "✗" not in screen.text.partition("● Edit")[2]
            draw(screen.emulator, rows=screen.text.count("\n") + 1).save(PICTURE, optimize=True)


def draw(emulator, rows):
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 20) for weight in ("", "-Bold")]
    size = (emulator.columns * _CELL_WIDTH + 2 * _MARGIN, rows * _CELL_HEIGHT + 2 * _MARGIN)
    image = Image.new("RGB", size, _PAPER)
    pen = ImageDraw.Draw(image)
    for row in range(rows):
        for column in range(emulator.columns):
            cell = emulator.buffer[row][column]
            ink = _FAINT if cell.blink else _INKS[cell.fg]
            pen.text(_corner_of(column, row), cell.data, ink, fonts[cell.bold])
    left, top = _corner_of(emulator.cursor.x, emulator.cursor.y)
    pen.rectangle((left, top, left + _CELL_WIDTH - 2, top + _CELL_HEIGHT - 3), _INKS["default"])
    return image.quantize(128)


def _corner_of(column, row):
    return _MARGIN + column * _CELL_WIDTH, _MARGIN + row * _CELL_HEIGHT


if __name__ == "__main__":
    main()
