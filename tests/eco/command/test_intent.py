import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bench.cases import CORPUS, load_case, show
from eco.command.intent import Intent, intent_of, quotes_escapes
from eco.command.parse import parse_command

READS = [
    "cat app.py",
    "pytest --help",
    "python -m pydoc argparse",
    "man tar",
    "pr -tn app.py",
    "fmt notes.md",
    "ed -s app.py <<< ,p",
    "/bin/cat -n 'my file.py'",
    "cat < app.py",
    "cat -- -odd",
    "head -5 a.py b.py",
    "tail -n +40 app.py",
    "sed -n '10,60p' app.py",
    "sed -ne 10,60p app.py",
    "sed --expression=1,5p -n app.py",
    "gsed -n '/^def /,/^$/p' app.py",
    "awk 'NR>=10 && NR<=20' app.py",
    "nl -ba app.py | sed -n '10,60p'",
    "cat app.py | grep -A5 main",
    "cat app.py | tee copy.py",
    "cut -c1-80 app.py",
    "tr -d '\\r' < app.py",
    "grep -n '' app.py",
    "grep Error $ECO/7",
    "tail -n +61 $ECO/7",
    "sed -n 100,140p server.log",
    "cat CHANGE.LOG",
    "cat logs/handler.py",
    "cat server.log app.py",
    "pytest -q; cat app.py",
    "python generate.py > models.py && cat models.py",
    "git show HEAD~1:app.py",
    "tar xzOf a.tgz a/app.py",
    "bsdtar -xOf a.tgz a/app.py",
    "find . -name '*.py' -exec cat {} +",
    "find . -name '*.py' -exec sh -c 'head -3 $1' _ {} \\;",
    "fd -e py -x cat",
    "git ls-files | xargs -n1 head -3",
    "ls | sudo xargs cat",
    'for f in *.py; do echo "== $f"; cat "$f"; done',
    'while read -r line; do echo "$line"; done < app.py',
    'echo "$(cat app.py)"',
    'echo "$(<app.py)"',
    'text=$(sed -n 1,9p app.py); printf "%s" "$text"',
    "bash <<'EOF'\ncd src\ncat app.py\nEOF",
    "gzip -dc notes.txt.gz",
    "unzip -p a.whl a/app.py",
    "xxd app.bin | head",
    "perl -ne 'print if 1..20' app.py",
    "python3 -c \"print(open('app.py').read())\"",
    "python - <<'EOF'\nimport inspect, json\nprint(inspect.getsource(json.dumps))\nEOF",
    "curl -s https://example.org/repo/main/app.py",
]
WRAPPINGS = [
    "cd src && {}",
    "({}) 2>&1",
    "{{ {}; }} | head -50",
    "LC_ALL=C timeout 5 {}",
    "sudo -u web {}",
    "busybox {}",
    "uv run {}",
    "test -f app.py && {} || echo missing",
    "if true; then {}; fi",
    "show() {{ {}; }}; show",
    'bash -lc "{}"',
    'bash -euo pipefail -c "{}"',
    'eval "{}"',
    "ssh host {}",
    'ssh -p 22 host "cd app && {}"',
    'su web -c "{}"',
    "docker compose exec web {}",
    'docker exec box sh -c "{}"',
    "kubectl exec pod -- {}",
    "{} >&2",
    "{} 2>/dev/null",
    "cat > new.py <<'EOF'\nx = 1\nEOF\n{}",
]
OTHERS = {
    Intent.LOG_FOLDER: [
        "cat logs/web",
        "tail -n 500 /var/log/syslog.1",
        "cat Logs/run.txt",
        "cat nohup.out",
        "tail -n 150 server.out",
        "tail -n 500 access_log",
    ],
    Intent.DIFF: [
        "git diff | head -80",
        "git show HEAD",
        "git log -p -3",
        "git log -L 1,5:app.py",
        "git stash show -p",
        "git -C repo log -1 -U3",
        "git log --word-diff",
        "git log --cc",
        "git diff-tree -p HEAD",
        "git diff --stat -p",
        "git status -vv",
        "diff <(cat a) <(cat b)",
        "gh pr diff 3",
        "ssh host 'cd app && git log -p --word-diff'",
        "docker exec box git show",
        "git submodule foreach git diff",
        "git rebase --show-current-patch",
        "difft a.py b.py",
        "black --diff .",
    ],
    Intent.SEARCH: [
        "grep -rn foo src | head -n 20",
        "cd src && rg foo | sort -k 2 | cut -d : -f 1",
        "git grep foo; echo ---; ls -la",
        "grep -n cat app.py",
        "find . -name '*.py' | xargs grep -l foo",
        "find . -name '*.py' -exec grep -n foo {} +",
        "sed -i s/a/b/ app.py && grep -n b app.py",
        "grep ERROR server.log",
    ],
    Intent.OTHER: [
        "pytest 2>&1 | tail --lines 40",
        "pytest | sed -e s/a/b/ -e 1d | awk -F : '{print $1}' | cat -",
        "make 2>&1 | grep error",
        "cargo fmt",
        "make > out.txt 2>&1; tail -40 out.txt",
        "cat server.log",
        "head -c 3000 /dev/urandom | base64",
        "tail -n 900 SERVER.LOG.1",
        "sed s/secret/xxx/ server.log",
        "docker exec web tail -n 900 /srv/app.log",
        "for n in 1 2; do pytest; done; tail run.log",
        "cat > t.py <<'EOF'\nprint(1)\nEOF\npython t.py",
        "sed -Ei s/a/b/ app.py && pytest",
        "sed --in-place s/a/b/ app.py && pytest",
        "cat a.py > b.py && pytest",
        "cat query.sql | psql",
        "kill $(cat pid); pytest; echo $?",
        "alembic upgrade head",
        "git diff --stat",
        "git log -S -p",
        "git -c a=b log",
        "git add -u",
        "apt-get install -y less vim",
        "find tests -name '*.py' | xargs pytest",
        "find . -name '*.c' -exec gcc -c {} +",
        "grep -n foo app.py && pytest",
    ],
}


