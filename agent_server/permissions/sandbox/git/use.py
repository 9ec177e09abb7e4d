"""What a command's text says about its use of git."""

from collections.abc import Iterator
from pathlib import Path

from eco.command.parse import Command, Part
from tools.paths import resolved

# These leave the work tree alone. Any other subcommand may not, an alias included.
_SPARES_WORK_TREE = """
    add blame branch cat-file commit config describe diff fetch for-each-ref grep log ls-files ls-remote
    ls-tree merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag
"""
# These cannot put a commit of their own making on a remote branch, nor can these programs beside them.
_BESIDE_A_FETCH = "fetch pull checkout switch merge rebase stash status log branch"
_BESIDE_GIT = ["cd", "echo", "head", "tail"]


def runs_git(command: Command) -> bool:
    return command.runs("git")


def changes_work_tree(command: Command) -> bool:
    return any(
        part.runs("git") and part.subcommand not in _SPARES_WORK_TREE.split() for part in command.parts
    )


def only_fetches(command: Command) -> bool:
    """Whether it fetches, and what it leaves on the remote branches can only have come from the remotes."""
    return (
        command.understood and command.runs("git", "fetch", "pull") and all(map(_cannot_forge, command.parts))
    )


def _cannot_forge(part: Part) -> bool:
    if part.assignments or any(redirect.writes for redirect in part.redirects):
        return False
    if part.program in _BESIDE_GIT:
        return True
    is_plain = part.runs("git", *_BESIDE_A_FETCH.split()) and part.argv[1] == part.subcommand
    steers = ("--upload-pack", "--refmap", "--exec", "--output", "-x")
    return is_plain and not any(":" in word or word.startswith(steers) for word in part.argv)


def parts_with_folders(command: Command, cwd: Path) -> Iterator[tuple[Part, Path]]:
    """Yields each part of the command with the folder that it works in, as far as the text shows."""
    folder = resolved(cwd)
    for part in command.parts:
        if part.program in ("cd", "pushd") and part.argv[1:]:
            folder = resolved(folder / part.argv[-1])
        if part.runs("git") and part.argv[2:] and part.argv[1] == "-C":
            yield part, resolved(folder / part.argv[2])
        else:
            yield part, folder


def revision_ranges(part: Part) -> list[list[str]]:
    """Returns arguments for `git diff` that list the files the part would rewrite. Some may be invalid."""
    if not part.runs("git") or not part.subcommand or "--" in part.argv:
        return []
    arguments = part.argv[part.argv.index(part.subcommand) + 1 :]
    named = ["@{-1}" if word == "-" else word for word in arguments if word == "-" or word[:1] != "-"]
    match part.subcommand:
        case "checkout" | "switch":
            return [["HEAD", ref] for name in named[-1:] for ref in (name, f"origin/{name}")]
        case "reset" if "--hard" in arguments:
            return [named[:1] or ["HEAD"]]
        case "stash" if not named or named[0] in ("push", "save"):
            return [["HEAD"]]
        case "rebase" if not {"--continue", "--abort", "--skip"}.intersection(arguments):
            return [["HEAD", name] for name in named or ["@{upstream}"]]
        case "merge" if not {"--continue", "--abort"}.intersection(arguments):
            return [[f"HEAD...{name}"] for name in named or ["@{upstream}"]]
        case "pull":
            return [[f"HEAD...{'/'.join(named) if len(named) == 2 else '@{upstream}'}"]]
        case "cherry-pick" | "revert":
            return [[name if ".." in name else f"{name}^!"] for name in named]
    return []
