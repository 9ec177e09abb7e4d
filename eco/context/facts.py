"""What a session has run, touched and hit, in bounded rings. It outlives compaction and feeds its summary."""

from collections.abc import Iterable
from posixpath import join, normpath, splitext

from msgspec import Struct

from eco.command.parse import parse_command
from eco.command.reads import UNNAMED, files_read
from eco.command.searches import searches_in
from eco.context.receipt import Action, Receipt
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

MAX_CALLS, MAX_FILES, MAX_ERRORS, MAX_GIT_REFS = 32, 256, 128, 64
_ENTRY_CHARACTERS = 200
_ERRORS_PER_RESULT = 8
_IN_DIGEST = 12
_FILES_IN_DIGEST = 48
_FILE_NAME = Pattern(r"""(?<=[\s'"])[\w./-]++(?<=\.[a-z]\w{0,4})(?=[\s'";]|$)""")  # 'src/a.py'
_GIT_REF = Pattern(
    r"""(?mx)
    ^ (?: On\ branch [ ] | Switched\ to\ (?:a\ new\ )? branch\ ' | commit [ ]
        | \[ \S+ [ ]                  # [main 1a2b3c4] Add a thing
        | (?= [\da-f]{7,40} [ ] )     # 1a2b3c4 Add a thing
      )
    ( [\w./-]+ )
    """
)


def files_shown(receipt: Receipt) -> list[str]:
    """The files whose text a result holds, from the folder in which its call started."""
    if receipt.action is not Action.RUN:
        return [receipt.subject] if receipt.action is Action.READ else []
    command = parse_command(receipt.subject)
    read = list(files_read(command))
    files = [file for file in read if file != UNNAMED and not file.startswith("$")]
    if read and not files:  # A script or a loop has the names.
        files = _FILE_NAME.findall(command.text)
    searched = (path for search in searches_in(command) if search.context for path in search.paths)
    files += (path for path in searched if splitext(path)[1])
    folders = [folder for part in command.parts if part.runs("cd") for folder in part.operands]
    return list(dict.fromkeys(normpath(join("", *folders, file)) for file in files))


class Facts(Struct):
    """In each ring the newest entry is last."""

    calls: list[str] = []
    files: list[str] = []
    errors: list[str] = []
    git_refs: list[str] = []

    def note(self, receipt: Receipt, text: str) -> None:
        outcome = f" (exit code {receipt.exit_code})" if receipt.exit_code else ""
        subject = " ".join(receipt.subject[:_ENTRY_CHARACTERS].split())
        self.calls = [*self.calls, f"{receipt.tool}: {subject}{outcome}"][-MAX_CALLS:]
        files = [receipt.subject] if receipt.action is Action.WRITE else files_shown(receipt)
        self.files = _pushed(self.files, files, MAX_FILES)
        if receipt.action is not Action.RUN:
            return
        if receipt.exit_code:
            lines = text.split("\n")
            errors = (lines[at].strip() for at in suspects(lines)[-100:] if is_error(lines[at]))
            self.errors = _pushed(self.errors, list(errors)[-_ERRORS_PER_RESULT:], MAX_ERRORS)
        if parse_command(receipt.subject).runs("git") and not files:
            self.git_refs = _pushed(self.git_refs, reversed(_GIT_REF.findall(text)[:8]), MAX_GIT_REFS)

    def digest(self) -> str:
        newest = {
            "Latest calls": self.calls[-_IN_DIGEST:],
            "Files": self.files[-_FILES_IN_DIGEST:],
            "Errors seen": self.errors[-_IN_DIGEST:],
            "Git refs": self.git_refs[-_IN_DIGEST:],
        }
        return "\n".join("\n- ".join([f"{title}:", *entries]) for title, entries in newest.items() if entries)


def _pushed(ring: list[str], entries: Iterable[str], size: int) -> list[str]:
    new = dict.fromkeys(entry[:_ENTRY_CHARACTERS] for entry in entries if entry)
    return [*(entry for entry in ring if entry not in new), *new][-size:] if new else ring
