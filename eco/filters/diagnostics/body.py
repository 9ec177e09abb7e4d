"""What follows a diagnostic's first line: code frames, labels, notes and suggested edits."""

from collections.abc import Sequence

from eco.shapes.diagnostics import Problem, is_error_message
from eco.text.pattern import Match, Pattern

_ROW = Pattern(
    r"""(?x) \ *+ (?:>\ *+)?
    (?: (?P<number>\d++|\+\+\+) \ ++ (?P<edge>[|│+~-]) (?:\ |$|(?<=\|))   # 12 | let x = 1;   12 + let y = 2;
      | [|│╵] | [:·](?=\ |$)                                              #    |     ^ unused
    ) (?P<text>.*+)"""
)
_UNDERLINE = Pattern(r"\s*+[\^~][\^~ ]*+")
_MARKS = Pattern(r"^(?:\s*+[|/\\_^~+│─┬╰`-]++(?!\S))*+\s*+")  # The drawing before a label
_BAR = Pattern(r"^\s*+(?:[/|](?: |$))?\s*+")  # The bar beside a span of several lines
_PLACE = Pattern(
    r"\s*+(?:-->|:::) (?P<place>\S.*+)"  # --> src/a.rs:4:5
    r"|\s*+(?P<place>[^\s:]++:\d++:\d++):?"  # src/a.ts:4:5
)
_ADVICE = Pattern(r"(?:help|note|info)(?:\[\w++\])?:")
# A gap in a code frame, its closing line, or a row of Biome's suggested fix
_FILLER = Pattern(r"\.\.\.(?: .*+)?|\s*+(?:`----|╰────|\d++ ++\d++ │.*+)")
_REMOVED = Pattern(r" *+-(?: |$|-{19})")
_WORD = Pattern(r"%?\w++")
_QUOTED_WORD = Pattern(r"['‘`](%?\w++)['’`]")
_TOOLCHAIN = Pattern(r"/rustc/|/rustlib/|node_modules/typescript/lib/")


class DiagnosticBody:
    """Reads as many of the lines as belong to the diagnostic; `length` is how many that was."""

    def __init__(self, lines: Sequence[str], line: str, *, spaced: bool = False, edits: bool = True) -> None:
        """`spaced`: blank lines do not end it. `edits`: suggested edits are worth showing."""
        self.details: list[str] = []
        self.code = ""
        self.length = 0
        self._line = line
        self._edits = edits
        self._has_code = False
        self._is_primary = True
        self._is_help = False
        self._row = ("", "")
        at = 0
        while at < len(lines) and (spaced or lines[at].strip()):
            if not lines[at].strip():
                at += 1
            elif taken := self._take(lines[at], lines[at + 1] if at + 1 < len(lines) else ""):
                self.length = at = at + taken
            else:
                break

    def problem(self, header: Match, message: str, *, is_lint: bool = False) -> Problem:
        """Errors need their code, and so do warnings that name nothing in it. An edit already shows it."""
        is_edited = any(detail.startswith(f"{self._line} + ") for detail in self.details)
        is_vague = message.startswith("warning") and not self._is_named_in(message)
        needs_code = (is_error_message(message) or is_vague) and not is_lint
        omitted = ("source excerpts",) if self._has_code else ()
        place = header["path"], header["line"] or "", header["column"] or ""
        # ruff may label the code with the rule, which the message already names.
        details = tuple(detail for detail in self.details if not f"{message} ".startswith(f"{detail} "))
        return Problem(*place, message, details, "" if is_edited else self.code, omitted, needs_code)

    def _is_named_in(self, message: str) -> bool:
        return not set(_WORD.findall(self.code)).isdisjoint(_QUOTED_WORD.findall(message))

    def _take(self, line: str, following: str) -> int:
        if row := _ROW.fullmatch(line):
            self._take_row(row["number"] or "", row["edge"] or "|", row["text"])
        elif _UNDERLINE.fullmatch(following):
            self._take_code(line.strip().removeprefix(f"{self._line} ").strip(), self._is_primary)
            return 2
        elif place := _PLACE.fullmatch(line):
            self._take_place(place["place"], is_arrow="-->" in line)
        elif _ADVICE.match(line):
            self._is_primary, self._is_help = False, line.startswith("help")
            self.details.append(line)
        elif _FILLER.fullmatch(line) or (self._is_help and self._has_code and _REMOVED.match(line)):
            pass
        elif line[0].isspace():
            self.details.append(line.strip().removeprefix("= "))
        else:
            return 0
        return 1

    def _take_code(self, code: str, is_at_fault: bool) -> None:
        self._has_code = True
        if is_at_fault and not self.code:
            self.code = code

    def _take_place(self, place: str, *, is_arrow: bool) -> None:
        self._is_primary = False
        if _TOOLCHAIN.search(place):
            self._has_code = True
        elif is_arrow and self.details:
            self.details[-1] += f" ({place})"
        else:
            self.details.append(f"{place}:")

    def _take_row(self, number: str, edge: str, text: str) -> None:
        if not number:
            self._take_annotation(text)
            return
        self._row = number, _BAR.sub("", text).rstrip()
        self._take_code(self._row[1], self._is_primary and number == self._line)
        if number == "+++":
            self.details.append(self._row[1])
        elif edge in "+~" and self._edits and self._row[1]:
            self.details.append(f"{number} + {self._row[1]}")

    def _take_annotation(self, text: str) -> None:
        number, code = self._row
        if label := " ".join(_MARKS.sub("", text).split()):
            self.details.append(
                label if self._is_primary and number in (self._line, "") else f"{number}: {label}"
            )
        elif self._is_help and self._edits and text.strip():
            self.details.append(f"{number} {'+' if set(text) & set('+~') else '|'} {code}")
