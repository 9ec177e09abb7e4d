"""Names of files, one a line: find, fd, ls (long and recursive too), git ls-files, grep -l and -c."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from eco.command.arguments import arguments_of
from eco.command.intent import Intent
from eco.command.parse import Command
from eco.command.searches import Search, searches_in
from eco.filters.listings.runs import is_complaint, runs
from eco.recogniser import Claim, Output
from eco.shapes.listing import ListedFile, Listing, most_results
from eco.text.pattern import Match, Pattern

# Fewer entries gain nothing by being grouped. Both are judgements.
_FEWEST_ENTRIES = 4
_FEWEST_LONG_ENTRIES = 8

# The options that sort by something other than name.
_ORDERING = {"ls": ("-t", "-S", "--sort"), "sort": ("-n", "-k", "-h"), "rg": ("--sort", "--sortr")}
_LAYOUT = ListedFile("", "")
"""Stands for a line that belongs to a listing and names nothing: a blank line, or `total 48`."""

_PATH = Pattern(r"[^\s:]{1,1000}+(?::\d*)?")  # With `:3` from `grep -c`
_SPACED_PATH = Pattern(
    r"""(?x)
    (?: [^\s:/]*+ /                           # docs/my notes.txt
      | (?!\d+[ ]) [\w.] (?!.*/.)             # my notes.txt, but not `3 files`
    )
    [^\s:]*+ (?: [ ] [^\s:]++ ){1,30}
    """
)
_TOTAL = Pattern(r"total [\d.,]+[KMGT]?")
_LONG = Pattern(
    r"""(?x)
    (?P<mode> [-dlps] [-rwxsStT]{9} [.+@]? ) [ ]++            # -rw-r--r--
    (?P<links> \d++ ) [ ]                                     # 1
    (?P<owner> \S++ (?: [ ]++ \S++ )?? ) [ ]++                # dev dev
    (?P<size> [\d.,]++ [BKMGT]? ) [ ]                         # 4.2K
    (?P<date> \w{3} [ ]++ \d\d? [ ]++ [\d:]{4,5}              # Jan  2 05:08
            | [ \d]?\d [ ] \w{3} [ ]++ [\d:]{4,5}             # or  2 Jan  2026
            | \d{4}-\d\d-\d\d [ ] \d\d:\d\d                   # or 2027-01-02 05:08
              (?: :[\d.]++ [ ] [-+]\d{4} )?
    ) [ ]
    (?P<name> .+ )                                            # engine.py
    """
)

_Run = dict[int, ListedFile]
"""Neighbouring lines by index. An entry with a folder and no name is a heading of `ls -R`."""


def recognise(output: Output) -> Iterator[Claim]:
    """Claim each stretch of lines that name files."""
    searches = searches_in(output.command)
    if not any(search.lists for search in searches):
        return
    reader = _EntryReader(output, searches)
    found = list(runs(output.lines, reader.entries()))
    most = most_results(output.budget)
    # A few odd lines must not split one long listing into many that each pass the limit.
    if reader.is_alone and len(searches) == 1 and sum(map(len, found)) > most:
        found = [_join(found)]
    is_ordered = _is_ordered(output.command)
    for run in found:
        entries = _entries_to_show(run, most)
        if len(entries) >= _FEWEST_ENTRIES:
            yield Claim(list(run), Listing(entries, is_ordered, flat=not _has_headings(run)))


def without_opened_folders(entries: list[ListedFile]) -> list[ListedFile]:
    """Drop each entry for a folder whose own entries are listed too, since their line names it."""
    opened = {entry.folder for entry in entries}
    return [entry for entry in entries if f"{entry.folder}{entry.name.rstrip('/')}/" not in opened]


def _entries_to_show(run: _Run, most: int) -> list[ListedFile]:
    """Return the run's files and empty folders. A listing shows up to `most` of them whole."""
    filled_folders = {entry.folder for entry in run.values() if entry.name}
    entries = []
    for entry in run.values():
        is_empty_folder = entry.folder and entry.folder not in filled_folders
        if entry.name or is_empty_folder:
            entries.append(entry)
    if any(entry.attributes for entry in entries):  # ls -l
        return _with_dates_placed(entries) if len(entries) >= _FEWEST_LONG_ENTRIES else []
    if _has_headings(run):  # ls -R
        fewer = without_opened_folders(entries)
        # In a listing that is cut, a folder's own line may be left out, so its parent's has to name it.
        return fewer if len(fewer) <= most else entries
    if len(entries) > most:  # Of the counts from `grep -c`, the zeros say least.
        entries.sort(key=lambda entry: entry.name.endswith(":0"))
    return entries


