"""The script that bash is started with, what it is sent, and what it reports back.

Each command gets a new bash, which goes through these steps:

    1. receive     read the directory and the command from stdin, and go to that directory
    2. set traps   so that `__observe` runs before each simple command, if there may be anything to observe
    3. run         `eval` the command
    4. leave       observe once more, and exit with the command's code

The command comes on stdin because arguments have a size limit, and because this way the shell can start
before the command is known. `__observe` reports on a pipe of its own. For `cd src; false | cat` it writes the
records `/project/src` and `1 0`, from which the next command gets its directory and the result a note.

All of it is fit for bash 3.2, which macOS has. There an EXIT trap turns a fatal error into exit code 0, and
any trap overwrites PIPESTATUS, so only a command's last pipeline is reported.
"""

import os
import re
import signal
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from tools.bash.old_bash import choose_bash

MAX_REPORT_BYTES = 1 << 16  # What a pipe holds on Linux.
_REPORTS = 253  # A high descriptor, out of the way of scripts.
_MAX_OBSERVED_COMMANDS = 2_000  # A judgement. Past this the trap is removed, or it would slow a long loop.
_MAX_NOTED_PIPELINES = 5  # A judgement: the last few are the ones that explain a result.
_TRAPS_SUIT_PIPELINES = 44  # Before bash 4.4, a DEBUG trap could corrupt the pipeline that it ran in.
_LATER_STAGE = re.compile(r"(?<!\|)\|&?[\s\\]*([\w./-]+)")  # `tail` in `make | tail`
# `yes | head` ends `yes` with SIGPIPE, which is no failure.
_SUCCESS = {"0", str(128 + signal.SIGPIPE)}

# The pieces of shell below are joined into one line, so each statement ends in `;`. Lines that start with `#`
# are dropped first. They share these variables:
#
#   __text      the command
#   __stages    the programs that follow a `|`, if a subshell or function may hold that pipeline: " tail  wc "
#   __folder    the directory that was last reported
#   __seen      how many commands have been observed
#   __trapped   the process id of a subshell that has set a trap of its own

_RECEIVE = r"""
IFS= read -rd '' __text && builtin cd -- "$__text" || exit 126;
IFS= read -rd '' __stages;
__text=$(</dev/stdin);
# The closing `@.` has kept the command's last newlines, and proves that all of it came.
[[ $__text == *@. ]] || exit 126;
__text=${__text:0:${#__text}-2};
# Hide that the shell has moved, and that it may have been waiting.
unset OLDPWD;
SECONDS=0;
__seen=0 __folder=$PWD __trapped=;
"""

# This runs before each command, so that `exit` and `exec` lose nothing. Its arguments are the last pipeline's
# exit codes and then `$_`, which thereby keeps its value. It returns 1 to have the trap removed, since
# `set -v` would print a function that removed the trap itself.
_OBSERVE = rf"""
__observe() {{
  # Report a new directory, unless this is a subshell.
  if [[ ${{PWD-}} != "$__folder" && ${{BASHPID-$$}} == "$$" ]]; then
    __folder=${{PWD-}};
    {{ builtin pwd; builtin printf '\0'; }} >&{_REPORTS};
  fi;
  # Report two or more exit codes, unless they are those of a file that the command has sourced.
  if (( $# >= 3 )) && [[ ! -f ${{BASH_SOURCE[1]-}} ]]; then
    builtin printf -v __stage_codes '%s ' "${{@:1:$#-1}}";
    # Subshells report at the same time, so this is one write, with a NUL on each side.
    builtin printf '\0%s\0' "$__stage_codes" >&{_REPORTS};
  fi;
  if [[ $__stages ]]; then __watch_subshell; fi;
  case $BASH_COMMAND in "set -v"* | "set -"[a-z]*v*) return 1; esac;
  (( ++__seen < {_MAX_OBSERVED_COMMANDS} ));
}};
"""

# No command follows a subshell's last pipeline, so nothing would observe it. An empty EXIT trap supplies one.
_WATCH_SUBSHELL = """
__watch_subshell() {
  # The command's own traps win.
  case $BASH_COMMAND in
    "trap "*DEBUG* | "trap "*RETURN*) set +T;;
    "trap "*) __trapped=$BASHPID;;
  esac;
  if [[ $BASHPID != "$$" && $BASHPID != "$__trapped" ]]; then
    # Only once it starts a pipeline: with a trap, it can no longer hand its process id to its last program.
    if [[ $__stages == *" ${BASH_COMMAND%% *} "* ]]; then trap '{ :; } 2>/dev/null' EXIT; fi;
  fi;
};
"""

# Only a command that may pipe or move pays for the trap.
_SET_TRAPS = """
__is_old=$(( BASH_VERSINFO[0] * 10 + BASH_VERSINFO[1] < {version} ));
case $__is_old:$__text in
  1:*"|"*)
    __stages=;;
  *"|"* | *cd* | *pushd*)
    # `set -T` takes the trap into functions and subshells. A RETURN trap sets it off as a function ends.
    if [[ $__stages ]]; then set -T; trap '{{ :; }} 2>/dev/null' RETURN; fi;
    trap '{{ __observe "${{PIPESTATUS[@]}}" "${{_-}}" || trap - DEBUG ERR; }} 2>/dev/null' DEBUG ERR;;
esac;
"""

