"""The samples here are written by hand or generated; real output is in the fixtures."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import CORPUS, load_case, show
from eco.budget import Budget, Level
from eco.command.intent import intent_of
from eco.command.parse import parse_command
from eco.filters.listings import RECOGNISERS
from eco.marks import written
from eco.recogniser import Output
from eco.shapes.folders import counts_by_folder, fair_share
from eco.shapes.listing import ListedFile, Listing
from tests.eco.support import condense

names = st.text("abc", min_size=1, max_size=2)
paths = st.lists(names, min_size=1, max_size=4).map("/".join)


def draft(command, lines):
    parsed = parse_command(command)
    return condense(Output(lines, parsed, 0, intent_of(parsed)), RECOGNISERS)


def test_find_over_3000_files_saves_nine_tenths():
    flat = "".join(f"./data/{n}.txt\n" for n in range(3000))
    nested = "".join(f"./src/pkg{n % 30}/module_{n}.py\n" for n in range(3000))
    assert show("find . -type f", flat).saving >= 0.9
    assert show("find . -type f", nested).saving >= 0.9
    assert load_case(CORPUS / "find-3000-paths").show().saving >= 0.9


@given(st.lists(paths, min_size=1, max_size=300), st.sampled_from(Level))
def test_counts_account_for_every_path_once(found, level):
    marks = map(written, counts_by_folder(found, "entry", Budget(level)))
    assert sum(int(re.match(r"\[\+(\d+)", mark)[1]) for mark in marks) == len(found)


@given(st.lists(st.tuples(paths, names), min_size=1, max_size=60), st.booleans())
def test_a_listing_can_be_read_back(files, ordered):
    entries = [ListedFile(f"a/long/way/down/{folder}/", name) for folder, name in files]
    root, read = "", []
    for line in Listing(entries, ordered).render(Budget()).lines:
        if line.startswith("under "):
            root = line.removeprefix("under ")
        else:
            folder, _, rest = line.strip().rpartition(": ")
            read += [root + folder + name for name in rest.split()]
    expected = [entry.folder + entry.name for entry in entries]
    assert read == expected if ordered else sorted(read) == sorted(expected)


@given(st.lists(st.tuples(st.text(" \t:-1ab./", min_size=1), st.booleans()), min_size=2, max_size=20))
def test_hits_keep_their_number_and_exact_text(source):
    source = [("match", True), *source]
    lines = [f"my-1-a.py{':-'[not hit]}{n}{':-'[not hit]}{text}" for n, (text, hit) in enumerate(source, 1)]
    heading, *shown = draft("grep -rn -C9 x .. my-1-a.py", lines).lines
    assert heading == "my-1-a.py:"
    assert [re.sub(r"^(\d+):?\t", r"\1 ", line) for line in shown] == [
        f"{n} {text}" for n, (text, _) in enumerate(source, 1)
    ]


@pytest.mark.parametrize("command", ["grep -rn total . ; make", "make 2>&1 | grep total", "ls; make"])
def test_diagnostics_and_log_lines_are_not_hits(command):
    lines = [
        "./src/cart.c:12:5: error: 'total' undeclared",
        "./src/cart.py:3: note: total is defined here",
        "./tests/test_cart.py:9: in test_total",
        "./cart.rb:4:in `total'",
        "2027-01-02T10:15:00 INFO total=3",
        "10:15:00 INFO total=3",
    ]
    assert draft(command, lines).steps == []


def test_hits_beside_another_tool_are_claimed():
    lines = ["12:    raise ValueError('total')", "13-    pass", "1 passed in 0.01s"]
    assert [step.claimed_lines for step in draft("grep -n -A1 total a.py; pytest -q", lines).steps] == [2]


def test_keys_in_one_file_are_not_paths():
    lines = ["image: web", "image: db", "image: cache"]
    assert draft("grep image compose.yml", lines).lines == lines


def test_many_hits_in_a_log_are_left_alone():
    assert draft("grep -n GET access.log", [f"{n}:GET /{n}" for n in range(1, 900)]).steps == []


def test_two_hundred_hits_are_all_kept_whatever_their_context():
    lines = [f"src/a.py{':-'[n % 3 > 0]}{n}{':-'[n % 3 > 0]}x = {n}" for n in range(1, 601)]
    result = draft("grep -rn -C1 x src", lines)
    assert (len(result.lines), result.omitted) == (601, [])


@pytest.mark.parametrize("odd", ["if retries > 3:", "retries = never", "retries = 9000"])
def test_a_cut_search_keeps_the_hit_that_is_unlike_the_others(odd):
    lines = [f"src/job{n}.py:1:{odd if n == 200 else 'retries = 3'}" for n in range(400)]
    assert f" job200.py:1:{odd}" in draft("grep -rn retries src", lines).lines


def test_a_cut_listing_keeps_the_file_that_is_unlike_the_others():
    lines = [f"src/part{n}/model.{'ts.orig' if n == 200 else 'ts'}" for n in range(400)]
    assert " part200/model.ts.orig" in draft("find src -type f", lines).lines


def test_a_sorted_listing_keeps_its_order():
    lines = ["a/new.py", "b/next.py", "a/old.py", "a/oldest.py"]
    assert draft("ls -t */*.py", lines).lines == ["a/new.py", "b/next.py", "a/: old.py oldest.py"]


def test_names_whose_heading_was_filtered_out_join_no_folder():
    lines = ["src:", "a", "b", "c", "d", "", "x.pyc"]
    assert draft("ls -R src | grep -v cache", lines).lines == ["src/: a b c d", "", "x.pyc"]


def test_a_tree_that_lost_its_top_stays():
    lines = ["│   ├── a", "│   └── b", "└── c"]
    assert draft("tree | tail -3", lines).lines == lines


def test_paths_after_a_recursive_listing_do_not_join_its_last_folder():
    lines = ["a:", "My Drafts/", "x", "y", "b/z"]
    assert draft("ls -RF a; find b", lines).lines == ['a/: "My Drafts/" x y', "b/z"]


def test_odd_lines_do_not_lift_the_limit():
    lines = [f"./docs/{n}.md" if n % 100 else "./docs/odd:\tname" for n in range(1, 1000)]
    result = draft("find .", lines)
    assert result.lines.count("./docs/odd:\tname") == 9
    assert len(result.lines) < 20


@pytest.mark.parametrize(
    ("entries", "line"),
    [
        ([ListedFile("", "my file")], '"my file"'),
        ([ListedFile("", "my"), ListedFile("", "file")], "my file"),
        ([ListedFile("a b/", 'c"'), ListedFile("a b/", "d e")], '"a b/": "c\\"" "d e"'),
        ([ListedFile("", "plan 2", "12", "-rw-r--r--")], '-rw-r--r--: "plan 2" 12'),
        ([ListedFile("", "a b -> c", "1", "lrwxrwxrwx")], 'lrwxrwxrwx: "a b" -> c 1'),
    ],
)
def test_a_name_with_a_space_is_never_taken_for_two(entries, line):
    assert Listing(entries).render(Budget()).lines == [line]


def test_a_long_recursive_listing_starts_with_its_top_level():
    names = [f"pkg{n}" for n in range(20)]
    files = "".join(f"file{n}.js\n" for n in range(40))
    text = "vendor:\n" + "\n".join(names) + "\n" + "".join(f"\nvendor/{name}:\n{files}" for name in names)
    assert show("ls -R vendor", text).content.startswith(f"vendor/: {' '.join(names)}\n")


def test_a_link_is_not_counted_as_its_targets_folder():
    text = "".join(f"lrwxrwxrwx 1 root root 9 Jan  2 06:10 tool{n} -> ../lib/tool{n}\n" for n in range(300))
    assert re.search(r"\[\+\d+ more entries: tool\d+, tool\d+, ", show("ls -l bin", text).content)


@given(st.lists(paths, max_size=200), st.integers(1, 50))
def test_a_fair_share_fills_its_room_and_no_more(found, room):
    chosen = fair_share(found, room)
    assert len(set(chosen)) == len(chosen) == min(room, len(found))


def hits_in(path, count):
    return [f"{path}:{n}:retries = {n}" for n in range(1, count + 1)]


def test_a_file_that_floods_a_search_costs_the_others_no_hit():
    others = [hit for n in range(50) for hit in hits_in(f"src/job{n}.py", 3)]
    shown = draft("grep -rn retries", hits_in("a.lock", 400) + hits_in("b.csv", 200) + others).lines
    assert shown.count("3\tretries = 3") == 52
    assert len(shown) < 250
    assert re.fullmatch(r"\[\+5\d\d more hits: a.lock \(3\d\d\), b.csv \(1\d\d\)\]", shown[-1])


def test_a_folder_of_many_files_leaves_room_for_a_small_one():
    vendored = [hit for n in range(200) for hit in hits_in(f"deps/lib{n}/index.js", 3)]
    shown = draft("grep -rn retries", vendored + hits_in("src/job.py", 8)).lines
    start = shown.index("src/job.py:")
    assert shown[start + 1 : start + 9] == [f"{n}\tretries = {n}" for n in range(1, 9)]


def test_a_hit_that_is_chosen_keeps_its_own_context():
    lines = [
        f"f{file}.py{sign}{top + offset}{sign}{text}"
        for file in range(100)
        for top in (10, 20, 30)
        for offset, sign, text in ((0, "-", "above"), (1, ":", "retries = 1"), (2, "-", "below"))
    ]
    shown = draft("grep -rn -C1 retries", lines).lines
    assert shown[:5] == ["f0.py:", "10\tabove", "11:\tretries = 1", "12\tbelow", "f1.py:"]
