"""Tables from programs known to print data. One that a script drew may be there for its layout."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from eco.recogniser import Claim, Output
from eco.shapes.table import Table
from eco.text.pattern import Pattern

_CLIENTS = {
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
_RUNS_SCRIPT = {"run", "exec", "test", "start", "logs", "build", "up"}
_FEWEST_ROWS = 2
_RULER = Pattern(r"[-+=|:─━═┌┬┐├┼┤└┴┘┏┳┓┡╇┩╞╪╡╭╮╰╯]{5,}+")
_BAR = Pattern(r"[│┃]")
_DASHES = Pattern(r"-++(?: ++-++)++ *+")
_CAPITALS = Pattern(r"[A-Z][-A-Z\d ()/%_.]++")
_COLUMN_START = Pattern(r"(?<=^|  )\S")
_DASH_START = Pattern(r"(?<!-)-")
_FOOTER = Pattern(r"\(\d+ rows?\)")


def ruled(output: Output) -> Iterator[Claim]:
    """Cells between bars: psql, mysql, Markdown and box drawing."""
    lines, known, end = output.lines, _prints_data(output), 0
    if not (known or any(line.endswith(("row)", "rows)")) for line in lines)):
        return
    for barred, group in groupby(lines, _has_bars):
        start, end = end, end + len(list(group))
        from_psql = barred and _FOOTER.fullmatch("".join(lines[end : end + 1]))
        if barred and (known or from_psql) and (table := _between_bars(lines[start:end])):
            yield Claim(range(start, end), table)


def aligned(output: Output) -> Iterator[Claim]:
    """Columns made with spaces, under dashes (pip list, sqlite) or capitals (docker ps, kubectl)."""
    lines, at = output.lines, 0
    if not _prints_data(output):
        return
    while at < len(lines) - _FEWEST_ROWS:
        dashed = lines[at + 1].startswith("-") and _DASHES.fullmatch(lines[at + 1])
        if dashed:
            starts = [found.start() for found in _DASH_START.finditer(lines[at + 1])]
        else:
            capitals = "  " in lines[at] and _CAPITALS.fullmatch(lines[at])
            starts = [found.start() for found in _COLUMN_START.finditer(lines[at])] if capitals else []
        end = at + 1 + bool(dashed)
        rows = []
        while starts and end < len(lines) and (row := _cut(lines[end], starts)):
            rows.append(row)
            end += 1
        if len(rows) >= _FEWEST_ROWS and (header := _cut(lines[at], starts)):
            yield Claim(range(at, end), Table(header, rows))
        at = end if rows else at + 1


def _prints_data(output: Output) -> bool:
    return any(
        not _CLIENTS.isdisjoint(part.argv)
        or (part.program in _MANAGERS and _RUNS_SCRIPT.isdisjoint(part.argv))
        for part in output.command.parts
    )


def _has_bars(line: str) -> bool:
    return "|" in line or "-+" in line or "│" in line or "┃" in line or "─" in line or "━" in line


def _between_bars(lines: Sequence[str]) -> Table | None:
    """None unless a ruler follows the header and every row has the header's cells."""
    top = 1 if _RULER.fullmatch(lines[0]) else 0
    rest = lines[top + 1 :]
    if not any(map(_RULER.fullmatch, rest[:2])) or _RULER.fullmatch(lines[top]):
        return None
    rulers = {line for line in (lines[0], *rest[:2], lines[-1]) if _RULER.fullmatch(line)}
    boxed = lines[top].startswith(("|", "│", "┃"))
    header, *rows = (_cells(line, boxed=boxed) for line in lines if line not in rulers)
    regular = len(header) > 1 and all(len(row) == len(header) for row in rows)
    return Table([name.strip() for name in header], rows) if regular and len(rows) >= _FEWEST_ROWS else None


def _cells(line: str, *, boxed: bool) -> list[str]:
    cells = _BAR.split(line) if "│" in line or "┃" in line else line.split("|")
    if boxed and (cells[0] or cells[-1].strip()):
        return []
    return [_unpadded(cell) for cell in (cells[1:-1] if boxed else cells)]


def _unpadded(cell: str) -> str:
    """Text keeps its own indentation; numbers and NULL are padded on the left."""
    text = cell.strip()
    return cell.removeprefix(" ").rstrip() if text[:1].isalpha() and text != "NULL" else text


def _cut(line: str, starts: list[int]) -> list[str]:
    """Empty unless each cell begins exactly at its column."""
    cells = [line[start:end] for start, end in pairwise([*starts, len(line)])]
    apart = all(not line[start - 1 : start].strip() for start in starts[1:])
    flush = all(cell[:1] != " " or cell.isspace() for cell in cells)
    values = [cell.rstrip() for cell in cells]
    return values if apart and flush and any(values[1:]) else []
