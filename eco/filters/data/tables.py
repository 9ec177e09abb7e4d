"""Reads the tables of programs that are known to print data, for eco.shapes.table to show without padding.

     id | name          NAME    STATUS
    ----+------         web     Running         A table is ruled, as on the left, or aligned.
      1 | Ann           worker  Pending

A table that a script drew is left alone, since its layout may be the very thing being checked.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from eco.command.parse import Command
from eco.recogniser import Claim, Output
from eco.shapes.table import Table
from eco.text.pattern import Pattern

_DATABASE_CLIENTS = {
    "psql",
    "mysql",
    "mariadb",
    "sqlite3",
    "duckdb",
    "clickhouse-client",
    "cqlsh",
    "dbshell",
    "csvlook",
}
_MANAGERS = {"pip", "uv", "npm", "pnpm", "docker", "podman", "kubectl", "oc", "helm", "aws", "az", "gcloud"}
_SUBCOMMANDS_THAT_RUN_SCRIPTS = {"run", "exec", "test", "start", "logs", "build", "up"}
_FEWEST_ROWS = 2

_RULER = Pattern(r"[-+=|:─━═┌┬┐├┼┤└┴┘┏┳┓┡╇┩╞╪╡╭╮╰╯]{5,}+")
_DRAWN_BAR = Pattern(r"[│┃]")
_PSQL_FOOTER = Pattern(r"\(\d+ rows?\)")
_DASHES_UNDER_HEADER = Pattern(r"-++(?: ++-++)++ *+")
_START_OF_DASHES = Pattern(r"(?<!-)-")
_HEADER_IN_CAPITALS = Pattern(r"[A-Z][-A-Z\d ()/%_.]++")
_START_OF_TITLE = Pattern(r"(?<=^|  )\S")  # A title may have one space in it: CONTAINER ID


def recognise_ruled(output: Output) -> Iterator[Claim]:
    """Claim tables whose cells stand between bars. psql's are known by their footer, whatever ran it."""
    lines = output.lines
    prints_data = _prints_data(output.command)
    if not prints_data and not any(line.endswith(("row)", "rows)")) for line in lines):
        return
    end = 0
    for has_bars, run in groupby(lines, _has_bars):
        start, end = end, end + len(list(run))
        if not has_bars:
            continue
        is_from_psql = end < len(lines) and _PSQL_FOOTER.fullmatch(lines[end])
        if (prints_data or is_from_psql) and (table := _parse_ruled(lines[start:end])):
            yield Claim(range(start, end), table)


def recognise_aligned(output: Output) -> Iterator[Claim]:
    """Claim columns made with spaces, under dashes (pip list, sqlite) or capitals (docker ps, kubectl)."""
    if not _prints_data(output.command):
        return
    lines = output.lines
    at = 0
    while at < len(lines) - _FEWEST_ROWS:
        starts, header_lines = _find_column_starts(lines[at], lines[at + 1])
        end = at + header_lines
        rows = []
        while starts and end < len(lines) and (row := _cut_into_cells(lines[end], starts)):
            rows.append(row)
            end += 1
        if len(rows) >= _FEWEST_ROWS and (header := _cut_into_cells(lines[at], starts)):
            yield Claim(range(at, end), Table(header, rows))
        at = end if rows else at + 1


def _prints_data(command: Command) -> bool:
    for part in command.parts:
        if _DATABASE_CLIENTS.intersection(part.argv):  # Anywhere, as in `docker exec db psql`.
            return True
        if part.program in _MANAGERS and _SUBCOMMANDS_THAT_RUN_SCRIPTS.isdisjoint(part.argv):
            return True
    return False


def _has_bars(line: str) -> bool:
    return "|" in line or "-+" in line or "│" in line or "┃" in line or "─" in line or "━" in line


def _parse_ruled(lines: Sequence[str]) -> Table | None:
    """Return the table, or None unless a ruler follows its header and every row has the header's cells."""
    header_at = 1 if _RULER.fullmatch(lines[0]) else 0
    below_header = lines[header_at + 1 : header_at + 3]  # DuckDB puts a row of types above the ruler.
    if not any(map(_RULER.fullmatch, below_header)) or _RULER.fullmatch(lines[header_at]):
        return None
    # Only these few lines are tested, so that a row of dashes in the data is not taken for a ruler.
    rulers = {line for line in (lines[0], *below_header, lines[-1]) if _RULER.fullmatch(line)}
    has_border = lines[header_at].startswith(("|", "│", "┃"))
    header, *rows = (_split_at_bars(line, has_border) for line in lines if line not in rulers)
    if len(header) < 2 or len(rows) < _FEWEST_ROWS or any(len(row) != len(header) for row in rows):
        return None
    return Table([title.strip() for title in header], rows)


def _split_at_bars(line: str, has_border: bool) -> list[str]:
    """Return the cells of one row, or none if it has text outside the table's border."""
    is_drawn = "│" in line or "┃" in line  # Then a plain | is part of a value.
    cells = _DRAWN_BAR.split(line) if is_drawn else line.split("|")
    if has_border:
        if cells[0] or cells[-1].strip():
            return []
        cells = cells[1:-1]
    return [_remove_padding(cell) for cell in cells]


def _remove_padding(cell: str) -> str:
    """Text is padded on the right, so it keeps its indentation. Numbers and NULL are padded on the left."""
    value = cell.strip()
    if value[:1].isalpha() and value != "NULL":
        return cell.removeprefix(" ").rstrip()
    return value


def _find_column_starts(line: str, following: str) -> tuple[list[int], int]:
    """Return where each column starts if the line is a header, and how many lines that header takes."""
    if following.startswith("-") and _DASHES_UNDER_HEADER.fullmatch(following):
        return [match.start() for match in _START_OF_DASHES.finditer(following)], 2
    if "  " in line and _HEADER_IN_CAPITALS.fullmatch(line):
        return [match.start() for match in _START_OF_TITLE.finditer(line)], 1
    return [], 1


def _cut_into_cells(line: str, starts: list[int]) -> list[str]:
    """Return the line's cells, or none unless each begins exactly where its column does."""
    if any(line[start - 1 : start].strip() for start in starts[1:]):
        return []  # A word runs across the edge of a column.
    cells = [line[start:end].rstrip() for start, end in pairwise([*starts, len(line)])]
    if any(cell.startswith(" ") for cell in cells):
        return []
    return cells if any(cells[1:]) else []  # With only a first cell, it is a short line of prose.
