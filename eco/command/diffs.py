"""The one table of the ways to ask for a diff."""

from eco.command.arguments import arguments_of
from eco.command.parse import Part
from eco.command.programs import Role, role_of

# These git subcommands print a patch unless they are asked for a summary.
_PATCH_BY_DEFAULT = ("diff", "show", "format-patch", "range-diff", "difftool")
# These print one when given a patch option.
_PATCH_ON_REQUEST = (
    *("log", "reflog", "whatchanged", "stash", "diff-tree", "diff-index", "diff-files", "request-pull"),
    *("add", "checkout", "restore", "reset", "am", "rebase"),
)
_PATCH_OPTIONS = (
    *("-p", "-U", "-L", "--patch", "--unified", "--patch-with-stat", "--patch-with-raw", "--binary"),
    *("--cc", "--dd", "--remerge-diff", "--diff-merges", "--word-diff", "--color-words"),
    "--show-current-patch",
)
# These mean something else to the subcommands that change files.
_SHORT_PATCH_OPTIONS = ("-u", "-c")
_HISTORY = ("log", "whatchanged", "diff-tree", "diff-index", "diff-files")
_SUMMARY_OPTIONS = (
    *("--stat", "--numstat", "--shortstat", "--dirstat", "--summary", "--compact-summary"),
    *("--name-only", "--name-status", "--raw", "--check", "--quiet", "--no-patch", "-s"),
)
_OTHER_SYSTEMS = ("gh", "glab", "hg", "svn", "jj", "kubectl", "helm")
_RUN_ELSEWHERE = ("ssh", "su", "docker", "podman", "kubectl", "find")


def prints_patch(part: Part) -> bool:
    """Whether it prints the changed lines themselves, in any layout."""
    if inner := _git_within(part):
        return prints_patch(inner)
    if not part.runs("git"):
        by_subcommand = part.program in _OTHER_SYSTEMS and "diff" in part.argv[1:3]
        return role_of(part.program) is Role.DIFFER or by_subcommand or "--diff" in part.argv
    if not (subcommand := part.subcommand):
        return False
    arguments = arguments_of(Part(argv=("git", *part.argv[part.argv.index(subcommand, 1) + 1 :])))
    if subcommand in _PATCH_BY_DEFAULT:
        return arguments.has("-u", *_PATCH_OPTIONS) or not arguments.has(*_SUMMARY_OPTIONS)
    if subcommand in ("status", "commit"):
        return arguments.has("-v", "--verbose")
    if subcommand in _HISTORY and arguments.has(*_SHORT_PATCH_OPTIONS):
        return True
    return subcommand in _PATCH_ON_REQUEST and arguments.has(*_PATCH_OPTIONS)


def _git_within(part: Part) -> Part | None:
    """What `ssh host 'git diff'`, `docker exec box git show` or `git submodule foreach git diff` runs."""
    words = " ".join(part.argv[1:]).split()
    hands_on = part.runs("git", "submodule") or part.program in _RUN_ELSEWHERE
    if not hands_on or "git" not in words:
        return None
    last = len(words) - 1 - words[::-1].index("git")
    return Part(argv=tuple(words[last:]))
