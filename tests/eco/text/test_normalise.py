import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.text.normalise import normalise


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("\x1b[1;31mred\x1b[0m \x1b]8;;file:///a\x07link\x1b]8;;\x07\n", ["red link"]),
        ("one\r\ntwo\r\n", ["one", "two"]),
        ("\r 10%\r 50%\r100%\r\n", ["100%"]),
        ("1/3\b\b\b\r2/3\b\b\b\r3/3\n", ["3/3"]),
        ("(Reading ... \r(Reading ... 5%\r(Reading ... 9 files.)\n", ["(Reading ... 9 files.)"]),
        ("  0  0 --:--:-- --:--:--\r100 8k --:--:-- --:--:--\n", ["100 8k --:--:-- --:--:--"]),
        ("connecting\r 50%\r100%\n", ["connecting", "100%"]),
        ("paid,1/2/2026\rdue,3/4/2026\r", ["paid,1/2/2026", "due,3/4/2026"]),
        (
            "1% loss=nan\r2% loss=nan\r3% disk error\r4% loss=1\n",
            ["1% loss=nan", "3% disk error", "4% loss=1"],
        ),
        ("@@ -1 +1 @@\n-a\r\n+a\n1%\r2%\n", ["@@ -1 +1 @@", "-a\r", "+a", "2%"]),
        ("1c1\n< a\r\n---\n> a\n", ["1c1", "< a\r", "---", "> a"]),
    ],
)
def test_lines(text, lines):
    assert normalise(text)[0] == lines


def red(text):
    return f"\x1b[31m{text}\x1b[m"


def green(text):
    return f"\x1b[32m{text}\x1b[m"


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (f"limit = {red(102)}{green(32)}", "limit = [-102-]{+32+}"),
        (f"do {red('not ')}retry\n{green('a new line')}", "do [-not -]retry\n{+a new line+}"),
        (f"{red('- eggs')}\n{red(1)}{green(2)}", "[-- eggs-]\n[-1-]{+2+}"),
        (f" same\n{red('-old')}\n{green('+')}{green('new')}", " same\n-old\n+new"),
        (f"{red('-old')}\n\t{red('modified: a')}", "-old\n\tmodified: a"),
    ],
)
def test_a_word_diff_keeps_its_colours_as_marks(body, shown):
    lines, _ = normalise(f"\x1b[36m@@ -1 +1 @@\x1b[m\n{body}\n", is_diff=True)
    assert "\n".join(lines[1:]) == shown


def test_words_that_only_colour_parts_are_not_joined():
    assert normalise(f"got {green(5)}{red(12)}, {red('F')}{green('.')}")[0] == ["got {+5+}[-12-], F."]


def test_megabytes_of_many_colours_are_stripped():
    line = "".join(f"\x1b[38;5;{colour}mx" for colour in range(20)) + red("a") + green("b") + "\n"
    assert normalise(line * 10_000)[0] == ["x" * 20 + "[-a-]{+b+}"] * 10_000


def test_a_files_own_escapes_can_stay():
    assert normalise('RED="\x1b[31m"', keep_escapes=True)[0] == ['RED="\x1b[31m"']


@given(st.text("ab1%/ \r\n", max_size=60))
def test_each_line_is_text_of_the_line_it_is_numbered_as(text):
    lines, numbers = normalise(text)
    source = text.split("\n")
    assert all(line in source[number - 1] for line, number in zip(lines, numbers, strict=True))
    assert set(numbers) == set(range(1, text.removesuffix("\n").count("\n") + 2))
