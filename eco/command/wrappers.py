"""Programs whose job is to run another program."""

from collections.abc import Sequence
from posixpath import basename

from eco.text.pattern import Pattern

_NODE_OPTIONS = "-p --package -c --call -w --workspace --filter -C --dir"
# Each wrapper's words, and those of its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-I -n -P -L -d -E -s -a",
    "xvfb-run": "-s -n",
    "bunx": _NODE_OPTIONS,
    "npx": _NODE_OPTIONS,
    "npm exec": _NODE_OPTIONS,
    "pnpm exec": _NODE_OPTIONS,
    "pnpm dlx": _NODE_OPTIONS,
    "yarn dlx": _NODE_OPTIONS,
    "bundle exec": "",
    "conda run": "-n -p --name --prefix",
    "hatch run": "",
    "pdm run": "",
    "pipenv run": "",
    "pipx run": "--spec",
    "poetry run": "",
    "python -m": "",
    "uv run": "-p --python --with --extra --group --project --directory --package --env-file",
    "uvx": "-p --python --with --from",
}
_VERSIONED = Pattern(r"(?P<name>python|pip)[\d.]+")  # python3.12
_ASSIGNMENT_OR_DURATION = Pattern(r"\w+=|[\d.]+[smhd]?$")  # env A=1, timeout 5m


def unwrap(words: Sequence[str]) -> tuple[str, ...]:
    """Return the innermost program and its arguments.

    `timeout 60 uv run python3 -m pytest -q` gives `("pytest", "-q")`. A wrapper that is given no program, as
    in `env -i`, is the program itself.
    """
    if not words:
        return ()
    start = 0
    while wrapper := _find_wrapper(words, start):
        wrapped_at = _skip_wrapper(words, start, wrapper)
        if wrapped_at >= len(words):
            break
        start = wrapped_at
    return (_program_name(words[start]), *words[start + 1 :])


def _find_wrapper(words: Sequence[str], start: int) -> str | None:
    """Return the wrapper that starts at this word. One of two words, such as `uv run`, comes first."""
    program = _program_name(words[start])
    two_words = " ".join([program, *words[start + 1 : start + 2]])
    if two_words in _WRAPPERS:
        return two_words
    return program if program in _WRAPPERS else None


def _skip_wrapper(words: Sequence[str], start: int, wrapper: str) -> int:
    """Return the index of the first word after a wrapper and its own options."""
    options_with_value = _WRAPPERS[wrapper].split()
    index = start + len(wrapper.split())
    while index < len(words):
        word = words[index]
        if word in options_with_value:
            index += 2
        elif word.startswith("-") or _ASSIGNMENT_OR_DURATION.match(word):
            index += 1
        else:
            break
    return index


def _program_name(word: str) -> str:
    """Drop a program's folder and version: `/usr/bin/python3.12` gives `python`."""
    name = basename(word)
    versioned = _VERSIONED.fullmatch(name)
    return versioned["name"] if versioned else name
