"""Everyday commands, and the options with which they do nothing worse than their plain form.

`Bash(git commit:usual-options)` covers `git commit -am "Fix it"`, but not `git commit --amend`. An option is
left out of the table if it deletes, rewrites, publishes, skips a check or names another program to run.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

from eco.command.parse import Word
from eco.command.wrappers import unwrap


class Routine(NamedTuple):
    options: str
    """One that ends in `=` takes a value. One that ends in `#` may be followed by a number, as in `-j8`."""
    takes_operands: bool = True
    """False where an operand would choose another job, as `clean` does after `make`."""


_CARGO = (
    "-q --quiet -v --verbose --release --workspace --all --all-targets --all-features --no-default-features"
    " --lib --bins --tests --locked --offline -p= --package= --features= --bin= --test= -j= --message-format="
)
_GO = "-v -race -tags="
_JS_TESTS = (
    "-- --run --silent --verbose --coverage --runInBand --no-coverage --bail --ci --watch=false"
    " --watchAll=false --reporter=verbose --reporter=dot -t= --testNamePattern= --testPathPattern="
)
_GRADLE = Routine(
    "-q --quiet -i --info --offline --no-daemon --stacktrace --console= --tests=", takes_operands=False
)
_MAVEN = Routine("-q -B -o -am -pl= -Dtest=", takes_operands=False)
_DOTNET = Routine("--no-build --no-restore --nologo -c= -v= --configuration= --verbosity= --filter=")
_MAKE = Routine("-j# -s -k --no-print-directory", takes_operands=False)
_SCRIPT = Routine("-s --silent", takes_operands=False)

_ROUTINES = {
    "git add": Routine("-- -A --all -u --update -N --intent-to-add -v"),
    "git commit": Routine(
        "-- -a --all -q --quiet -s --signoff -S --allow-empty -m= --message= -F= --file= --author= --trailer="
    ),
    "git branch": Routine("-a --all -r -v -vv --list --show-current", takes_operands=False),
    "git checkout -b": Routine("-q"),
    "git switch -c": Routine("-q"),
    "mkdir": Routine("-p"),
    # Python
    "pytest": Routine(
        "-q --quiet -v --verbose -x --exitfirst -s -l --lf --ff --co --collect-only --no-header --no-cov"
        " --disable-warnings -ra -rA -rf -rs -rN --cov --cov= --cov-report=term --cov-report=term-missing"
        " -k= -m= -n= --tb= --maxfail= --durations= --deselect= --ignore= --color="
    ),
    "unittest": Routine("-q -v -f -b -k= -s= -p="),
    "python manage.py test": Routine("--keepdb --failfast -k= -v="),
    "flake8": Routine("--max-line-length= --select= --ignore="),
    "pylint": Routine("-E --disable="),
    "pyright": Routine("-p="),
    "black --check": Routine("-q --diff"),
    "mypy": Routine("--strict --pretty --ignore-missing-imports -p= -m="),
    "ruff check": Routine("-q --quiet --diff --statistics --select= --ignore= --output-format="),
    "ruff format --check": Routine("-q --quiet --diff"),
    # JavaScript
    "jest": Routine(_JS_TESTS),
    "vitest run": Routine(_JS_TESTS),
    "mocha": Routine("--bail --exit -g= --grep= --timeout="),
    "playwright test": Routine("-x -g= --grep= --project= --workers= --reporter=line --reporter=list"),
    "deno test": Routine("--filter="),
    "prettier --check": Routine(""),
    "node --test": Routine("--test-name-pattern="),
    "eslint": Routine("--quiet --ext= --max-warnings="),
    "tsc --noEmit": Routine("-p= --project="),
    # Rust and Go
    "cargo build": Routine(_CARGO, takes_operands=False),
    "cargo check": Routine(_CARGO, takes_operands=False),
    "cargo clippy": Routine(f"{_CARGO} -- -D= -W=", takes_operands=False),
    "cargo test": Routine(f"{_CARGO} --doc --no-fail-fast -- --nocapture --exact --test-threads="),
    "cargo nextest run": Routine(f"{_CARGO} --no-fail-fast --no-capture -E="),
    "gofmt -l": Routine("-d -s"),
    "go build": Routine(_GO),
    "go vet": Routine(_GO),
    "go test": Routine(f"{_GO} -short -cover -failfast -run= -count= -timeout="),
    # Ruby, PHP, Elixir, Swift and .NET
    "rspec": Routine("-b --fail-fast --only-failures -e= --example= --seed="),
    "rails test": Routine("-v -b -f -n= --name="),
    "phpunit": Routine("--testdox --stop-on-failure --filter= --testsuite="),
    "mix test": Routine("--failed --stale --trace --only= --seed="),
    "swift test": Routine("--parallel --filter=", takes_operands=False),
    "dotnet build": _DOTNET,
    "dotnet test": _DOTNET,
    # C
    "make": _MAKE,
    "cmake --build": Routine("-j# --parallel# -v --verbose --config="),
    "ctest": Routine("-j# -V --output-on-failure --rerun-failed -R= -E= --test-dir=", takes_operands=False),
}
for _target in ("all", "build", "check", "lint", "test"):
    _ROUTINES[f"make {_target}"] = _MAKE
for _task in ("build", "check", "test"):
    _ROUTINES[f"gradle {_task}"] = _ROUTINES[f"gradlew {_task}"] = _GRADLE
for _phase in ("compile", "test", "verify"):
    _ROUTINES[f"mvn {_phase}"] = _ROUTINES[f"mvnw {_phase}"] = _MAVEN
for _manager in ("npm", "pnpm", "yarn", "bun"):
    _ROUTINES[f"{_manager} test"] = _ROUTINES[f"{_manager} run test"] = Routine(_JS_TESTS)
    for _script in ("build", "lint", "typecheck"):
        _ROUTINES[f"{_manager} run {_script}"] = _ROUTINES[f"{_manager} {_script}"] = _SCRIPT

# Options that come before the subcommand. They stay in the rule as they are, and do not change the routine.
_LEADING_OPTIONS = {
    "git": r"--no-pager|-C VALUE|-c user\.(name|email)=VALUE",
    "make": r"-C VALUE",
    "mvn": r"-q|-B|-pl VALUE",
    "mvnw": r"-q|-B|-pl VALUE",
    "npm": r"(--prefix|-w) VALUE",
    "pnpm": r"(--filter|-F|-C) VALUE",
}
_PLAIN_VALUE = r"[\w./@+-]+"  # Nothing that bash would expand.
_KIND_OF_TESTS = re.compile(r"(?<= run test):(unit|integration|e2e|ci)$")  # npm run test:unit
# A judgement: enough for a name with a few leading options.
_MOST_WORDS_IN_A_NAME = 9

_ASSIGNMENT = re.compile(r"\w+=")
# One argument in double quotes, which holds no variable: "$(cat <<'EOF' ...)". What it runs is judged too.
_QUOTED_SUBSTITUTION = re.compile(r'"(?:[^"$\\]|\\.|\$\()*"', re.DOTALL)
_LINES_OF_TEXT = re.compile(r"\$'\w[^'\\]*(?:\\n[^'\\]*)+'")  # $'Fix it\n\nBecause...'
# A glob with a plain start cannot become an option: src/*.py
_PLAIN_GLOB = re.compile(r"[\w.][\w./*?-]*")


def count_name_words(argv: Sequence[str]) -> int:
    """Count the words that name a routine: two in `git add a.py`, and none if it is no routine."""
    for count in range(min(len(argv), _MOST_WORDS_IN_A_NAME), 0, -1):
        if _look_up(argv[:count]):
            return count
    return 0


def routine_named(words: Sequence[str]) -> Routine | None:
    """Return the routine that a rule's words name, such as `CI=1 uv run pytest`, or None."""
    if any(word.endswith("xargs") for word in words):  # It would add arguments that nobody has seen.
        return None
    return _look_up(unwrap(list(dropwhile(_ASSIGNMENT.match, words))))


