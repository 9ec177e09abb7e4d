"""Reads what follows a diagnostic's first line: code frames, labels, notes and suggested edits.

The drawing goes. What is left is the code at fault, and some lines of details:

      |
    4 |     let total: u32 = "3";               code:     let total: u32 = "3";
      |                      ^^^ expected u32   details:  expected u32
    help: parse the text                                  help: parse the text
      |
    4 +     let total: u32 = "3".parse()?;                4 + let total: u32 = "3".parse()?;
"""

from collections.abc import Sequence

from eco.shapes.diagnostics import Problem, is_error_message
from eco.text.pattern import Match, Pattern

_FRAME_ROW = Pattern(
    r"""(?x) \ *+ (?:>\ *+)?
    (?: (?P<number>\d++|\+\+\+) \ ++ (?P<edge>[|│+~-]) (?:\ |$|(?<=\|))   # 12 | let x = 1;   12 + let y = 2;
      | [|│╵] | [:·](?=\ |$)                                              #    |     ^ unused
    ) (?P<text>.*+)"""
)
_UNDERLINE = Pattern(r"\s*+[\^~][\^~ ]*+(?:\.\.\.)?")
_DRAWING_BEFORE_LABEL = Pattern(r"^(?:\s*+[|/\\_^~+│─┬╰`-]++(?!\S))*+\s*+")
_BAR_BESIDE_CODE = Pattern(r"^\s*+(?:[/|](?: |$))?\s*+")  # rustc draws it beside a span of several lines.
_PLACE = Pattern(
    r"\s*+(?:-->|:::) (?P<place>\S.*+)"  # --> src/a.rs:4:5
    r"|\s*+(?P<place>[^\s:]++:\d++:\d++):?"  # src/a.ts:4:5
)
_ADVICE = Pattern(r"(?:help|note|info)(?:\[\w++\])?:")
_FILLER = Pattern(
    r"\.\.\.(?: .*+)?"  # A gap in a code frame
    r"|\s*+(?:`----|╰────)"  # Its closing line
    r"|\s*+\d++ ++\d++ │.*+"  # A row of Biome's suggested fix
)
_REMOVED_OR_RULER = Pattern(r" *+-(?: |$|-{19})")  # In ruff's edits, where neither has a line number
_WORD = Pattern(r"%?\w++")
_QUOTED_WORD = Pattern(r"['‘`](%?\w++)['’`]")
_IN_TOOLCHAIN = Pattern(r"/rustc/|/rustlib/|node_modules/typescript/lib/")


