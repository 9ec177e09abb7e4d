import re
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.context.memory import RECENT_CALLS, Memory
from eco.context.receipt import Action, Receipt
from tests.eco.support import Talk, source, source_lines
from tools.bash.result import Printed, finished
from tools.recall import with_eco
from tools.result import ToolResult

FILE = source(1, 60)
NAMES = ["cart", "order", "invoice", "refund", "coupon", "ledger", "parcel", "tariff"]


@pytest.fixture
def talk(tmp_path):
    talk = Talk(tmp_path)
    yield talk
    assert talk.faults == []


def test_a_repeat_is_one_line_that_names_the_call_and_the_saved_text(talk):
    talk.bash("cat a.py", FILE)
    talk.bash("true", "")
    pattern = r"\[eco: identical to [\da-f]{6} at bash#1 `cat a.py`\] \[full output: \$ECO/3\]"
    assert re.fullmatch(pattern, talk.bash("cat a.py", FILE))
    assert talk.saved == {3: FILE.encode()}


def test_asking_again_straight_after_a_reference_gives_the_text(talk):
    shown = [talk.bash("cat a.py", FILE) for _ in range(4)]
    assert [text == FILE.rstrip() for text in shown] == [True, False, True, False]


def test_after_many_calls_a_file_is_still_known_but_not_as_a_repeat(talk):
    talk.bash("cat a.py", FILE)
    for number in range(RECENT_CALLS):
        talk.bash(f"echo {number}", str(number))
    assert "lines as in bash#1 `cat a.py`]" in talk.bash("cat a.py", FILE)


def test_asking_again_for_each_call_of_a_reply_gives_each_text(talk):
    files = {"cat a.py": FILE, "cat b.py": source(101, 160)}
    for expected in (None, "identical", None):
        talk.memory.begin_turn([("Bash", {"command": command}) for command in files])
        for command, text in files.items():
            talk.bash(command, text)
            assert talk.filter == expected


def test_only_the_last_result_of_a_call_can_be_repeated(talk):
    filters = []
    for state in ("ready", "stopped", "ready", "ready"):
        talk.bash("./status", "".join(f"{state} {line}\n" for line in source_lines(1, 9)))
        filters.append(talk.filter)
    assert filters == [None, None, None, "identical"]


def test_a_repeated_failure_shows_its_errors_again(talk):
    output = f"{FILE}E   assert 1 == 2\nKeyError: 'name'\n"
    talk.bash("./check", output, 1)
    mark, *rest = talk.bash("./check", output, 1).split("\n")
    assert mark.startswith("[eco: identical to")
    assert rest[:2] == ["E   assert 1 == 2", "KeyError: 'name'"]


def test_a_mark_follows_a_line_that_the_earlier_text_has_once(talk):
    opening = "@pytest.mark.slow\n@pytest.mark.network\n@pytest.mark.flaky\n"
    first, second = opening + source(1, 30), opening + source(101, 130)
    talk.bash("cat a.py", first + second)
    assert talk.bash("tail -n 33 a.py", second).startswith(opening + source(101, 101))
    assert talk.filter == "already-shown"


@pytest.mark.parametrize("command", ["cat b.py", "cat data.py", "./generate"])
def test_another_file_or_command_is_never_pointed_at(talk, command):
    talk.bash("cat a.py", FILE)
    assert talk.bash(command, FILE) == FILE.rstrip()


def test_a_short_passage_is_shown_again(talk):
    talk.bash("cat a.py", FILE)
    assert talk.bash("sed -n 11,20p a.py", source(11, 20)) == source(11, 20).rstrip()


def test_a_result_has_few_marks_and_all_point_at_one_text(talk):
    talk.bash("head -200 a.py", source(1, 200))
    talk.bash("tail -200 a.py", source(201, 400))
    shown = talk.bash("cat a.py", re.sub(r"([02468]0) = ", r"\1 += ", source(1, 400)))
    targets = re.findall(r"lines as in (.*)", shown)
    assert 1 <= len(targets) <= 3
    assert len(set(targets)) == 1


def test_no_mark_stands_inside_a_signature(talk):
    parameters = "".join(f"    parameter_{number}: int,\n" for number in range(6))
    text = f"def opening(\n{parameters}):\n{FILE}def closing(\n    first: int,\n    last: int\n):\n"
    talk.bash("cat a.py", text)
    above, _, below = talk.bash("cat a.py", text + "    pass\n").partition("[eco: ")
    assert f"{parameters}):" in above
    assert "def closing(\n    first: int," in below