def _look_up(argv: Sequence[str]) -> Routine | None:
    """Return the routine with just this name. `git -C src add` is named `git add`."""
    program, _, rest = " ".join(argv).partition(" ")
    if options := _LEADING_OPTIONS.get(program):
        if any(" " in word for word in argv):  # It would pass for several words.
            return None
        rest = re.sub(rf"^(({options.replace('VALUE', _PLAIN_VALUE)})( |$))+", "", rest)
    return _ROUTINES.get(_KIND_OF_TESTS.sub("", f"{program} {rest}".strip()))


def are_usual(arguments: Sequence[Word], routine: Routine) -> bool:
    """Say whether each argument is one of the routine's options, the value of one, or an operand."""
    options = routine.options.split()
    expected = ""  # `=` or `#`, if the last option may take this word.
    for word in arguments:
        if expected == "=":
            is_usual, expected = _is_value(word), ""
        elif expected == "#" and word.text.isdecimal():
            is_usual, expected = True, ""
        elif word.text.startswith("-") and word.literal:
            following = _match_option(word.text, options)
            is_usual, expected = following is not None, following or ""
        else:
            is_usual, expected = routine.takes_operands and _is_operand(word), ""
        if not is_usual:
            return False
    return True


def _match_option(word: str, options: Sequence[str]) -> str | None:
    """Return what may follow an option: `=` for a value, `#` for a number, or nothing. None if unlisted."""
    for following in ("", "=", "#"):
        if word + following in options and not word.endswith(("=", "#")):
            return following
    name, equals, _ = word.partition("=")
    if equals and name + equals in options:  # --tb=short
        return ""
    if word.startswith("--") or len(word) < 3:
        return None

    # Several letters in one word: the first is an option, and the rest is its number or more options.
    # Any other value must stand apart, where the checks on files can see it: `-F.env` would slip past them.
    first, rest = word[:2], word[2:]
    if first == "-m" and "-m=" in options:  # -m"Fix it" names no file.
        return ""
    if rest.isdecimal() and (f"{first}=" in options or f"{first}#" in options):  # -j8
        return ""
    if first in options and rest[0].isalpha():  # -am
        return _match_option(f"-{rest}", options)
    return None


def _is_value(word: Word) -> bool:
    """Say whether a word is sure to be taken as one option's value."""
    if not word.literal and not (
        _QUOTED_SUBSTITUTION.fullmatch(word.source) or _LINES_OF_TEXT.fullmatch(word.source)
    ):
        return False
    # Some programs would take `-u` for another option even here. A message may start with "- ".
    return not re.match(r"-\S", word.text)


def _is_operand(word: Word) -> bool:
    """Say whether a word is sure to be no option. `@FILE` takes options from that file."""
    if word.literal:
        return not word.text.startswith("@")
    return bool(_PLAIN_GLOB.fullmatch(word.source))