class DiagnosticBody:
    def __init__(
        self,
        lines: Sequence[str],
        line_number: str,
        *,
        has_blank_lines: bool = False,
        show_edits: bool = True,
    ) -> None:
        """Read as many of the lines as belong to a diagnostic about the source line `line_number`.

        A blank line ends the body, unless the format `has_blank_lines` within it.
        """
        self.details: list[str] = []
        self.code = ""
        """The code at fault, if it is quoted."""
        self.length = 0
        """How many lines belonged to the body."""

        self._line_number = line_number
        self._show_edits = show_edits
        self._has_frame = False
        self._is_in_first_frame = True  # Later frames are of other places, or of suggested edits.
        self._is_in_help = False
        self._last_number = ""
        self._last_code = ""
        self._read(lines, has_blank_lines)

    def problem(self, header: Match, message: str, *, is_lint: bool = False) -> Problem:
        """Return the problem at the `path`, `line` and `column` that the header matched."""
        # An edit of the line shows its code already.
        is_edited = any(detail.startswith(f"{self._line_number} + ") for detail in self.details)
        # ruff may label the code with the rule, with which the message already starts.
        details = [detail for detail in self.details if not f"{message} ".startswith(f"{detail} ")]
        return Problem(
            header["path"],
            header["line"] or "",
            header["column"] or "",
            message,
            tuple(details),
            excerpt="" if is_edited else self.code,
            omitted=("source excerpts",) if self._has_frame else (),
            needs_excerpt=not is_lint and self._is_unclear_without_code(message),
        )

    def _is_unclear_without_code(self, message: str) -> bool:
        """An error needs its code. So does a warning, unless it quotes a name from the code."""
        if is_error_message(message):
            return True
        names_in_code = set(_WORD.findall(self.code))
        return message.startswith("warning") and names_in_code.isdisjoint(_QUOTED_WORD.findall(message))

    def _read(self, lines: Sequence[str], has_blank_lines: bool) -> None:
        at = 0
        while at < len(lines):
            if not lines[at].strip():
                if not has_blank_lines:
                    return
                at += 1
                continue
            following = lines[at + 1] if at + 1 < len(lines) else ""
            taken = self._take(lines[at], following)
            if not taken:
                return
            at += taken
            self.length = at

    def _take(self, line: str, following: str) -> int:
        """Return how many lines were read: this one, this and its underline, or none if the body is over."""
        if row := _FRAME_ROW.fullmatch(line):
            if row["number"]:
                self._take_numbered_row(row["number"], row["edge"], row["text"])
            else:
                self._take_annotation(row["text"])
        elif _UNDERLINE.fullmatch(following):
            code = line.strip().removeprefix(f"{self._line_number} ").strip()
            self._take_code(code, is_at_fault=self._is_in_first_frame)
            return 2
        elif place := _PLACE.fullmatch(line):
            self._take_other_place(place["place"], has_arrow="-->" in line)
        elif _ADVICE.match(line):
            self._is_in_first_frame = False
            self._is_in_help = line.startswith("help")
            self.details.append(line)
        elif self._is_filler(line):
            pass
        elif line[0].isspace():
            self.details.append(line.strip().removeprefix("= "))
        else:
            return 0
        return 1

    def _is_filler(self, line: str) -> bool:
        if _FILLER.fullmatch(line):
            return True
        # Edits stand below a help, or make up the whole frame, as they do for `ruff format --check`.
        may_be_in_edits = (self._is_in_help and self._has_frame) or not self._show_edits
        return may_be_in_edits and bool(_REMOVED_OR_RULER.match(line))

    def _take_code(self, code: str, *, is_at_fault: bool) -> None:
        self._has_frame = True
        if is_at_fault and not self.code:
            self.code = code

    def _take_other_place(self, place: str, *, has_arrow: bool) -> None:
        self._is_in_first_frame = False
        if _IN_TOOLCHAIN.search(place):
            self._has_frame = True  # It is left out, like the frame below it.
        elif has_arrow and self.details:
            self.details[-1] += f" ({place})"  # It is the place of the note above it.
        else:
            self.details.append(f"{place}:")

    def _take_numbered_row(self, number: str, edge: str, text: str) -> None:
        """Read a line of source. Its `edge` is a bar, or says how a suggested edit changes it."""
        code = _BAR_BESIDE_CODE.sub("", text).rstrip()
        self._last_number, self._last_code = number, code
        is_as_written = self._is_in_first_frame and edge != "+"
        self._take_code(code, is_at_fault=is_as_written and number == self._line_number)
        if number == "+++":  # gcc's line to insert, such as an #include
            self.details.append(code)
        elif edge in "+~" and self._show_edits and code:
            self.details.append(f"{number} + {code}")

    def _take_annotation(self, text: str) -> None:
        """Read a row that points at the line of source above it, with a label or with marks alone."""
        number = self._last_number
        label = " ".join(_DRAWING_BEFORE_LABEL.sub("", text).split())
        if label:
            is_on_faulty_line = self._is_in_first_frame and number in (self._line_number, "")
            self.details.append(label if is_on_faulty_line else f"{number}: {label}")
        elif text.strip() and self._is_in_help and self._show_edits:
            is_an_edit = "+" in text or "~" in text
            self.details.append(f"{number} {'+' if is_an_edit else '|'} {self._last_code}")
