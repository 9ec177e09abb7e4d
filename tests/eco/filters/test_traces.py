"""The samples here are hand-written in each runtime's layout; the fixtures hold captured ones."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bench.cases import show
from eco.budget import Budget, Level
from eco.filters.traces import fold_traces
from eco.marks import written
from eco.text.scanning import MAX_SCANNED_CHARACTERS

every_level = pytest.mark.parametrize("level", Level)


def folded(text, level=Level.LITE):
    folded = fold_traces(text.split("\n"), Budget(level))
    return replace(folded, lines=list(map(written, folded.lines)))


def python_frame(path, line, name="run"):
    return f'  File "{path}", line {line}, in {name}\n    step_{line}()\n'


def test_a_bare_run_of_frames_keeps_the_projects_own():
    rendering = folded(
        "\tat org.junit.Assert.fail(Assert.java:89)\n"
        "\tat shop.CartTest.adds(CartTest.java:18)\n"
        "\tat java.base/java.lang.reflect.Method.invoke(Method.java:569)"
    )
    assert rendering.lines == [
        " [+1 library frame]",
        " at shop.CartTest.adds(CartTest.java:18)",
        " [+1 library frame]",
    ]
    assert rendering.omitted


def test_library_frames_between_the_caller_and_the_raiser_are_counted():
    library = "".join(python_frame("/venv/lib/python3.12/site-packages/orm/db.py", n) for n in range(1, 6))
    assert folded(python_frame("app.py", 9) + library + "KeyError: 1").lines == [
        " app.py:9 in run: step_9()",
        " [+4 library frames]",
        " /venv/lib/python3.12/site-packages/orm/db.py:5 in run: step_5()",
        "KeyError: 1",
    ]


@pytest.mark.parametrize(("exit_code", "steps", "kept"), [(1, 900, True), (0, 900, False), (1, 0, False)])
def test_a_failures_first_stack_is_whole_where_that_costs_little(exit_code, steps, kept):
    frames = "".join(f"    at step{n} (/app/node_modules/orm/db.js:{n}:1)\n" for n in range(1, 9))
    text = "migrating a table\n" * steps + f"Error: no table\n{frames}    at main (/app/a.js:1:2)\n"
    assert ("step4" in show("node a.js", text, "", exit_code).content) == kept


def test_a_stack_that_comes_again_much_later_is_not_repeated():
    trace = "".join(python_frame("app.py", n) for n in range(5)) + "OSError\n"
    lines = folded(trace + "retrying\n" * 50 + trace).lines
    assert lines[-4:-1] == [" app.py:4 in run", " [+4 repeated frames]", "OSError"]


def test_files_that_share_a_name_keep_their_paths():
    paths = ["a/models.py", "b/models.py", "a/models.py"]
    lines = folded("".join(python_frame(path, n) for n, path in enumerate(paths))).lines
    assert [line.split(":")[0].strip() for line in lines[:3]] == paths


@every_level
def test_a_deep_stack_keeps_both_ends_and_counts_the_rest(level):
    lines = folded("".join(python_frame("app.py", n) for n in range(100)) + "OSError", level).lines
    assert lines[0] == " app.py:0 in run: step_0()"
    assert lines[-2:] == [" app.py:99 in run: step_99()", "OSError"]
    assert f" [+{100 - (len(lines) - 2)} more frames]" in lines


@pytest.mark.parametrize(
    "name", ["greet(std::string const&)", "Shape::clone() const", "run_sanitizer", "pool_free"]
)
def test_a_native_function_is_not_taken_for_a_librarys_by_part_of_its_name(name):
    text = f"    #0 0x1 in top src/a.cc:1\n    #1 0x2 in main src/a.cc:2\n    #2 0x3 in {name} src/b.cc:3"
    assert folded(text).lines[-1] == f" {name} src/b.cc:3"


@pytest.mark.parametrize(
    "text",
    [
        "  at 12:30:45\n  at noon (see below)",
        "Stack backtrace:\nCaused by:\n    0: cannot open config\n    1: No such file",
        'File "a.txt", line 3 is too long',
        "main.go:12: fetched\n  #0 of 3 done",
    ],
)
def test_prose_is_left_alone(text):
    assert "\n".join(folded(text).lines) == text


def test_many_different_traces_are_cut():
    text = "".join(f"Error: job {n}\n    at run{n} (/app/job.js:{n}:1)\n" for n in range(2000))
    assert show("node jobs.js", text, "", 1).saving > 0.5


def test_output_past_the_limit_is_not_scanned():
    lines = ["    at run (/app/job.js:1:1)"] * (MAX_SCANNED_CHARACTERS // 20)
    assert fold_traces(lines, Budget()).lines == lines


FRAMES = ["    at run (/app/a.js:1:2)", "    at x (/app/node_modules/x/i.js:3:4)", "\tat a.B.c(B.java:1)"]


@given(st.lists(st.sampled_from([*FRAMES, python_frame("a.py", 1).rstrip(), "", None]), max_size=60))
def test_text_between_frames_survives_in_order(pieces):
    pieces = [f"message {at}" if piece is None else piece for at, piece in enumerate(pieces)]
    messages = [line for line in folded("\n".join(pieces)).lines if line.startswith("message")]
    assert messages == [piece for piece in pieces if piece.startswith("message")]


PYTHON_PATHS = ["app.py", "/venv/lib/python3.12/site-packages/orm/db.py", "<frozen runpy>", "<frozen os>"]


@every_level
@given(paths=st.lists(st.sampled_from(PYTHON_PATHS), min_size=1, max_size=60))
def test_every_frame_is_shown_or_counted_and_the_one_that_raised_is_shown(level, paths):
    lines = folded("".join(python_frame(path, n) for n, path in enumerate(paths)) + "OSError", level).lines
    marks = [re.fullmatch(r" \[\+(\d+) \w+ frames?\]", line) for line in lines[:-1]]
    assert sum(int(mark[1]) if mark else 1 for mark in marks) == len(paths)
    if paths[-1] != "<frozen runpy>":
        assert lines[-2].endswith(f"step_{len(paths) - 1}()")


@pytest.mark.parametrize(
    ("title", "status"),
    [
        ("Orders", ""),
        ("Errors and Exceptions", ""),
        ("500 ways to fold a napkin", ""),
        ("KeyError", "200 OK"),
    ],
)
def test_a_page_that_reports_no_error_keeps_its_markup(title, status):
    style = "".join(f"  .column-{n} {{ width: {n}em; }}\n" for n in range(40))
    page = f"<html>\n<head><title>{title}</title>\n<style>\n{style}</style></head>\n</html>\n"
    shown = show("curl -si localhost", f"HTTP/1.1 {status}\n\n{page}" if status else page)
    assert shown.content == shown.baseline


def test_an_error_page_of_unclosed_tags_is_read_without_a_timeout():
    page = "<html><title>KeyError: 'id'</title>\n" + "<h1>row <pre>" * 30_000 + "\n</html>404"
    content = show("curl -s -w %{http_code} localhost", page).content
    assert "KeyError: 'id'" in content
    assert "\n404\n" in content
