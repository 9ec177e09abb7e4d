import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco.command.parse import parse_command
from eco.command.syntax.tree import MAX_PIPES


def argvs(text):
    return [" ".join(part.argv) for part in parse_command(text).parts if part.argv]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a 1; b && c || d | e & f\ng", ["a 1", "b", "c", "d", "e", "f", "g"]),
        ('a "$(b `c`)" <(d)', ["a $(b `c`) <(d)", "b `c`", "c", "d"]),
        ("(a; { b; }) > $(c)", ["a", "b", "c"]),
        ("if a; then b; else c; fi; for x in $(d); do e; done", ["a", "b", "c", "d", "e"]),
        ("X=$(a) b", ["b", "a"]),
        ("a > f b 2>&1 c", ["a b c"]),
        ("'a'\"b\"\\c d\\ e", ["abc d e"]),
        ("timeout 5 env A=1 uv run /usr/bin/python3.12 -m pytest -q", ["pytest -q"]),
        ("bash -o pipefail -ec 'a | b'", ["bash -o pipefail -ec a | b", "a", "b"]),
        ("bash run.sh -c a", ["bash run.sh -c a"]),
        ("a <<'E' 2>&1 | b\n$(c)\n  E = 1\nE\nd", ["a", "b", "d"]),
        ("a <<-E\n\t$x\n\tE\nb <<E\nE\nc", ["a", "b", "c"]),
        ("a <<E\n$(b)\nE", ["a", "b"]),
        ("a '<<E\n'; b '\nE\n'", ["a <<E\n", "b \nE\n"]),
        ("a # ; b", ["a"]),
    ],
)
def test_parts(text, expected):
    assert argvs(text) == expected


def test_where_each_part_reads_and_prints():
    parts = parse_command("a && b > f; c <<E | d 2> g\nE\necho $(e)").parts
    assert [part.program for part in parts if part.prints] == ["a", "c", "d", "echo"]
    assert [part.program for part in parts if part.fed] == ["c", "d"]
    assert [part.program for part in parts if part.piped] == ["c"]
    assert [(part.program, r.target.text) for part in parts for r in part.redirects] == [
        ("b", "f"),
        ("d", "g"),
    ]


@pytest.mark.parametrize("word", ["a", "'$a*'", '"a*"', "\\$a", "-I{}", "stash@{0}"])
def test_literal_words(word):
    assert parse_command(f"x {word}").parts[0].words[1].literal


@pytest.mark.parametrize("word", ["$a", '"$a"', "a*", "~/a", "{a,b}", "{a..c}", "$'a'", "`a`"])
def test_words_that_bash_expands(word):
    assert not parse_command(f"x {word}").parts[0].words[1].literal


@pytest.mark.parametrize(
    "text",
    [
        "git commit -m \"$(cat <<'EOF'\nFix it (really)\n\nDon't `x`\nEOF\n)\"",
        "cat > f <<EOF\na ${x} \\$(y) $HOME \\\n b\nEOF",
        "cat << 'EOF' > f\n    EOF = 'é'\nEOF\npython f",
        "python - <<'PY' 2>&1 | tail -5\nprint(1)\nPY\n",
        "python -c \"\nprint(f'{x[1]} $', 1 << n)\n\"",
        'for f in *.py; do echo "${f%.py}" ${#f} "${A:-b c}"; done',
        "find . \\( -name a -o -name b \\) -exec grep -l x {} \\;",
        'echo "exit: $?" ${PIPESTATUS[0]} $((1024 * 4)) $dir/$name.txt',
        'grep "foo$" f; grep foo$ f; grep "a\\|b" f',
        "[[ -f x && $a == b* ]] && echo y",
        '[ -z "$x" ] || [ ! -d a ] || [ $? -eq 0 ]',
        'export PATH="$HOME/bin:$PATH" &&\n  FOO= make -j$(nproc)',
        "docker run \\\n  -v $(pwd):/a\\\n  image",
        "sed -i '/A,/a \\        B,' f",
        "git log --format='%h %s' HEAD~3..HEAD^ @{u}",
        'while IFS= read -r l; do echo "$l $x"; done < <(ls)',
        "case $x in a|b) echo;; *.py) ls;; esac",
        'files=(a b); echo "${files[0]}" a#b $\'\\t\' "" `date`',
        "pytest tests/a.py::t[a-b] &> log & wait $!",
        "echo 'it'\\''s' \"a\"\\b > $dir/$name.txt",
        "printf 'a\r\n'",
        "",
    ],
)
def test_everyday_commands_are_understood(text):
    assert parse_command(text).understood


@pytest.mark.parametrize(
    "text",
    [
        "echo $((x))",
        "((x))",
        "echo ${a[x]}",
        "echo ${!x}",
        "echo ${x@P}",
        "echo ${x:y}",
        "echo $[x]",
        "[[ x -eq 1 ]]",
        "a=([x]=1)",
        "printf -v 'a[$(b)]' c",
        "echo {fd}>f",
        "f() { a; }",
        "coproc a",
        "echo 'a",
        "a\\\nb",
        "a\rb",
        "a\0b",
        "a <<E\nb",
        "a <<E <<F\nE\nF",
        "x=$a/$b.c d",
    ],
)
def test_what_may_run_unseen_code_is_not_understood(text):
    assert not parse_command(text).understood


def test_long_commands_are_understood():
    assert len(argvs("a && " * 1000 + "b > f")) == 1001
    assert parse_command("a && " * 1000 + "b > f").understood
    assert parse_command("cat > f <<'E'\n" + "| a | é |\n" * 100_000 + "E").understood


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("echo $(" * 5000 + ")" * 5000, id="nested"),
        pytest.param("a $b" + "|a" * (MAX_PIPES + 100), id="pipes"),
        pytest.param("a=( " * 40_000, id="arrays"),
        pytest.param("a <<E\n$(a)" + " $b" * 40_000 + "\nE", id="heredoc"),
        pytest.param("{ a; }" + " >f" * 100, id="redirections"),
    ],
)
def test_what_would_take_quadratic_time_is_given_up(text):
    assert not parse_command(text).understood


@given(st.text("ab é\n\t\\'\"`$(){}[]<>|&;#=-E2", max_size=40))
def test_any_text_parses(text):
    assert all(len(part.argv) <= len(part.words) for part in parse_command(text).parts)


@pytest.mark.parametrize("opening", ["{", "{1", "{1..", "{1..2"])
def test_any_character_after_a_brace_is_kept_and_does_not_crash_the_grammar(opening):
    for code in [*range(0x100, 0xD800, 0x3FF), *range(0xE000, 0x110000, 0x3FF)]:
        word = f"{opening}{chr(code)}}}"
        assert [part.argv for part in parse_command(f"echo {word}; rm a").parts] == [
            ("echo", word),
            ("rm", "a"),
        ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["|", "|&", "|\n", "&&", "||", ";"]), st.sampled_from(["", "> f", "2>&1"])),
        max_size=7,
    )
)
def test_only_the_neighbours_of_a_pipe_are_fed_or_piped(links):
    text = "first" + "".join(f" {operator} next -x {redirect}" for operator, redirect in links)
    is_pipe = [operator not in ("&&", "||", ";") for operator, _ in links]
    parts = parse_command(text).parts
    assert [part.fed for part in parts] == [False, *is_pipe]
    assert [part.piped for part in parts] == [*is_pipe, False]
    assert [bool(part.redirects) for part in parts[1:]] == [redirect == "> f" for _, redirect in links]
