"""What a session has run, touched and hit, in bounded rings. It outlives compaction and feeds its summary."""

from collections.abc import Iterable

from msgspec import Struct

from eco.command.parse import parse_command
from eco.command.reads import UNNAMED, files_read
from eco.context.receipt import Receipt
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

MAX_CALLS, MAX_FILES, MAX_ERRORS, MAX_GIT_REFS = 32, 256, 128, 64
_ENTRY_CHARACTERS = 200
_ERRORS_PER_RESULT = 8
_IN_DIGEST = 12
_GIT_REF = Pattern(
    r"(?m)(?:^On branch |^Switched to (?:a new )?branch '|^commit |^\[\S+ |^(?=[\da-f]{7,40} ))([\w./-]+)"
)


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
        if receipt.tool in ("Read", "Edit", "Write"):
            self.files = _pushed(self.files, [receipt.subject], MAX_FILES)
        if receipt.tool != "Bash":
            return
        command = parse_command(receipt.subject)
        files = [file for file in files_read(command) if file != UNNAMED]
        self.files = _pushed(self.files, files, MAX_FILES)
        if receipt.exit_code:
            lines = text.split("\n")
            errors = (lines[at].strip() for at in suspects(lines)[-100:] if is_error(lines[at]))
            self.errors = _pushed(self.errors, list(errors)[-_ERRORS_PER_RESULT:], MAX_ERRORS)
        if command.runs("git") and not files:
            self.git_refs = _pushed(self.git_refs, reversed(_GIT_REF.findall(text)[:8]), MAX_GIT_REFS)

    def digest(self) -> str:
        rings = {
            "Latest calls": self.calls,
            "Files": self.files,
            "Errors seen": self.errors,
            "Git refs": self.git_refs,
        }
        return "\n".join(
            f"{title}:\n"
            + "\n".join(
                f"- {entry}" for entry in ring[-(_IN_DIGEST * 4 if ring is self.files else _IN_DIGEST) :]
            )
            for title, ring in rings.items()
            if ring
        )


def _pushed(ring: list[str], entries: Iterable[str], size: int) -> list[str]:
    new = dict.fromkeys(entry[:_ENTRY_CHARACTERS] for entry in entries if entry)
    return [*(entry for entry in ring if entry not in new), *new][-size:] if new else ring
