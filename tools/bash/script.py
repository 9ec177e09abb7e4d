"""The script that bash is started with, what it is sent, and what it reports back.

The directory and the command come on stdin: arguments have a size limit, and this way the shell can start
before they are known. The shell reports its directory and its pipelines' exit codes on a pipe of their own.

All of it is fit for bash 3.2, which macOS has. There an EXIT trap turns a fatal error into exit code 0, and
any trap overwrites PIPESTATUS.
"""

import os
import re
import signal
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from tools.bash.old_bash import choose_bash

MAX_REPORT_BYTES = 1 << 16
_REPORTS = 253  # A high descriptor, out of the way of scripts.
_OBSERVED_COMMANDS = 2_000  # Past this many the trap is removed, or it would slow a long loop.
_MAX_PIPELINES = 5
_TRAPS_SUIT_PIPELINES = 44  # Before bash 4.4, a DEBUG trap could corrupt the pipeline that it ran in.
_LATER_STAGE = re.compile(r"(?<!\|)\|&?[\s\\]*([\w./-]+)")  # `tail` in `make | tail`
_SUCCESS = {"0", str(128 + signal.SIGPIPE)}

# The closing `@.` keeps the command's last newlines and proves that all of it came.
_RECEIVE = r"""
IFS= read -rd '' __text && builtin cd -- "$__text" || exit 126;
IFS= read -rd '' __stages; __text=$(</dev/stdin); [[ $__text == *@. ]] || exit 126;
__text=${__text:0:${#__text}-2}; unset OLDPWD; SECONDS=0 __seen=0 __folder=$PWD __trapped=;
"""

# Runs before each command, so that `exit` and `exec` lose nothing. Its arguments are the last pipeline's exit
# codes, then `$_`, which thereby keeps its value. It fails to ask for its removal: `set -v` would print it.
# Subshells report at the same time, so the codes go in one write, with a NUL on each side.
_OBSERVE = rf"""
__observe() {{
  [[ ${{PWD-}} == "$__folder" || ${{BASHPID-$$}} != "$$" ]] ||
    {{ __folder=${{PWD-}}; builtin pwd; builtin printf '\0'; }} >&{_REPORTS};
  (( $# < 3 )) || [[ -f ${{BASH_SOURCE[1]-}} ]] ||
    {{ builtin printf -v __stage_codes '%s ' "${{@:1:$#-1}}"; builtin printf '\0%s\0' "$__stage_codes"; }}
    >&{_REPORTS};
  [[ ! $__stages ]] || __watch_subshell;
  case $BASH_COMMAND in "set -v"* | "set -"[a-z]*v*) return 1; esac;
  (( ++__seen < {_OBSERVED_COMMANDS} ));
}};
"""

# `set -T` takes the trap into functions and subshells, and an empty RETURN or EXIT trap sets it off at their
# end. A subshell gets one only when it starts a pipeline, since it can then no longer hand its process id to
# its last program. The command's own traps win.
_WATCH_SUBSHELL = """
__watch_subshell() {
  case $BASH_COMMAND in "trap "*DEBUG* | "trap "*RETURN*) set +T;; "trap "*) __trapped=$BASHPID;; esac;
  [[ $BASHPID == "$$" || $BASHPID == "$__trapped" || $__stages != *" ${BASH_COMMAND%% *} "* ]] ||
    trap '{ :; } 2>/dev/null' EXIT;
};
"""

# Only a command that may pipe or move pays for the trap.
_SET_TRAPS = """
case $(( BASH_VERSINFO[0] * 10 + BASH_VERSINFO[1] < {version} )):$__text in
  1:*"|"*) __stages=;;
  *"|"* | *cd* | *pushd*)
    [[ ! $__stages ]] || {{ set -T; trap '{{ :; }} 2>/dev/null' RETURN; }};
    trap '{{ __observe "${{PIPESTATUS[@]}}" "${{_-}}" || trap - DEBUG ERR; }} 2>/dev/null' DEBUG ERR;;
esac;
"""

_LEAVE = """
{ __code=$? __codes=("${PIPESTATUS[@]}"); set +exv; __observe "${__codes[@]}" ""; } 2>/dev/null;
exit "$__code"
"""

# `eval` overwrites the last pipeline's exit codes and sets off an ERR trap again, so a line added to the
# command leaves first. That is safe only with no open heredoc or `&&`, which the subshell parses it to see.
_ADD_LEAVE = rf"""
[[ $__text == *"|"* || $__text == *trap* ]] && (eval "exit 0; {{ $__text"$'\n}}') 2>/dev/null &&
  __text+=$'\n''{_LEAVE}';
"""

