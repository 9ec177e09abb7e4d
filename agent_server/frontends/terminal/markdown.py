"""Lays out a reply's Markdown line by line, while it streams.

A line of prose is laid out when its end arrives. A code block or a table is held until it is whole, since its
colours or its columns depend on all of its lines. Only the marks for headings, emphasis, code and tables are
taken away. Everything else stays as written, because a full renderer loses text that a programmer needs: the
`<T>` of `List<T>`, the underscores of `__init__.py`, a link's address.

    ## Cause                  Cause                   (bold)
    - `total` is **wrong**    • total is wrong        (cyan, bold)
"""

import re

import wcwidth

from agent_server.frontends.terminal.style import Ink, paint

_FENCE = re.compile(r"\s*(?P<marks>`{3,}|~{3,})(?P<language>[^`]*)")
_HEADING = re.compile(r"#{1,6} +(?P<title>\S.*)")
_LEAD = re.compile(r"\s*(?:[-*+] +|\d{1,9}[.)] +|> )?")
_BULLET = re.compile(r"[-*]")
_TABLE_RULE = re.compile(r":?-+:?")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
# Stars count only around whole words, so `2*3*4` and `src/**/*.py` stay as they are.
_SPAN = re.compile(
    r"""
      (?<!`) `(?P<code> [^`]+ )` (?!`)
    | (?<![^\s(]) \*\*(?P<bold> [^\s*/] [^*]* )(?<!\s)\*\* (?![\w*/])
    | (?<![^\s(]) \*(?P<italic> \w [^*]* )(?<![\s(])\* (?![\w*/])
    """,
    re.VERBOSE,
)
# By Pygments' names for tokens. The first prefix that fits wins.
_CODE_INKS = {
    "Token.Comment": Ink.DIM,
    "Token.Keyword": Ink.MAGENTA,
    "Token.Literal.String": Ink.GREEN,
    "Token.Literal.Number": Ink.CYAN,
    "Token.Name.Function": Ink.BLUE,
    "Token.Name.Class": Ink.BLUE,
    "Token.Name.Tag": Ink.BLUE,
    "Token.Generic.Inserted": Ink.GREEN,
    "Token.Generic.Deleted": Ink.RED,
}
_COLUMN_GAP = "  "


