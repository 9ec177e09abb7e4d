"""What a session has run, touched and hit. It outlives a compaction, and goes beside the model's summary.

Latest calls:
- Bash: pytest -q (exit code 1)
Files:
- /shop/tests/test_cart.py
- /shop/cart.py (changed)
Errors seen:
- E   KeyError: 'price'
"""

from collections.abc import Iterable
from posixpath import join, normpath, splitext

from msgspec import Struct

from eco.command.parse import parse_command
from eco.command.reads import UNNAMED, files_read
from eco.command.searches import searches_in
from eco.context.receipt import Action, Receipt
from eco.text.pattern import Pattern
from eco.text.severity import is_error, suspects

# How many entries of each kind are stored, and how many of the newest go into the digest.
MAX_CALLS = 32
MAX_FILES = 256
MAX_ERRORS = 128
MAX_GIT_REFS = 64
_IN_DIGEST = 12
_FILES_IN_DIGEST = 48

_ENTRY_CHARACTERS = 200
_ENTRIES_PER_RESULT = 8
_SUSPECTS_PER_RESULT = 100

_LIBRARY_PATH = Pattern(
    r"""(?x)
      (?: ^ | [/\s"'(] ) (?: site-packages | dist-packages | node_modules | \.venv | vendor | gems ) /
    | / (?: \.cargo/registry | \.rustup | pkg/mod | \.m2 | \.gradle | lib/python[\d.]+ ) /
    | (?: ^ | [\s"'(] ) (?: /usr/(?:local/)?(?:lib|include|go)/ | node:internal/ )
    """
)
_FRAME = Pattern(r"""File "|at |\S+:\d+: \w+$""")  # File "x.py", line 3; at f (x.js:3); x.py:3: KeyError
# Lines that say only that something failed, and would say the same of any failure.
_STOCK_LINE = Pattern(
    r"""(?x)
      ^ Traceback\ \(most\ recent | ^ During\ handling\ of | ^ The\ above\ exception
    | ^ [=_-]{3,}\ | ^ \W* (?i: fail(?:ed|ures?)? | errors? ) \W* $      # === FAILURES ===, FAIL
    | ^ (?: make\S* | ninja ): .* (?: Error\ \d+ | build\ stopped )
    | ^ npm\ (?:ERR!|error) (?: $ | \ (?: code | errno | path | command | A\ complete | Lifecycle ) )
    | ^ error:\ (?: could\ not\ compile | aborting\ due\ to | test\ failed,\ to\ rerun )
    | (?i: for\ more\ information | for\ a\ full\ report | background\ on\ this | re-?run\ \S+\ with )
    | ^ Some\ errors\ have | \[Help\ \d\]
    | (?i: ^ exit\ (?:code|status) | command\ failed\ with\ exit\ code )
    | ^ \[ (?: eco: | \+\d | full\ output: )
    """
)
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
    """Return the files whose text a result holds, as paths from the folder in which its call started."""
    if receipt.action is Action.READ:
        return [receipt.subject]
    if receipt.action is not Action.RUN:
        return []
    command = parse_command(receipt.subject)
    read = files_read(command)
    files = [file for file in read if file != UNNAMED and not file.startswith("$")]
    if read and not files:  # A script or a loop has the names.
        files = _FILE_NAME.findall(command.text)
    for search in searches_in(command):
        if search.context:  # As with `grep -C 20`, which shows parts of the file.
            files += [path for path in search.paths if splitext(path)[1]]
    folders = [folder for part in command.parts if part.runs("cd") for folder in part.operands]
    return list(dict.fromkeys(normpath(join("", *folders, file)) for file in files))


class Facts(Struct):
    """Each list holds a bounded number of entries, the newest last."""

    calls: list[str] = []
    files: list[str] = []
    errors: list[str] = []
    git_refs: list[str] = []

    def note(self, receipt: Receipt, text: str) -> None:
        """Take the facts from one call and its result."""
        outcome = f" (exit code {receipt.exit_code})" if receipt.exit_code else ""
        subject = " ".join(receipt.subject[:_ENTRY_CHARACTERS].split())
        self.calls = [*self.calls, f"{receipt.tool}: {subject}{outcome}"][-MAX_CALLS:]

        files = [receipt.subject] if receipt.action is Action.WRITE else files_shown(receipt)
        own_files = [file for file in files if not _LIBRARY_PATH.search(file)]
        self.files = _with_newest(self.files, own_files, MAX_FILES)
        if receipt.action is not Action.RUN:
            return
        if receipt.exit_code:
            self.errors = _with_newest(self.errors, _errors_in(text), MAX_ERRORS)
        if parse_command(receipt.subject).runs("git") and not files:
            refs = _GIT_REF.findall(text)[:_ENTRIES_PER_RESULT]
            self.git_refs = _with_newest(
                self.git_refs, reversed(refs), MAX_GIT_REFS
            )  # A log is newest first.

    def digest(self, changed: Iterable[str] = ()) -> str:
        """Write the newest facts for a model. `changed` holds the full paths of the files it has changed."""
        sections = {
            "Latest calls": self.calls[-_IN_DIGEST:],
            "Files": self._files_with_marks(changed),
            "Errors seen": self.errors[-_IN_DIGEST:],
            "Git refs": self.git_refs[-_IN_DIGEST:],
        }
        lines = []
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"- {entry}" for entry in entries)]
        return "\n".join(lines)

    def _files_with_marks(self, changed: Iterable[str]) -> list[str]:
        """List the changed files last, and fill the remaining room with those that were read most lately."""
        own_changes = sorted(path for path in changed if not _LIBRARY_PATH.search(path))
        # A command may change thousands. Those that a call named matter most.
        own_changes.sort(key=set(self.files).__contains__)
        listed = own_changes[-_FILES_IN_DIGEST:]
        only_read = [file for file in self.files if not any(_is_same_file(path, file) for path in listed)]
        entries = [*only_read, *(f"{path} (changed)" for path in listed)][-_FILES_IN_DIGEST:]
        if len(own_changes) > len(listed):
            entries.append(f"and {len(own_changes) - len(listed):,} more changed")
        return entries


def _is_same_file(full_path: str, as_named: str) -> bool:
    return full_path == as_named or full_path.endswith(f"/{as_named}")


def _errors_in(text: str) -> list[str]:
    """Return the first lines of a failed command's output that say what went wrong."""
    lines = text.split("\n")
    errors = []
    for number in suspects(lines)[:_SUSPECTS_PER_RESULT]:
        line = lines[number].strip()
        is_library_frame = _FRAME.match(line) and _LIBRARY_PATH.search(line)
        if is_error(line) and not is_library_frame and not _STOCK_LINE.search(line):
            errors.append(line)
    return errors[:_ENTRIES_PER_RESULT]


def _with_newest(entries: list[str], newest: Iterable[str], most: int) -> list[str]:
    """Return the entries with the newest at their end, each only once, and the oldest dropped to fit."""
    added = dict.fromkeys(entry[:_ENTRY_CHARACTERS] for entry in newest if entry)
    kept = [entry for entry in entries if entry not in added]
    return [*kept, *added][-most:]