def _join(pieces: list[_Run]) -> _Run:
    """Return the runs as one. Under headings, a name whose heading is unknown is left out of it."""
    whole: _Run = {}
    for piece in pieces:
        whole |= piece
    if not _has_headings(whole):
        return whole
    return {at: entry for at, entry in whole.items() if entry.folder or not entry.name}


def _has_headings(run: _Run) -> bool:
    return any(entry.folder and not entry.name for entry in run.values())


class _EntryReader:
    """Reads lines as entries, and keeps track of the folder that the last heading of `ls -R` named."""

    def __init__(self, output: Output, searches: Sequence[Search]) -> None:
        self.is_alone = output.intent is Intent.SEARCH and all(search.lists for search in searches)
        """No other program printed lines, so whatever could be a name is one."""
        self._lines = output.lines
        self._roots = tuple(root for search in searches if search.lists for root in search.roots)
        self._runs_ls = any(search.tool == "ls" for search in searches)
        self._echoed = {" ".join(part.operands) for part in output.command.parts if part.runs("echo")}

    def entries(self) -> Iterator[ListedFile | None]:
        """Yield an entry for each line, or None for one that is no part of a listing."""
        folder = ""
        for at, line in enumerate(self._lines):
            if not line:
                entry = self._blank_line(at, folder)
            elif line.endswith(":") and self._is_heading(at):
                folder = line[:-1].rstrip("/") + "/"
                entry = self._heading(at, folder)
            elif line in self._echoed:
                entry = None
            else:
                entry = self._file(line, folder)
            if entry is None and not is_complaint(line):
                folder = ""
            yield entry

    def _blank_line(self, at: int, folder: str) -> ListedFile | None:
        """End the listing if names follow with no heading, since those belong to some other folder."""
        if folder and (not self._line(at + 1) or self._is_heading(at + 1)):
            return _LAYOUT
        return None

    def _heading(self, at: int, folder: str) -> ListedFile | None:
        below = self._line(at + 1)
        if not below or self._file(below, folder):
            return ListedFile(folder, "")
        return None

    def _file(self, line: str, folder: str) -> ListedFile | None:
        if " " in line:
            if found := _LONG.match(line):
                return _long_entry(folder, found)
            if _TOTAL.fullmatch(line):
                return _LAYOUT if folder else None
        if not _PATH.fullmatch(line) and not (self.is_alone and _SPACED_PATH.fullmatch(line)):
            return None
        name_start = line.rfind("/", 0, -1) + 1
        is_under_a_root = name_start > 0 and line.startswith(self._roots)
        if self.is_alone or folder or is_under_a_root:
            return ListedFile(line[:name_start] or folder, line[name_start:])
        return None

    def _is_heading(self, at: int) -> bool:
        """Tell whether the line is the `src/api:` that ls puts above a folder's entries."""
        line = self._line(at)
        if not self._runs_ls or not line.endswith(":"):
            return False
        # `ls -R | grep :` prints headings alone, which are then just names.
        if self._line(at - 1).endswith(":") or self._line(at + 1).endswith(":"):
            return False
        if line in self._echoed or not line.startswith(self._roots):
            return False
        return self.is_alone or " " not in line

    def _line(self, at: int) -> str:
        return self._lines[at] if 0 <= at < len(self._lines) else ""


def _long_entry(folder: str, found: Match) -> ListedFile:
    """Return the entry for a line of `ls -l`. Its date follows its attributes after a tab, for now."""
    # A folder's size and link count say nothing, nor does a file's single link.
    is_folder = found["mode"].startswith("d")
    size = "" if is_folder else found["size"]
    links = "" if is_folder or found["links"] == "1" else found["links"]
    attributes = " ".join(f"{found['mode']} {links} {found['owner']}".split())
    date = " ".join(found["date"].split())
    return ListedFile(folder, found["name"], size, f"{attributes}\t{date}")


def _with_dates_placed(entries: list[ListedFile]) -> list[ListedFile]:
    """Leave the dates with the attributes if most entries share one, or else put each after its name."""
    groups = {(entry.folder, entry.attributes) for entry in entries}
    are_shared = len(groups) * 2 <= len(entries)
    placed = []
    for entry in entries:
        attributes, _, date = entry.attributes.partition("\t")
        if are_shared:
            placed.append(replace(entry, attributes=f"{attributes} {date}".rstrip()))
        else:
            placed.append(replace(entry, attributes=attributes, detail=f"{entry.detail} {date}".strip()))
    return placed


def _is_ordered(command: Command) -> bool:
    """Tell whether the command sorts by time, size or the like, so that the order must be kept."""
    return any(arguments_of(part).has(*_ORDERING.get(part.program, ())) for part in command.parts)