def test_a_file_that_was_changed_back_shows_the_line_that_tells_its_versions_apart(talk):
    for text in (FILE, FILE.replace("value_30 ", "renamed ")):
        talk.bash("cat a.py", text)
    talk.bash("git restore a.py", "")
    assert source(30, 30) in talk.bash("cat a.py", FILE)


def test_a_cut_is_never_part_of_a_reference(talk):
    talk.bash("cat big.py", source(1, 3000))
    assert "middle omitted" in talk.bash("cat big.py", source(1, 3000).replace("value_1500", "other_1500"))


def test_outputs_under_five_lines_are_left_alone(talk):
    short = "".join(f"{' '.join(source_lines(n, n + 3))}\n" for n in range(4))
    assert talk.bash("cat a.py", short) == talk.bash("cat a.py", short)


@pytest.mark.parametrize("count", [60, 2000], ids=["shown whole", "saved"])
def test_equal_digests_prove_nothing(talk, monkeypatch, count):
    monkeypatch.setattr("tools.bash.result.digest_of", lambda chunks: "c0ffee")
    talk.bash("cat a.py", source(1, count))
    assert "identical" not in talk.bash(
        "cat a.py", source(1, count).replace(f"value_{count // 2} ", "other ")
    )


@pytest.mark.parametrize(("first", "second"), [(1, 0), (0, 1)])
def test_a_change_of_exit_code_is_never_hidden(talk, first, second):
    talk.bash("./check", FILE, first)
    assert talk.bash("./check", FILE, second) == FILE.rstrip() + "\nExit code 1" * second


def test_a_read_of_what_was_shown_in_part_gives_the_rest(talk):
    assert "value_200 " not in talk.bash("./generate", source(1, 450))
    assert "value_200 " in talk.bash("cat generated.py", source(1, 450))


def test_an_edit_shows_with_its_block_between_two_marks(talk):
    block = ["", "def total(rows):", *source_lines(101, 104), "    return cents", ""]
    text = "\n".join([*source_lines(1, 30), *block, *source_lines(31, 60)])
    talk.bash("cat a.py", text)
    assert talk.bash("cat a.py", text.replace("return cents", "return 0")).split("\n") == [
        *source_lines(1, 2),
        "[eco: 29 lines as in bash#1 `cat a.py`]",
        "def total(rows):",
        *source_lines(101, 104),
        "    return 0",
        "",
        *source_lines(31, 32),
        "[eco: 26 lines as in bash#1 `cat a.py`]",
        *source_lines(59, 60),
        "[full output: $ECO/2]",
    ]


@pytest.mark.parametrize(
    ("command", "gutter"),
    [("nl -ba a.py", "{:6}\t"), ("grep -n '' a.py", "{}:"), ("grep -Hn '' a.py", "a.py:{}:")],
)
def test_line_numbers_that_were_asked_for_are_given(talk, command, gutter):
    talk.bash("cat a.py", FILE)
    for last in (60, 61):
        text = "\n".join(gutter.format(number) + line for number, line in enumerate(source_lines(1, last), 1))
        assert talk.bash(command, text).split() == text.split()


def test_an_error_and_its_trace_stay_however_often_they_were_shown(talk):
    trace = "".join(f"  in step_{number} of the job\n" for number in range(20)) + "KeyError: 'name'"
    steps = "".join(f"{line.strip()}\n" for line in source_lines(1, 40))
    talk.bash("./job | cat", f"{steps}{trace}\nattempt one\n")
    shown = talk.bash("./job", f"{steps}{trace}\nattempt two\n")
    assert talk.filter == "already-shown"
    assert trace in shown


def test_error_words_in_a_source_file_are_no_errors(talk):
    text = FILE.replace("value_30 = ", "raise ValueError or ")
    talk.bash("cat a.py", text)
    assert "ValueError" not in talk.bash("head -70 a.py", text)


WARNING = (
    "/opt/lib/arrays.py:147: DeprecationWarning: `np.float` is a deprecated alias for the builtin `float`. "
    "To silence this warning, use `float` by itself. Doing this will not modify any behavior and is safe.\n"
    "If you specifically wanted the numpy scalar type, use `np.float64` here, as the release notes explain.\n"
    "  return np.issubdtype(dtype, np.float) and not np.issubdtype(dtype, np.complexfloating)\n"
)


