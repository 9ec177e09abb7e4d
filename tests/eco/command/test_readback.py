import pytest

from eco.command.parse import parse_command
from eco.command.readback import files_named, plain_read_operands


def operands(text):
    found = plain_read_operands(parse_command(text).parts[0])
    return found and [word.text for word in found]


@pytest.mark.parametrize(
    "reader",
    [
        *("cat", "cat -n", "head -20", "head -n 20", "tail -n +61", "tail -c100", "nl -ba", "wc -l"),
        *("sed -n '10,20p;$p'", "sed -n -e 1p -e 5p", "grep -n -A 3 'a b'", "grep -e -x -e b", "rg -iC2 a"),
    ],
)
def test_plain_reads(reader):
    assert operands(f"{reader} f") == ["f"]


def test_a_pattern_is_not_mistaken_for_a_file_or_the_reverse():
    assert operands("grep -e -n secret f") == ["secret", "f"]
    assert operands("grep secret -e a f") == ["secret", "f"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "sed -i 1p f",
            "sed -n 'w g' f",
            "sed -n 1e f",
            "sed -n -e 1p -e 'w g' f",
            "tail -f f",
            "head -n $n f",
        ),
        *("grep -f g f", "grep -r a f", "grep $a f", "rg --pre x a f", "rg -E none f", "rg -z a f", "grep"),
        *("A=1 cat f", "./cat f", "sudo cat f", "rm f"),
    ],
)
def test_what_does_more_than_read(text):
    assert operands(text) is None


@pytest.mark.parametrize("word", ["$ECO/7", '"$ECO/7"', '"$ECO"/7', "${ECO}/7", "out/7", "< $ECO/7"])
def test_names_of_a_saved_output(tmp_path, word):
    folder = tmp_path.resolve() / "out"
    assert files_named(parse_command(f"cat {word}"), folder, tmp_path) == [folder / "7"]


@pytest.mark.parametrize("word", ["'$ECO/7'", "\\$ECO/7", "'$ECO'/*", '"$E"CO/7', "$ECO/../7", "$ECOS/7"])
def test_look_alikes(tmp_path, word):
    folder = tmp_path.resolve() / "out"
    assert all(file.parent != folder for file in files_named(parse_command(f"cat {word}"), folder, tmp_path))
