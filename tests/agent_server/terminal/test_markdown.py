import re

import pytest
import wcwidth
from hypothesis import given
from hypothesis import strategies as st

from agent_server.frontends.terminal.markdown import MarkdownStream
from agent_server.frontends.terminal.style import without_colour
from protocol.describe import printable

PIECES = [
    "`",
    "```",
    "```python\n",
    "**",
    "*",
    "# ",
    "- ",
    "|",
    "|-|-|\n",
    "|a|b|\n",
    "\n",
    "\r\n",
    " ",
    "\t",
]
REPLIES = st.lists(st.sampled_from([*PIECES, "word", "漢字", "x_y", "<T>", "\x1b[31m", "\x07"])).map("".join)
TABLE = "| File | Why |\n|:--|--|\n| `a.py` | 漢字 a \\| b |\n| b | c |"


def painted(*pieces, width=40):
    stream = MarkdownStream(colour=True)
    return [row for piece in pieces for row in stream.feed(piece, width)] + stream.close(width)


def shown(text, width=40):
    return [without_colour(row) for row in painted(text, width=width)]


@pytest.mark.parametrize(
    "line",
    [
        "List<T> in __init__.py",
        "src/**/*.py and *.js or *.ts",
        "2*3*4 and a ** b ** c",
        "f(*args, **kwargs)",
        "[the docs](https://example.com/a_b_c)",
        r"C:\new\*.txt &amp; <br>",
        "#include <stdio.h>",
    ],
)
def test_what_only_looks_like_markup_stays(line):
    assert shown(line) == [line]


def test_marks_become_styles():
    assert painted("## Cause\n- `a` is **very `b`** *odd*") == [
        "\x1b[1mCause\x1b[0m",
        "• \x1b[36ma\x1b[0m is \x1b[1mvery \x1b[0m\x1b[1;36mb\x1b[0m \x1b[3modd\x1b[0m",
    ]


def test_an_item_wraps_under_its_own_text_and_a_path_stays_whole():
    assert shown("  1. one two three src/some-long/path.py", 14) == [
        "  1. one two",
        "     three",
        "     src/some-long/path.py",
    ]


def test_code_is_coloured_and_otherwise_exact():
    code = ["", "def f():", '\t"""a', "", '\t**b** | c"""', "# " + "long " * 20, "```", ""]
    lines = ["````python", *code, "````"]
    assert shown("\n".join(lines)) == lines
    assert painted("\n".join(lines))[2].startswith("\x1b[35mdef")


@pytest.mark.parametrize("language", ["", "nonsense", "raw", "console", "diff", "json"])
def test_no_language_changes_the_code(language):
    lines = [f"```{language}", "$ a", "Token.Text\t'b'", "+{", "```"]
    assert shown("\n".join(lines)) == lines


def test_a_table_is_aligned_by_the_width_of_its_characters():
    assert shown(TABLE) == ["File  Why", "────  ──────────", "a.py  漢字 a | b", "b     c"]


def test_a_table_that_is_too_wide_becomes_records():
    assert shown(TABLE, 15) == ["• File: a.py", "  Why: 漢字 a |", "  b", "• File: b", "  Why: c"]


def test_what_is_held_can_be_seen_meanwhile():
    stream = MarkdownStream(colour=True)
    stream.feed("```\none\ntwo\nthr", 40)
    assert stream.preview(40, 2) == ["two", "thr"]


@given(REPLIES, st.integers(0, 200))
def test_it_does_not_matter_where_the_stream_is_cut(text, at):
    assert painted(text[:at], text[at:]) == painted(text)


@given(REPLIES, st.integers(1, 60))
def test_no_word_is_lost_and_no_control_character_passes(text, width):
    result = "\n".join(shown(text, width))
    assert printable(result) == result
    for word in ("word", "漢字", "x_y", "<T>", "[31m"):
        assert result.count(word) >= text.count(word)


@given(st.lists(st.sampled_from(["word", "漢字", "`code`", "**bold**"]), min_size=1), st.integers(8, 60))
def test_prose_fits_the_width(words, width):
    rows = shown("- " + " ".join(words), width)
    assert max(map(wcwidth.width, rows)) <= width
    assert " ".join(rows).split() == ["•", *(re.sub("[`*]", "", word) for word in words)]
