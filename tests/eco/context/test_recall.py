import re
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt
from tests.eco.support import Talk, source, source_lines
from tools.bash.result import Printed, finished
from tools.recall import with_eco
from tools.result import ToolResult

FILE = source(1, 60)


@pytest.fixture
def talk(tmp_path):
    talk = Talk(tmp_path)
    yield talk
    assert talk.faults == []


def numbered(lines):
    return "".join(f"{number:6}\t{line}\n" for number, line in enumerate(lines, 1))


def test_a_repeat_is_one_line_that_names_the_call_and_the_saved_text(talk):
    talk.bash("cat a.py", FILE)
    talk.bash("true", "")
    pattern = r"\[eco: identical to [\da-f]{6} at bash#1 `cat a.py`\] \[full output: \$ECO/3\]"
    assert re.fullmatch(pattern, talk.bash("cat a.py", FILE))
    assert talk.saved == {3: FILE.encode()}


def test_asking_again_straight_after_a_reference_gives_the_text(talk):
    shown = [talk.bash("cat a.py", FILE) for _ in range(4)]
    assert [text == FILE.rstrip() for text in shown] == [True, False, True, False]


def test_past_eight_calls_it_is_still_known_but_not_as_a_repeat(talk):
    talk.bash("cat a.py", FILE)
    for number in range(8):
        talk.bash(f"echo {number}", str(number))
    assert talk.bash("less a.py", FILE).split("\n")[1:] == [
        "[eco: 59 lines as in bash#1 `cat a.py`]",
        "[full output: $ECO/10]",
    ]


def test_asking_again_for_each_call_of_a_reply_gives_each_text(talk):
    files = {"cat a.py": FILE, "cat b.py": source(101, 160)}
    for expected in (None, "identical", None):
        talk.memory.begin_turn([("Bash", {"command": command}) for command in files])
        for command, text in files.items():
            talk.bash(command, text)
            assert talk.filter == expected


def test_a_repeat_quotes_a_line_that_tells_it_from_the_other_results_of_that_call(talk):
    for state in ("starting", "ready", "stopped"):
        talk.bash("./status", "".join(f"{state} {line}\n" for line in source_lines(1, 9)))
    shown = talk.bash("./status", "".join(f"ready {line}\n" for line in source_lines(1, 9)))
    assert re.match(r'\[eco: identical to \w+ at bash#2 `./status`, the one with "ready ', shown)


def test_a_run_starts_at_a_line_that_has_one_reading(talk):
    first, second = (f"@pytest.mark.slow\n{source(start, start + 11)}" for start in (1, 101))
    talk.bash("cat all.py", first + second)
    assert talk.bash("cat part.py", second).split("\n")[:3] == [
        *second.split("\n")[:2],
        "[eco: 11 lines as in bash#1 `cat all.py`]",
    ]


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


def test_an_edit_shows_between_references_and_so_does_the_line_before_it(talk):
    talk.bash("cat a.py", FILE)
    edited = [*source_lines(1, 29), "    return early", *source_lines(31, 60)]
    assert talk.bash("cat a.py", "\n".join(edited)).split("\n") == [
        *(edited[0], "[eco: 27 lines as in bash#1 `cat a.py`]", *edited[28:31]),
        *("[eco: 29 lines as in bash#1]", "[full output: $ECO/2]"),
    ]


@pytest.mark.parametrize(
    ("command", "gutter"),
    [("nl -ba a.py", "{:6}\t"), ("grep -n '' a.py", "{}:"), ("grep -Hn '' src/a-2.py", "src/a-2.py:{}:")],
)
def test_text_behind_another_gutter_is_a_repeat_and_every_twentieth_new_number_shows(talk, command, gutter):
    talk.bash("cat a.py", FILE)
    lines = [gutter.format(number) + line for number, line in enumerate(source_lines(1, 60), 1)]
    shown = talk.bash(command, "\n".join(lines)).split("\n")
    assert shown[:-1:2] == [line.lstrip() for line in lines[::20]]
    assert all(mark.startswith("[eco: 19 lines as in bash#1") for mark in shown[1::2])


def test_a_run_stops_where_the_numbers_jump(talk):
    talk.bash("nl a.py", numbered(source_lines(1, 60)))
    numbers = [*range(11, 41), *range(51, 81)]
    lines = [f"{number}\t{line}" for number, line in zip(numbers, source_lines(1, 60), strict=True)]
    assert talk.bash("cat b.tsv", "\n".join(lines)).split("\n")[:-1:2] == [lines[0], lines[30]]