def test_a_warning_that_every_run_prints_is_given_once(talk):
    assert WARNING in talk.bash("./check unit", f"{WARNING}3 passed, 1 warning")
    for suite in ("api", "unit", "api", "cli"):
        mark, total, _ = talk.bash(f"./check {suite}", f"{WARNING}{talk.memory.used_tokens} passed").split(
            "\n"
        )
        assert re.match(r'\[eco: 3 lines of warnings as in bash#1 `./check unit`, from "DeprecationW', mark)
        assert total.endswith(" passed")


def test_running_the_command_again_at_once_gives_the_text_though_its_timing_differs(talk):
    shown = [talk.bash("./check", f"{WARNING}done in {seconds} s") for seconds in range(3)]
    assert [WARNING in text for text in shown] == [True, False, True]


def test_a_warning_of_several_paragraphs_ends_where_something_new_begins(talk):
    warning = f"{WARNING}\nMore info: https://example.org/faq\n\n"
    talk.bash("./check unit", f"{warning}We have sent all the reports to your inbox\n")
    news = "We could only send some of the reports this time"
    mark, *rest = talk.bash("./check api", f"{warning}{news}\n").split("\n")
    assert mark.startswith("[eco: 5 lines of warnings")
    assert rest[:2] == ["", news]


def test_what_a_compiler_finds_stays_however_often_it_was_shown(talk):
    findings = "".join(
        f"src/{name}.c:{len(name)}:5: warning: '{name}' is used uninitialized here\n" for name in NAMES
    )
    first = talk.bash("gcc -c src/*.c", findings)
    assert talk.bash("gcc -O2 -c src/*.c", findings) == first


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [
        ("./other", WARNING, WARNING),
        ("./check api", WARNING, WARNING.replace("float64", "float32")),
        ("./check api", f"E   {WARNING}", f"E   {WARNING}"),
        ("./check api | grep -A2 Warning", WARNING, WARNING),
    ],
    ids=["another program", "another text", "it failed a test", "it was searched for"],
)
def test_a_warning_that_is_news_stays(talk, command, first, second):
    talk.bash("./check unit", f"{first}done")
    assert second in talk.bash(command, f"{second}finished")


def test_a_second_diff_keeps_every_header(talk):
    def diff_of(name, first):
        added = "".join(f"+{line}\n" for line in source_lines(first, first + 29))
        return f"diff --git a/{name} b/{name}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,30 @@\n{added}"

    talk.bash("git diff", diff_of("a.py", 1) + diff_of("b.py", 101))
    shown = talk.bash("git diff", diff_of("a.py", 1) + diff_of("b.py", 101) + diff_of("c.py", 201))
    assert shown.count("[eco: ") == 2
    for name in ("a.py", "b.py", "c.py"):
        assert f"diff --git a/{name} b/{name}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,30 @@\n+" in shown


def test_a_file_that_the_model_wrote_is_known_until_that_call_is_forgotten(talk):
    (label,) = talk.memory.begin_turn([("Write", {"file_path": "/app/a.py", "content": FILE})])
    assert "lines as in your Write of `/app/a.py`]" in talk.bash("cat a.py", FILE)
    talk.bash("true", "")
    talk.memory.forget(label)
    assert talk.bash("cat a.py", FILE) == FILE.rstrip()


def test_a_read_after_a_masked_one_gives_the_text_though_another_view_is_left(talk):
    talk.bash("head -30 a.py", source(1, 30))
    talk.bash("tail -30 a.py", source(31, 60))
    talk.memory.forget("bash#1")
    assert talk.bash("cat a.py", FILE) == FILE.rstrip()


def test_a_read_after_a_refused_edit_gives_the_text(talk):
    read(talk, "/a.py", FILE)
    refused = Receipt("Edit", "/a.py", failed=True)
    talk.memory.remember(refused, "old_string was not found. Read the file again.")
    assert read(talk, "/a.py", FILE) == FILE


def test_nothing_refers_to_what_was_forgotten(talk):
    talk.bash("cat a.py", FILE)
    talk.bash("head -50 a.py", source(1, 50))
    talk.memory.forget("bash#1")
    assert talk.bash("head -50 a.py", source(1, 50)) == source(1, 50).rstrip()
    talk.memory.clear()
    assert talk.bash("head -50 a.py", source(1, 50)) == source(1, 50).rstrip()


