"""Draws docs/toad.png from a real run: `python -m e2e.live.picture`. Needs the DejaVu fonts."""

import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from e2e.harness import Sandbox
from e2e.live.toad import Toad
from e2e.projects import shop
from e2e.scripted_model import ScriptedModel, call

PICTURE = Path(__file__).parents[2] / "docs" / "toad.png"
_WIDTH, _HEIGHT = 12, 24
_ANSWER = "`total_cents` divides the discount by 10 where it should divide by 100."


def main():
    script = [call("Bash", command="python -m pytest -v"), _ANSWER]
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(script) as model:
        box = Sandbox(Path(scratch))
        box.project = box.home / "shop"  # Toad shows it as ~/shop.
        shop(box)
        with Toad(box, "agent-server acp --allowedTools Bash", model.env(), rows=39, columns=104) as toad:
            toad.submit("Why do the tests fail?")
            toad.wait_for("eco saved about", "divide by 100")
            toad.press("/eco\rstatus\r")
            toad.wait_for("Saved an estimated")
            toad.watch(1)
            assert scratch not in toad.text
            draw(toad.screen).save(PICTURE, optimize=True)


def draw(screen):
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 20) for weight in ("", "-Bold")]
    image = Image.new("RGB", (screen.columns * _WIDTH, screen.lines * _HEIGHT))
    for row in range(screen.lines):
        for column in range(screen.columns):
            image.paste(_tile(screen.buffer[row][column], fonts), (column * _WIDTH, row * _HEIGHT))
    return image.quantize(128)


def _tile(cell, fonts):
    ink, paper = _colour(cell.fg, "white"), _colour(cell.bg, "black")
    ink, paper = (paper, ink) if cell.reverse else (ink, paper)
    tile = Image.new("RGB", (_WIDTH, _HEIGHT), paper)
    if cell.data < "\U00010000":  # The font has no emoji.
        ImageDraw.Draw(tile).text((0, 0), cell.data, ink, fonts[cell.bold])
    return tile


def _colour(value, default):
    return default if value == "default" else f"#{value}"


if __name__ == "__main__":
    main()
