import pytest

from bench.cases import CORPUS, load_case
from tests.eco.support import Talk, source

TESTS = (
    "============================= test session starts ==============================\n"
    "collected 120 items\n\n"
    + "".join(f"tests/test_cart.py::test_total[{number}] PASSED    [ 50%]\n" for number in range(120))
    + "\n============================= 120 passed in 0.08s ==============================\n"
)
QUOTED_RUN = load_case(CORPUS / "pytest-color-cart").stdout
FILE = source(1, 12)
MODULE = "import os\n\n" + "".join(
    f"\ndef load_{number}(record):\n    rows = fetch({number})\n    return rules.load(rows)\n\n"
    for number in range(150)
)


@pytest.fixture
def talk(tmp_path):
    talk = Talk(tmp_path)
    yield talk
    assert talk.faults == []


@pytest.mark.parametrize(
    "read", ["cat a.py", "head -12 a.py", "tail -n 12 a.py", "sed -n 1,12p a.py", "cat a.py | head -n 12"]
)
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("on_disk", [True, False])
def test_a_read_stays_exact_while_the_tool_beside_it_is_compressed(talk, tmp_path, read, is_first, on_disk):
    if on_disk:
        (tmp_path / "a.py").write_text(FILE)
    command, output = (
        (f"{read} && pytest -v", FILE + TESTS) if is_first else (f"pytest -v; {read}", TESTS + FILE)
    )
    shown = talk.bash(command, output)
    assert FILE.rstrip() in shown
    assert "120 passed" in shown
    assert "test_total[60]" not in shown


BUILD = "".join(f"Compiling module_{number} of the workspace\n" for number in range(700))


@pytest.mark.parametrize(
    "command",
    [
        "cat *.py; ./build",
        "cat < a.py; ./build",
        "sed -n '1,5p; 6,12p' a.py; ./build",
        "cat a.py; for n in 1 2; do ./build $n; done",
    ],
)
def test_the_disk_tells_a_read_from_a_tool_that_no_filter_knows(talk, tmp_path, command):
    (tmp_path / "a.py").write_text(FILE)
    shown = talk.bash(command, FILE + BUILD)
    assert shown.startswith(FILE)
    assert "module_350 " not in shown


@pytest.mark.parametrize(
    "command",
    [
        "for n in 1 2; do head -3 a.txt; done; pytest -v",
        "for n in 1 2; do echo $n; done; head -3 a.txt; pytest -v",
        "for n in 1 2; do pytest -v; head -3 a.txt; done; pytest -v",
    ],
)
def test_a_count_in_a_loop_is_no_boundary(talk, command):
    assert TESTS in talk.bash(command, TESTS * 2)


@pytest.mark.parametrize("redirect", [">&2", "> /dev/stderr"])
def test_a_read_sent_to_stderr_stays_exact(talk, redirect):
    assert BUILD.rstrip() in talk.bash(f"cat a.txt {redirect}; ./build", "done\n", stderr=BUILD)


def test_a_file_that_quotes_the_tool_is_told_from_it_by_the_disk_or_not_at_all(talk, tmp_path):
    assert TESTS * 2 in talk.bash("cd docs; cat run.md; pytest -v", TESTS * 2) + "\n"
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "run.md").write_text(TESTS)
    talk.memory.clear()
    shown = talk.bash("cd docs; cat run.md; pytest -v", TESTS * 2)
    assert shown.startswith(TESTS)
    assert shown.count("test_total[60]") == 1


def test_a_file_that_changed_after_it_was_read_stays_exact(talk, tmp_path):
    (tmp_path / "a.txt").write_text(QUOTED_RUN.replace("passed", "gone"))
    assert QUOTED_RUN in talk.bash("cat a.txt; sed -i s/passed/gone/ a.txt; pytest -v", QUOTED_RUN + TESTS)


def test_an_echo_that_the_file_also_holds_is_no_boundary(talk):
    page = f"Title\n---\n{TESTS}"
    assert page in talk.bash("cat a.md; echo ---; pytest -v", f"{page}---\n{TESTS}")


@pytest.mark.parametrize("read", ["head -3 *.txt", "ls | xargs head -3", "cat $(ls | head -3)"])
def test_a_count_for_each_of_several_files_is_no_boundary(talk, read):
    assert TESTS in talk.bash(f"{read}; pytest -v", TESTS * 2)


def test_an_echo_of_unknown_text_does_not_shift_the_boundary(talk):
    page = "".join(f"tests/test_cart.py::test_page[{number}] PASSED    [ 50%]\n" for number in range(4))
    assert page in talk.bash("head -4 a.txt; pytest -v", page + TESTS)
    talk.memory.clear()
    assert page in talk.bash('echo "in $PWD"; head -4 a.txt; pytest -v', f"in /app\n{page}{TESTS}")


def test_a_short_answer_between_echoes_survives_its_long_neighbours(talk):
    numbers = "".join(f"{number}\n" for number in range(3000))
    answer = "".join(f"{number}\n" for number in range(7001, 7009))
    shown = talk.bash("./a; echo ids; ./b; echo rest; ./c", f"{numbers}ids\n{answer}rest\n{numbers}")
    assert f"\nids\n{answer}rest\n" in shown
    assert len(shown) < len(numbers)


@pytest.mark.parametrize("command", ["jq -r .source a.json", "gh api repos/a/b/readme", "./unpack a.py"])
def test_source_stays_exact_whatever_printed_it(talk, command):
    assert talk.bash(command, MODULE) == MODULE.rstrip()


def test_numbered_source_under_a_viewers_heading_keeps_every_line(talk):
    lines = [f"{number:6}\t{line}" for number, line in enumerate(MODULE.rstrip().split("\n"), 1)]
    shown = talk.bash("./view a.py", "\n".join(["Here is a.py:", *lines]))
    assert shown.split("\n")[1:] == [line.lstrip(" ") for line in lines]


def test_line_numbers_lose_their_padding_only_where_the_command_added_them(talk):
    numbered = "".join(f"{number:6}\titem = {number}\n" for number in range(1, 60))
    assert talk.bash("nl -ba a.py", numbered).split("\n") == [line.lstrip() for line in numbered.splitlines()]
    talk.memory.clear()
    assert talk.bash("cat table.tsv", numbered) == numbered.rstrip()


def test_stderr_is_labelled_only_in_a_changed_result_with_two_streams(talk):
    assert "\n[stderr]\nthe cache is stale\n" in talk.bash("pytest -v", TESTS, stderr="the cache is stale\n")
    assert "[stderr]" not in talk.bash("pytest -vv", "", stderr=TESTS.replace("cart", "shop"))
    assert talk.bash("cat a.py b.py", source(1, 40), stderr="no b.py\n") == f"{source(1, 40)}no b.py"
    again = talk.bash("cat a.py c.py", source(1, 40), stderr="no c.py\n")
    assert "[eco: " in again
    assert "\n[stderr]\nno c.py\n" in again
