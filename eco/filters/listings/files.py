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

_FEWEST = 4
_FEWEST_LONG = 8
# The options that sort by something other than name.
_ORDERING = {"ls": ("-t", "-S", "--sort"), "sort": ("-n", "-k", "-h"), "rg": ("--sort", "--sortr")}
_LAYOUT = ListedFile("", "")
_PATH = Pattern(r"[^\s:]{1,1000}+(?::\d*)?")  # With `:3` from `grep -c`
# `docs/my notes.txt` or `my notes.txt`, but not `3 files`
_SPACED_PATH = Pattern(r"(?:[^\s:/]*+/|(?!\d+ )[\w.](?!.*/.))[^\s:]*+(?: [^\s:]++){1,30}")
_TOTAL = Pattern(r"total [\d.,]+[KMGT]?")
_DATE = (
    r"(?:\w{3} ++\d\d?|[ \d]?\d \w{3}) ++[\d:]{4,5}"  # Jan  2 05:08, or  2 Jan  2026
    r"|\d{4}-\d\d-\d\d \d\d:\d\d(?::[\d.]++ [-+]\d{4})?"  # 2027-01-02 05:08
)
# -rw-r--r-- 1 dev dev 4.2K Jan  2 05:08 engine.py
_LONG = Pattern(
    r"(?P<mode>[-dlps][-rwxsStT]{9}[.+@]?) ++(?P<links>\d++) (?P<owner>\S++(?: ++\S++)??) ++"
    rf"(?P<size>[\d.,]++[BKMGT]?) (?P<date>{_DATE}) (?P<name>.+)"
)


def recognise(output: Output) -> Iterator[Claim]:
    searches = searches_in(output.command)
    if not any(search.lists for search in searches):
        return
    ordered = _is_ordered(output.command)
    reader = _Reader(output, searches)
    found = list(runs(output.lines, reader.entries()))
    if reader.alone and len(searches) == 1 and sum(map(len, found)) > most_results(output.budget):
        found = [_joined(found)]
    for run in found:
        filled = {entry.folder for entry in run.values() if entry.name} | {""}
        entries = [entry for entry in run.values() if entry.name or entry.folder not in filled]
        if any(entry.attributes for entry in entries):
            entries = _dated(entries) if len(entries) >= _FEWEST_LONG else []
        elif _has_headings(run):
            # Under a cap, a folder's own line may never be reached.
            fewer = without_opened_folders(entries)
            entries = fewer if len(fewer) <= most_results(output.budget) else entries
        elif len(entries) > most_results(output.budget):  # Of many counts, the zeros say least.
            entries.sort(key=lambda entry: entry.name.endswith(":0"))
        if len(entries) >= _FEWEST:
            yield Claim(list(run), Listing(entries, ordered, flat=not _has_headings(run)))


def without_opened_folders(entries: list[ListedFile]) -> list[ListedFile]:
    """A folder that has a line of its own need not be named in its parent's."""
    opened = {entry.folder for entry in entries}
    return [entry for entry in entries if f"{entry.folder}{entry.name.rstrip('/')}/" not in opened]


def _joined(pieces: list[dict[int, ListedFile]]) -> dict[int, ListedFile]:
    """A few odd lines must not split a long listing into many that each pass the limit."""
    whole = {at: entry for piece in pieces for at, entry in piece.items()}
    if _has_headings(whole):
        return {at: entry for at, entry in whole.items() if entry.folder or not entry.name}
    return whole


def _has_headings(run: dict[int, ListedFile]) -> bool:
    return any(entry.folder and not entry.name for entry in run.values())


class _Reader:
    def __init__(self, output: Output, searches: Sequence[Search]) -> None:
        self.lines = output.lines
        self.alone = output.intent is Intent.SEARCH and all(search.lists for search in searches)
        self.roots = tuple(root for search in searches if search.lists for root in search.roots)
        self.ls = any(search.tool == "ls" for search in searches)
        self.echoed = {" ".join(part.operands) for part in output.command.parts if part.runs("echo")}

    def entries(self) -> Iterator[ListedFile | None]:
        """One for each line: with no name for a heading or layout, None outside a listing."""
        folder = ""
        for at, line in enumerate(self.lines):
            if not line:  # Names that follow a gap with no heading belong to some other folder.
                entry = _LAYOUT if folder and (not self._line(at + 1) or self._is_heading(at + 1)) else None
            elif line[-1] == ":" and self._is_heading(at):
                folder = line[:-1].rstrip("/") + "/"
                after = self._line(at + 1)
                entry = ListedFile(folder, "") if not after or self._entry(folder, after) else None
            else:
                entry = None if line in self.echoed else self._entry(folder, line)
            if entry is None and not is_complaint(line):
                folder = ""
            yield entry

    def _entry(self, folder: str, line: str) -> ListedFile | None:
        if " " in line:
            if found := _LONG.match(line):
                return _long_entry(folder, found)
            if _TOTAL.fullmatch(line):
                return _LAYOUT if folder else None
        if _PATH.fullmatch(line) or (self.alone and _SPACED_PATH.fullmatch(line)):
            start = line.rfind("/", 0, -1) + 1
            if self.alone or folder or (start and line.startswith(self.roots)):
                return ListedFile(line[:start] or folder, line[start:])
        return None

    def _is_heading(self, at: int) -> bool:
        """`ls -R | grep :` prints headings alone, which are then just names."""
        line = self._line(at)
        if not self.ls or self._line(at - 1).endswith(":") or self._line(at + 1).endswith(":"):
            return False
        ours = line.startswith(self.roots) and line not in self.echoed and (self.alone or " " not in line)
        return ours and line.endswith(":")

    def _line(self, at: int) -> str:
        return self.lines[at] if 0 <= at < len(self.lines) else ""


def _long_entry(folder: str, found: Match) -> ListedFile:
    """A folder's size and link count say nothing, nor does a file's single link."""
    is_folder = found["mode"][0] == "d"
    links = "" if is_folder or found["links"] == "1" else found["links"]
    attributes = " ".join(f"{found['mode']} {links} {found['owner']}".split())
    date = " ".join(found["date"].split())
    return ListedFile(folder, found["name"], "" if is_folder else found["size"], f"{attributes}\t{date}")


def _dated(entries: list[ListedFile]) -> list[ListedFile]:
    """The date goes with the attributes if many entries share it, or else after each name."""
    shared = len({(entry.folder, entry.attributes) for entry in entries}) * 2 <= len(entries)
    dated = []
    for entry in entries:
        attributes, _, date = entry.attributes.partition("\t")
        if shared:
            dated.append(replace(entry, attributes=f"{attributes} {date}".rstrip()))
        else:
            dated.append(replace(entry, attributes=attributes, detail=f"{entry.detail} {date}".strip()))
    return dated


def _is_ordered(command: Command) -> bool:
    return any(
        arguments_of(part).has(*_ORDERING[part.program])
        for part in command.parts
        if part.program in _ORDERING
    )