_LEAVE = """
{ __code=$? __codes=("${PIPESTATUS[@]}"); set +exv; __observe "${__codes[@]}" ""; } 2>/dev/null;
exit "$__code"
"""

# When `eval` returns, it overwrites the last pipeline's exit codes and sets off an ERR trap again. So a line
# is added to the command, which leaves before that.
_ADD_LEAVE = rf"""
if [[ $__text == *"|"* || $__text == *trap* ]]; then
  # An open heredoc or a last `&&` would swallow that line. To rule those out, a subshell parses the command
  # inside braces, and exits before it runs any of it.
  if (eval "exit 0; {{ $__text"$'\n}}') 2>/dev/null; then __text+=$'\n''{_LEAVE}'; fi;
fi;
"""

# Git runs this in place of an editor, since one from the user's settings would wait for ever. It runs an
# editor that the command itself names, by `git -c` or by a variable, and otherwise leaves the file as it is.
_GIT_EDITOR = r"""
e=$(git config --show-scope {setting});
# A setting from `git -c` has the scope `command`, which is followed by a tab.
case $e in command*) e=${{e#command?}};; *) e={fallback};; esac;
[ "$e" = false ] || sh -c "$e \"\$@\"" editor
"""
# A command that names a setting may store it first, with `git config`.
_YIELD_EDITORS = """
[[ $__text != *core.editor* ]] || unset GIT_EDITOR;
[[ $__text != *sequence.editor* ]] || unset GIT_SEQUENCE_EDITOR;
"""

# Nobody is there to answer, so pagers and editors are bypassed and credential prompts fail.
_UNATTENDED = {
    "PAGER": "cat",
    "EDITOR": "false",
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
    """Return the environment to start bash with: with defaults for a command that nobody watches.

    It also carries the first part of the script, which as an argument would fill the output of every `ps`.
    """
    inherited = {name: value for name, value in environment.items() if name not in _OUTRANKING}
    message_editor = _GIT_EDITOR.format(setting="core.editor", fallback="${VISUAL:-${EDITOR:-false}}")
    rebase_editor = _GIT_EDITOR.format(setting="sequence.editor", fallback="$(git var GIT_EDITOR)")
    traps = _SET_TRAPS.format(version=_TRAPS_SUIT_PIPELINES)
    setup = ["unset __setup;", _OBSERVE, _WATCH_SUBSHELL, _RECEIVE, _YIELD_EDITORS, _ADD_LEAVE, traps]
    scripts = {
        "GIT_EDITOR": _join_lines(message_editor),
        "GIT_SEQUENCE_EDITOR": _join_lines(rebase_editor),
        "__setup": _join_lines(*setup),
    }
    return inherited | _UNATTENDED | scripts


def bash_arguments(reports: int, stdin: int | None) -> list[str]:
    """Return the command line that starts bash.

    `reports` and `stdin` are descriptors that bash inherits. Without `stdin`, the command reads /dev/null.
    """
    # stdin is moved first, since it may have the number that the reports are about to get.
    move_stdin = "</dev/null" if stdin is None else f"<&{stdin} {stdin}<&-"
    move_reports = "" if reports == _REPORTS else f"{_REPORTS}>&{reports} {reports}>&-"
    run = f'eval "$__setup"; exec {move_stdin} {move_reports}; eval "unset __text; $__text";'
    name_in_errors = "bash"
    return [choose_bash(), "-c", _join_lines(run, _LEAVE), name_in_errors]


def _join_lines(*pieces: str) -> str:
    """Join pieces of shell into one line without comments, so that errors give the command's own lines."""
    lines = (line.strip() for piece in pieces for line in piece.split("\n"))
    return " ".join(line for line in lines if line and not line.startswith("#"))


def request(command: str, cwd: Path) -> bytes:
    """Return what to send on bash's stdin: the directory, `__stages` and the command, with NULs between."""
    stages = ""
    if "(" in command or "{" in command:  # Otherwise it has no subshell and no function.
        stages = "".join(f" {program} " for program in set(_LATER_STAGE.findall(command)))
    # Without a last slash, bash would take the NUL for part of a last character that is not UTF-8.
    directory = os.path.join(cwd, "")
    return os.fsencode(f"{directory}\0{stages}\0{command}@.")


def exit_code(returncode: int) -> int:
    """Turn Python's return code into a shell's, which for a killed process is 128 and the signal's number."""
    return returncode if returncode >= 0 else 128 - returncode


def read_report(data: bytes) -> ShellReport:
    """Read what `__observe` wrote. Each record ends in NUL, and is a directory or a pipeline's exit codes."""
    cwd = None
    failed: dict[str, None] = {}  # In order, and each only once.
    for raw_record in data.split(b"\0")[:-1]:
        record = os.fsdecode(raw_record)
        if record.startswith("/"):
            cwd = Path(record.removesuffix("\n"))
        elif record.replace(" ", "").isdecimal():
            codes = record.split()
            if not _SUCCESS.issuperset(codes[:-1]):  # The last stage's code is the pipeline's own.
                failed[" | ".join(codes)] = None

    noted = list(failed)[-_MAX_NOTED_PIPELINES:]
    return ShellReport(cwd, f"Pipeline exit codes: {', '.join(noted)}" if noted else "")
