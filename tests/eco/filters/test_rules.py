import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.cases import show
from eco.line_rule import LineRule
from eco.settings import EcoSettings

STEPS = "".join(f"sync: copied the file number {n} to the mirror\n" for n in range(20))
OUTPUT = f"start\n{STEPS}sync: FAILED on 7\nend\n"


def shown(command="mirror push", text=OUTPUT, **fields):
    return show(command, text, rules=(LineRule("mine", **fields),))


def test_a_users_rule_is_marked_saved_and_named():
    result = shown(commands=("mirror",), drop=("sync: ",), keep=("FAILED",), label="copies")
    assert result.content == "start\n[+20 copies]\nsync: FAILED on 7\nend\n[full output: $ECO/1]"
    assert (result.filter, result.saved) == ("mine", OUTPUT.encode())


@pytest.mark.parametrize(
    ("command", "scope", "applies"),
    [
        ("cd x && sudo ./bin/mirror push | tail -40", {"commands": ("mirror push",)}, True),
        ("./bin/mirror push", {"commands": ("./bin/mirror",)}, True),
        ("python3 sync.py", {"commands": ("python3 sync.py",)}, True),
        ("npx mirror", {"commands": ("npx mirror",)}, True),
        ("mirror pull", {"commands": ("mirror push",)}, False),
        ("make", {"cues": ("to the mirror",)}, True),
        ("make", {"commands": ("mirror",), "cues": ("to the mirror",)}, False),
        ("mirror", {"commands": ("mirror",), "cues": ("absent",)}, False),
        ("cat notes.txt", {"cues": ("to the mirror",)}, False),
        ("grep -h sync notes.txt", {"cues": ("to the mirror",)}, False),
    ],
)
def test_scope(command, scope, applies):
    assert (shown(command, drop=("sync: c",), **scope).filter == "mine") == applies


def test_trim_leaves_lines_in_place():
    lines = shown(cues=("sync",), trim=("copied the file number | to the mirror",)).content.split("\n")
    assert lines[:3] == ["start", "sync: 0", "sync: 1"]
    assert lines[-3:] == ["sync: FAILED on 7", "end", "[full output: $ECO/1]"]


def test_keep_last():
    assert (
        "[+19 lines]\nsync: copied the file number 19 "
        in shown(cues=("sync",), drop=("sync: c",), keep_last=True).content
    )


def test_patterns_do_not_share_flags_or_groups():
    rule = LineRule("mine", cues=("x",), drop=("(?i)(a)\\1", "(b)\\1"))
    assert [bool(rule.dropped.match(line)) for line in ("AA", "bb", "BB")] == [True, True, False]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("drop = ['x']", "no scope"),
        ("cues = ['x']", "nothing to do"),
        ("cues = ['x']\ndrop = ['(']", "bad regular expression '\\('"),
        ("cues = ['x']\ndrop = ['a)(b']", "bad regular expression"),
        ("cues = ['x']\ndrop = ['x']\nkeep = ['[']", "bad regular expression"),
        ("cues = ['']\ndrop = ['x']", "empty"),
        ("commands = ['a b c']\ndrop = ['x']", "'a b c'"),
        ("commands = ['']\ndrop = ['x']", "not a program"),
    ],
)
def test_a_bad_rule_is_named(fields, cause):
    with pytest.raises(msgspec.ValidationError, match=f"rule 'mine': .*{cause}"):
        msgspec.toml.decode(f"[[rules]]\nname = 'mine'\n{fields}", type=EcoSettings)


@given(st.lists(st.sampled_from(["noise " * 30, "alpha", "beta"]), min_size=1, max_size=30))
def test_other_lines_stay_in_order(lines):
    content = shown(text="\n".join(lines), commands=("mirror",), drop=("noise",)).content
    assert [line for line in content.split("\n") if line in ("alpha", "beta")] == [
        line for line in lines if "noise" not in line
    ]