@pytest.mark.parametrize("wrote_it", [True, False])
def test_a_diff_keeps_its_headers_and_the_changes_that_the_model_did_not_write(talk, wrote_it):
    if wrote_it:
        talk.memory.begin_turn([("Write", {"file_path": "a.py", "content": FILE})])
    talk.bash("cat a.py", FILE)
    added = "".join(f"+{line}\n" for line in source_lines(1, 60))
    shown = talk.bash(
        "git diff", f"diff --git a/a.py b/a.py\n--- /dev/null\n+++ b/a.py\n@@ -0,0 +1,60 @@\n{added}"
    )
    assert "a.py" in shown
    assert "@@ -0,0 +1,60 @@\n+    value_1 " in shown
    assert "[eco: 59 lines as in your Write input]" in shown if wrote_it else added.rstrip() in shown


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


def read(talk, path, text, tool="Read"):
    """What the model is given for a tool's own text."""
    action = Action.READ if tool == "Read" else Action.SEARCH
    result = with_eco(ToolResult(text), Receipt(tool, path, action=action), talk.context)
    talk.memory.remember(result.receipt, result.text)
    return result.text


def test_a_last_newline_is_not_counted_as_a_line(talk):
    read(talk, "/a.py", f"[lines 1-60 of 60]\n{FILE}")
    assert "[eco: 59 lines as in" in read(talk, "/b.py", f"[lines 2-61 of 61]\n{FILE}")


@pytest.mark.parametrize(
    "cut",
    [
        "[lines 1-60 of 900; go on with offset=61]",
        "[7 more of 67 matches: narrow the search, or go on with offset=60]",
        "61:var table = [1, 2, [cut at column 501]",
        "61:[from column 900] 7, 8];",
        "[context cut: Read shows the rest]",
    ],
)
def test_what_a_tool_has_cut_itself_is_never_called_identical(talk, cut):
    shown = [read(talk, "/a.py", f"{FILE}{cut}") for _ in range(2)][-1]
    assert "lines as in" in shown
    assert cut in shown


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
    talk.memory.remember(Receipt("Bash", "cat a.py"), source(1, 1) + source(101, 159))
    assert talk.bash("head -50 a.py", source(1, 50)).split("\n")[:2] == source_lines(1, 2)


DRESSES = {"cat a.py": "", "nl a.py": "{}\t", "grep -n '' a.py": "{}:", "grep -Hn '' a.py": "a.py:{}:"}
GUTTER = re.compile(r"(a\.py:|)(\d+)([\t:])|")
# Lines that differ only in their white space must not pass for each other.
ranges = st.tuples(st.integers(1, 60), st.integers(0, 30), st.sampled_from(["", "", "", " ", "\r"]))
views = st.tuples(st.sampled_from(list(DRESSES)), st.integers(1, 3), st.lists(ranges, min_size=1, max_size=3))


@given(st.lists(views, max_size=6))
def test_a_reader_can_rebuild_every_output_from_the_marks(calls):
    with tempfile.TemporaryDirectory() as folder:
        talk, seen = Talk(folder), []
        for command, first, pieces in calls:
            bodies = [line + end for at, more, end in pieces for line in source_lines(at, at + more)]
            lines = [DRESSES[command].format(at) + body for at, body in enumerate([*bodies, "end"], first)]
            shown = re.sub(r"\s\[full output: \S+$", "", talk.bash(command, "\n".join(lines))).split("\n")
            assert expanded(shown, seen) == lines
            seen.append((command, shown))


def expanded(shown, seen):
    """As a model would: from the quoted call and the lines that it has, without counting calls."""
    if repeat := re.fullmatch(r'\[eco: identical to .*`(.*)`(?:, the one with "(.*)")?\]', shown[0]):
        (lines,) = {
            tuple(expanded(lines, seen[:at]))
            for at, (command, lines) in enumerate(seen)
            if command == repeat[1] and "identical" not in lines[0]
            if not repeat[2] or any(line.strip()[:60] == repeat[2] for line in lines)
        }
        return list(lines)
    rebuilt, calls = [], {}
    for line in shown:
        if mark := re.fullmatch(r"\[eco: (\d+) lines as in (\S+)(?: `(.*)`)?\]", line):
            call = calls.setdefault(mark[2], mark[3])
            rebuilt += only_reading(rebuilt[-1], int(mark[1]), [text for by, text in seen if by == call])
        else:
            rebuilt.append(line)
    return rebuilt


def only_reading(above, count, results):
    """What follows a line in these results, behind that line's gutter. All of them must agree."""
    path, number, separator = GUTTER.match(above).groups()
    passages = [
        [GUTTER.sub("", line, 1) for line in lines[at + 1 : at + 1 + count]]
        for lines in results
        for at, line in enumerate(lines)
        if GUTTER.sub("", line, 1) == GUTTER.sub("", above, 1)
    ]
    (bodies,) = {tuple(one) for one in passages if len(one) == count and "[eco" not in "".join(one)}
    if not number:
        return bodies
    return [f"{path}{at}{separator}{body}" for at, body in enumerate(bodies, int(number) + 1)]