def intent(text):
    return intent_of(parse_command(text))


@pytest.mark.parametrize("command", READS)
def test_a_read_is_a_read(command):
    assert intent(command) is Intent.READ


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("read", ["cat app.py", "sed -n 1,90p app.py", "nl -ba app.py | tail -n 90"])
def test_a_wrapped_read_of_a_file_that_looks_like_a_test_run_is_exact(wrapping, read):
    shown = show(wrapping.format(read), load_case(CORPUS / "pytest-color-cart").stdout)
    assert shown.content == shown.baseline


@pytest.mark.parametrize(("expected", "command"), [(kind, text) for kind in OTHERS for text in OTHERS[kind]])
def test_other_commands(expected, command):
    assert intent(command) is expected


@given(st.sampled_from([text for texts in OTHERS.values() for text in texts]), st.sampled_from(READS))
@example("git diff | head -80", "sed -n 100,140p server.log")
def test_no_neighbour_hides_a_read(other, read):
    assert intent(f"{other}\n{read}") is intent(f"{read}\n{other}") is Intent.READ


@given(st.lists(st.sampled_from([*" ;|<>'\"-$()", "cat ", "sh -c ", "git grep ", "find ", "-exec ", "-n"])))
def test_any_text_has_an_intent(pieces):
    assert intent("".join(pieces)) in Intent


def test_escapes_are_text_only_in_a_search_of_files_that_asks_for_no_colour():
    text = ["grep -n RED colors.sh", "rg --color=never RED", "git grep RED"]
    colour = [
        "grep --color=always a b",
        "rg -p a",
        "git grep --color a",
        "grep a run.log",
        "make | grep a",
        "ls",
    ]
    assert [command for command in text + colour if quotes_escapes(parse_command(command))] == text
