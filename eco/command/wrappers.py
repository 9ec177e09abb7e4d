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
_VERSIONED = Pattern(r"(python|pip)[\d.]+")
_SETTING = Pattern(r"\w+=|[\d.]+[smhd]?$")


def unwrap(words: Sequence[str]) -> tuple[str, ...]:
    """`timeout 60 uv run python3 -m pytest -q` gives `("pytest", "-q")`."""
    start = 0
    while start < len(words):
        program = _program(words[start])
        name = " ".join((program, *words[start + 1 : start + 2]))
        if name not in _WRAPPERS:
            name = program
        if name not in _WRAPPERS or (inner := _wrapped_at(words, start, name)) >= len(words):
            return (program, *words[start + 1 :])
        start = inner
    return ()


def _wrapped_at(words: Sequence[str], start: int, wrapper: str) -> int:
    at = start + len(wrapper.split())
    while at < len(words) and (words[at].startswith("-") or _SETTING.match(words[at])):
        at += 2 if words[at] in _WRAPPERS[wrapper].split() else 1
    return at


def _program(word: str) -> str:
    name = basename(word)
    return versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name
