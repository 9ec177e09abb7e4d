import pytest

from eco.command.parse import parse_command
from eco.command.readback import files_named


@pytest.mark.parametrize("word", ["$ECO/7", '"$ECO/7"', '"$ECO"/7', "${ECO}/7", "out/7", "< $ECO/7"])
def test_names_of_a_saved_output(tmp_path, word):
    folder = tmp_path.resolve() / "out"
    assert files_named(parse_command(f"cat {word}"), folder, tmp_path) == [folder / "7"]


@pytest.mark.parametrize("word", ["'$ECO/7'", "\\$ECO/7", "'$ECO'/*", '"$E"CO/7', "$ECO/../7", "$ECOS/7"])
def test_look_alikes(tmp_path, word):
    folder = tmp_path.resolve() / "out"
    assert all(file.parent != folder for file in files_named(parse_command(f"cat {word}"), folder, tmp_path))