class MarkdownStream:
    """One reply. Its methods return painted lines, for a terminal `width` columns wide."""

    def __init__(self, *, colour: bool) -> None:
        self._colour = colour
        self._unfinished_line = ""
        self._fence: re.Match[str] | None = None
        self._held: list[str] = []
        """The lines of the open code block if there is a fence, or else of the open table."""

    def feed(self, text: str, width: int) -> list[str]:
        """Take the next piece of the reply, and return the lines that it completes."""
        first, *others = text.split("\n")
        *lines, self._unfinished_line = self._unfinished_line + first, *others
        return [row for line in lines for row in self._take(line.removesuffix("\r"), width)]

    def close(self, width: int) -> list[str]:
        """Return all that is left. The stream is then ready for another reply."""
        rows = self.feed("\n", width) if self._unfinished_line else []
        return rows + self._release(width)

    def preview(self, width: int, height: int) -> list[str]:
        """Return the last rows of what has arrived and is not complete."""
        rows = [paint(line) for line in self._held[-height:]]
        line = self._unfinished_line[-width * height :].removesuffix("\r")
        if line and self._fence:
            rows.append(paint(line))
        elif line:
            rows += self._lay_out_prose(line, width)
        return rows[-height:]

    def _take(self, line: str, width: int) -> list[str]:
        fence = _FENCE.fullmatch(line)
        if self._fence:
            if fence and fence["marks"].startswith(self._fence["marks"]) and not fence["language"].strip():
                return [*self._release(width), paint(line, Ink.DIM)]
            self._held.append(line)
            return []
        if line.lstrip().startswith("|"):
            self._held.append(line)
            return []
        table = self._release(width)
        if fence:
            self._fence = fence
            return [*table, paint(line, Ink.DIM)]
        return table + self._lay_out_prose(line, width)

    def _release(self, width: int) -> list[str]:
        lines, fence = self._held, self._fence
        self._held, self._fence = [], None
        if not lines:
            return []
        if fence:
            return _paint_code(lines, fence["language"].strip())
        return self._lay_out_table(lines, width)

    def _lay_out_prose(self, line: str, width: int) -> list[str]:
        if self._colour and (heading := _HEADING.fullmatch(line)):
            return wrap(self._paint_spans(heading["title"], Ink.BOLD), width)
        lead = found[0] if (found := _LEAD.match(line)) else ""
        body = self._paint_spans(line.removeprefix(lead))
        return wrap(body, width, lead=paint(_BULLET.sub("•", lead).expandtabs(4)))

    def _paint_spans(self, text: str, *inks: Ink) -> str:
        if not self._colour:  # The marks are then all that sets code apart.
            return paint(text)
        pieces, done = [], 0
        for span in _SPAN.finditer(text):
            pieces.append(paint(text[done : span.start()], *inks))
            if span["code"]:
                pieces.append(paint(span["code"], *inks, Ink.CYAN))
            elif span["bold"]:
                pieces.append(self._paint_spans(span["bold"], *inks, Ink.BOLD))
            else:
                pieces.append(self._paint_spans(span["italic"], *inks, Ink.ITALIC))
            done = span.end()
        return "".join(pieces) + paint(text[done:], *inks)

    def _lay_out_table(self, lines: list[str], width: int) -> list[str]:
        """Align the columns. A table that is too wide for that becomes a list of `heading: cell` records."""
        table = [_cells_of(line) for line in lines]
        has_rule = len(table) > 2 and all(_TABLE_RULE.fullmatch(cell) for cell in table[1])
        if not has_rule or any(len(cells) != len(table[0]) for cells in table):
            return [paint(line) for line in lines]
        headings = [self._paint_spans(cell, Ink.BOLD) for cell in table[0]]
        records = [[self._paint_spans(cell) for cell in cells] for cells in table[2:]]
        widths = [max(map(wcwidth.width, column)) for column in zip(headings, *records, strict=True)]

        if sum(widths) + len(_COLUMN_GAP) * (len(widths) - 1) <= width:
            rule = [paint("─" * column_width, Ink.DIM) for column_width in widths]
            aligned = (map(wcwidth.ljust, cells, widths) for cells in (headings, rule, *records))
            return [_COLUMN_GAP.join(cells).rstrip() for cells in aligned]
        rows = []
        for cells in records:
            lead = "• "
            for heading, cell in zip(headings, cells, strict=True):
                rows += wrap(f"{heading}: {cell}", width, lead=lead)
                lead = "  "
        return rows


def wrap(painted: str, width: int, *, lead: str = "") -> list[str]:
    """Break a line between words, with `lead` before the first row and as much space before the others.

    A word that is longer than a row is left for the terminal to break, so that a path can be copied whole.
    """
    rows = wcwidth.wrap(
        painted,
        max(width, 1),
        initial_indent=lead,
        subsequent_indent=" " * wcwidth.width(lead),
        break_long_words=False,
        break_on_hyphens=False,
        line_break="ascii",
    )
    return rows or [lead.rstrip()]


def _cells_of(line: str) -> list[str]:
    inside = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(inside)]


def _paint_code(lines: list[str], language: str) -> list[str]:
    """Colour a code block. It is neither wrapped nor indented, so that it can be copied as it is."""
    # Imported here to keep the first prompt quick. Pygments ships no types.
    from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]
    from pygments.util import ClassNotFound  # type: ignore[import-untyped]

    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        return [paint(line) for line in lines]
    code = paint("\n".join(lines)) + "\n"
    tokens = list(lexer.get_tokens_unprocessed(code))
    if "".join(text for _, _, text in tokens) != code:  # A few lexers rewrite their input.
        return [paint(line) for line in lines]
    pieces = []
    for _, kind, text in tokens:
        ink = next((ink for prefix, ink in _CODE_INKS.items() if str(kind).startswith(prefix)), Ink.PLAIN)
        pieces.append("\n".join(paint(part, ink) for part in text.split("\n")))
    return "".join(pieces).removesuffix("\n").split("\n")