@pytest.mark.parametrize(
    ("off", "expected"),
    [
        (["redundancy_cache_enabled"], "already-shown"),
        (["context_cache_enabled"], "identical"),
        (["redundancy_cache_enabled", "context_cache_enabled"], None),
    ],
)
def test_each_part_has_its_switch(tmp_path, off, expected):
    talk = Talk(tmp_path, **dict.fromkeys(off, False))
    talk.bash("cat a.py", FILE)
    talk.bash("cat a.py", FILE)
    assert talk.filter == expected


def test_another_programs_conversation_gets_only_exact_repeats_of_commands(tmp_path):
    talk, filters = Talk(tmp_path, memory=Memory(owned=False)), []
    for command in ("cat a.py", "cat a.py", "./report", "./report", "./report", "./other"):
        talk.bash(command, FILE)
        filters.append(talk.filter)
    assert filters == [None, None, None, "identical", None, None]


def read(talk, path, text, *, is_partial=False):
    """What the model is given for a Read."""
    receipt = Receipt("Read", path, action=Action.READ)
    result = with_eco(ToolResult(text, is_partial=is_partial), receipt, talk.context)
    talk.memory.remember(result.receipt, result.text)
    return result.text


def test_a_page_of_a_file_is_never_called_identical_and_keeps_its_header(talk):
    header = "[lines 1-60 of 900; go on with offset=61]"
    for _ in range(2):
        shown = read(talk, "/a.py", f"{header}\n{FILE}", is_partial=True)
    assert "lines as in" in shown
    assert shown.startswith(header)


def test_output_whose_middle_was_dropped_is_never_called_identical(talk):
    for _ in range(2):
        result = finished("./dump", 0, Printed(FILE.encode(), dropped=10), talk.context)
        talk.memory.remember(result.receipt, result.body)
    assert result.eco.filter == "already-shown"


def test_asking_again_in_another_way_gives_the_text(talk):
    talk.bash("cat src/a.py", FILE)
    assert "lines as in" in read(talk, "/project/src/a.py", f"[lines 1-60 of 60]\n{FILE}")
    assert "[eco" not in talk.bash("head -50 src/a.py", source(1, 50))
    assert "identical" in talk.bash("cat src/a.py", FILE)
    assert "[eco" not in talk.bash("sed -n 20,40p src/a.py", source(20, 40))


def test_a_result_that_a_hook_replaced_is_a_second_reading_too(talk):
    talk.bash("cat a.py", FILE)
    talk.memory.remember(Receipt("Bash", "cat a.py"), source(1, 2) + source(101, 159))
    assert talk.bash("head -50 a.py", source(1, 50)) == source(1, 50).rstrip()


# Lines that differ only in their white space must not pass for each other.
ranges = st.tuples(st.integers(1, 40), st.integers(0, 50), st.sampled_from(["", "", "", " ", "\r"]))
views = st.tuples(st.sampled_from(["cat a.py", "less a.py"]), st.lists(ranges, min_size=1, max_size=3))


@given(st.lists(views, max_size=8))
def test_a_reader_can_rebuild_every_output_from_the_marks(calls):
    with tempfile.TemporaryDirectory() as folder:
        talk, seen = Talk(folder), []
        for command, pieces in calls:
            lines = [line + end for at, more, end in pieces for line in source_lines(at, at + more)]
            lines.append("end")
            shown = re.sub(r"\s\[full output: \S+$", "", talk.bash(command, "\n".join(lines))).split("\n")
            rebuilt = expanded(shown, seen)
            assert [text for text, _ in rebuilt] == lines
            seen.append((command, rebuilt))
            talk.bash("true", "")  # Otherwise the next read would be asking again.


def expanded(shown, seen):
    """Read the marks as a model would: in the quoted call's latest result that has the line above.

    Each line comes with whether it stands in the result itself, where a reader looks for it first.
    """
    if repeat := re.fullmatch(r"\[eco: identical to .*`(.*)`\]", shown[0]):
        return next(lines for command, lines in reversed(seen) if command == repeat[1])
    rebuilt = []
    for line in shown:
        if mark := re.fullmatch(r"\[eco: (\d+) lines as in \S+ `(.*)`\]", line):
            above = rebuilt[-1][0]
            results = [lines for command, lines in seen if command == mark[2] and above in dict(lines)]
            start = results[-1].index((above, True)) + 1
            rebuilt += [(text, False) for text, _ in results[-1][start : start + int(mark[1])]]
        else:
            rebuilt.append((line, True))
    return rebuilt
