"""The one table of the ways to ask for a diff."""

from eco.command.arguments import arguments_of
from eco.command.parse import Part
from eco.command.programs import Role, role_of

# These git subcommands print a patch unless they are asked for a summary.
_PATCH_BY_DEFAULT = ("diff", "show", "format-patch", "range-diff", "difftool")
_SUMMARY_OPTIONS = (
    "--check",
    "--compact-summary",
    "--dirstat",
    "--name-only",
    "--name-status",
    "--no-patch",
    "--numstat",
    "--quiet",
    "--raw",
    "--shortstat",
    "--stat",
    "--summary",
    "-s",
)

# These print a patch when they are given one of the patch options.
_HISTORY = ("log", "whatchanged", "diff-tree", "diff-index", "diff-files")
_PATCH_ON_REQUEST = ("add", "am", "checkout", "rebase", "reflog", "request-pull", "reset", "restore", "stash")
_PATCH_OPTIONS = (
    "--binary",
    "--cc",
    "--color-words",
    "--dd",
    "--diff-merges",
    "--patch",
    "--patch-with-raw",
    "--patch-with-stat",
    "--remerge-diff",
    "--show-current-patch",
    "--unified",
    "--word-diff",
    "-L",
    "-U",
    "-p",
)

_WITH_DIFF_SUBCOMMAND = ("gh", "glab", "hg", "svn", "jj", "kubectl", "helm")
_RUN_OTHER_COMMANDS = ("ssh", "su", "docker", "podman", "kubectl", "find")


def prints_patch(part: Part) -> bool:
    """Tell whether a command prints changed lines themselves, in any layout, and not only a summary."""
    if git := _git_within(part):
        return _git_prints_patch(git)
    if part.runs("git"):
        return _git_prints_patch(part)
    if part.program in _WITH_DIFF_SUBCOMMAND and "diff" in part.argv[1:3]:  # `hg diff`, `gh pr diff`
        return True
    return role_of(part.program) is Role.DIFFER or "--diff" in part.argv


def _git_prints_patch(git: Part) -> bool:
    subcommand = git.subcommand
    if not subcommand:
        return False
    # Before the subcommand, `-p` and `-c` are git's own options.
    own_words = git.argv[git.argv.index(subcommand, 1) + 1 :]
    arguments = arguments_of(Part(argv=("git", *own_words)))
    if subcommand in _PATCH_BY_DEFAULT:
        return arguments.has("-u", *_PATCH_OPTIONS) or not arguments.has(*_SUMMARY_OPTIONS)
    if subcommand in _HISTORY:
        return arguments.has("-u", "-c", *_PATCH_OPTIONS)
    if subcommand in _PATCH_ON_REQUEST:  # To these, `-u` and `-c` mean something else.
        return arguments.has(*_PATCH_OPTIONS)
    if subcommand in ("status", "commit"):
        return arguments.has("-v", "--verbose")
    return False


def _git_within(part: Part) -> Part | None:
    """Return the git command in `ssh host 'git diff'`, `docker exec box git show` and their like."""
    if not part.runs("git", "submodule") and part.program not in _RUN_OTHER_COMMANDS:
        return None
    words = " ".join(part.argv[1:]).split()
    starts = [at for at, word in enumerate(words) if word == "git"]
    if not starts:
        return None
    return Part(argv=tuple(words[starts[-1] :]))