# Git asks this in place of an editor. It runs one that the command itself names, by `git -c` or by a
# variable, and otherwise leaves the file as it is. An editor from the user's settings would wait for ever.
_GIT_EDITOR = (
    "e=$(git config --show-scope {setting}); case $e in command*) e=${{e#command?}};; *) e={fallback};; esac;"
    ' [ "$e" = false ] || sh -c "$e \\"\\$@\\"" editor'
)
# A command that names a setting may store it first, with `git config`.
_YIELD_EDITORS = """
[[ $__text != *core.editor* ]] || unset GIT_EDITOR;
[[ $__text != *sequence.editor* ]] || unset GIT_SEQUENCE_EDITOR;
"""

# Nobody is there to answer, so pagers and editors are bypassed and credential prompts fail.
_UNATTENDED = {
    "PAGER": "cat",
    "EDITOR": "false",
    "GIT_EDITOR": _GIT_EDITOR.format(setting="core.editor", fallback="${VISUAL:-${EDITOR:-false}}"),
    "GIT_SEQUENCE_EDITOR": _GIT_EDITOR.format(setting="sequence.editor", fallback="$(git var GIT_EDITOR)"),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
}
# These outrank PAGER and EDITOR: ours, and a command's own.
_OUTRANKING = ("VISUAL", "GIT_PAGER", "MANPAGER", "GH_PAGER", "AWS_PAGER")


class ShellReport(Struct, frozen=True):
    cwd: Path | None
    """Where the shell ended up, if it moved."""
    pipelines: str
    """A line about the pipelines in which a stage before the last failed, if there were any."""


def bash_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """With the first part of the script, and the defaults for a command that nobody watches."""
    inherited = {name: value for name, value in environment.items() if name not in _OUTRANKING}
    # As an argument, this would fill the output of every `ps`.
    traps = _SET_TRAPS.format(version=_TRAPS_SUIT_PIPELINES)
    setup = _one_line(
        "unset __setup;", _OBSERVE, _WATCH_SUBSHELL, _RECEIVE, _YIELD_EDITORS, _ADD_LEAVE, traps
    )
    return inherited | _UNATTENDED | {"__setup": setup}


def bash_arguments(reports: int, stdin: int | None) -> list[str]:
    """Both are descriptors that bash inherits. Without `stdin`, the command reads /dev/null."""
    # First, since `stdin` may have the number that the reports are about to get.
    take_stdin = "</dev/null" if stdin is None else f"<&{stdin} {stdin}<&-"
    take_reports = "" if reports == _REPORTS else f"{_REPORTS}>&{reports} {reports}>&-"
    run = f'eval "$__setup"; exec {take_stdin} {take_reports}; eval "unset __text; $__text";'
    return [choose_bash(), "-c", _one_line(run, _LEAVE), "bash"]


def _one_line(*steps: str) -> str:
    """So that line numbers in errors are the command's own."""
    return " ".join(" ".join(steps).split())


def request(command: str, cwd: Path) -> bytes:
    """What to send on bash's stdin."""
    may_nest = "(" in command or "{" in command
    stages = "".join(f" {name} " for name in set(_LATER_STAGE.findall(command))) if may_nest else ""
    # Without the slash, bash would take the NUL for part of a last character that is not UTF-8.
    return os.fsencode(f"{os.path.join(cwd, '')}\0{stages}\0{command}@.")


def exit_code(returncode: int) -> int:
    """As a shell gives it: 128 and the signal's number for a process that was killed."""
    return returncode if returncode >= 0 else 128 - returncode


def read_report(data: bytes) -> ShellReport:
    """Each record ends in NUL, and is a directory or a pipeline's exit codes."""
    records = [os.fsdecode(record) for record in data.split(b"\0")[:-1]]
    folders = [Path(record.removesuffix("\n")) for record in records if record.startswith("/")]
    pipelines = [record.split() for record in dict.fromkeys(records) if record.replace(" ", "").isdecimal()]
    failed = [" | ".join(codes) for codes in pipelines if not _SUCCESS.issuperset(codes[:-1])]
    note = f"Pipeline exit codes: {', '.join(failed[-_MAX_PIPELINES:])}" if failed else ""
    return ShellReport(folders[-1] if folders else None, note)
