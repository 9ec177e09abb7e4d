"""Terminal output as plain lines: no escape sequences, overwritten progress frames or CRLF.

ESC[32mok ESC[0m CRLF                       ok
10% CR 50% CR 100%                          100%
ESC[31m102 ESC[m ESC[32m32 ESC[m            [-102-]{+32+}    where colour alone tells old from new
"""

from collections.abc import Iterator, Sequence

from eco.text.pattern import Match, Pattern
from eco.text.severity import severity_of, suspects

_BATCH_CHARACTERS = 50_000  # So few stay in the processor's cache.
_COMMON_ESCAPES = 8  # Few programs use more different sequences than this.

# The patterns for escapes are linear and see whole outputs, so they run `compiled`, with no timeout.
_ESCAPE = Pattern(
    r"""(?x) \x1b (?:
        \[ [0-?]*+ [ -/]*+ [@-~]                  # ESC[1;31m: colour and cursor movement
      | \] [^\x07\x1b\n]*+ (?:\x07|\x1b\\)        # ESC]8;;URL BEL: links and window titles
      | [()][A-Z0-9] | [=>78MD]                   # ESC(B, ESC7: character sets, saving the cursor
    )"""
)
_PROGRESS = Pattern(
    r"""(?x)
      \d \ ?%                                     # 50%
    | (?<![\d/]) \d++ / \ ?\d++ (?!/)             # 3/20, but no date
    | [\d ] [kMG]?i?B/s | it/s | s/it             # 1.2MB/s
    | [⠀-⣿] | ^\s*+ [-\\|/]? \s*+$                # a spinner
    | --:--:-- | :\d\d:\d\d \ + \d+:\d\d:         # curl's clocks
    """
)
_RED, _GREEN = r"\x1b\[(?:\d+;)?[34]1m", r"\x1b\[(?:\d+;)?[34]2m"
_TEXT, _RESET = r"[^\x1b\n]++", r"\x1b\[(?:0?|[34]9)m"
_CHANGE = Pattern(rf"{_RED}(?P<old>{_TEXT}){_RESET}|{_GREEN}(?P<new>{_TEXT}){_RESET}")
# A word that only its colour parts from the next: red `102`, then green `32`.
_JOINED = Pattern(
    rf"{_RED}{_TEXT}(?<=\w){_RESET}{_GREEN}(?=\w){_TEXT}{_RESET}"
    rf"|{_GREEN}{_TEXT}(?<=\w){_RESET}{_RED}(?=\w){_TEXT}{_RESET}"
)
# Where two such words meet. It opens with a literal, so it is quick to rule out.
_JUNCTION = Pattern(r"m\x1b\[(?=(?:\d+;)?[34][12]m\w)(?<=\w\x1b\[\d*m\x1b\[)")
# git's cyan `@@` line and what follows, up to the next hunk, file (bold) or commit (yellow).
_HUNK = Pattern(r"(?m)^\x1b\[36m@@ .*+(?P<body>(?:\n(?!\x1b\[(?:36|1|33)m).*+)*+)")
_SIGNED = Pattern(r"(?<=\n)\x1b\[3[12]m *[-+]")
_FIGURES = Pattern(r"[^A-Za-z]+")
_DIFF_SIGNS = ("@@ -", "\n---\n> ")
_DIFF_MARKS = (" ", "+", "-", "<", ">")


def normalise(
    text: str, *, is_diff: bool = False, keep_escapes: bool = False
) -> tuple[list[str], Sequence[int]]:
    """Return the lines, and for each its line number in `text`.

    With `keep_escapes`, escape bytes are a file's own text and stay.
    """
    if not keep_escapes and _has_colour(text, is_diff=is_diff):
        text = _without_colour(text)
    # In a diff, a carriage return may be the very change, so lines that start with these stay exact.
    holds_diff = "\r" in text and (is_diff or any(sign in text for sign in _DIFF_SIGNS))
    exact = _DIFF_MARKS if holds_diff else ()
    if "\r" in text and not exact:
        text = text.replace("\r\n", "\n")
    lines = text.split("\n")
    if text.endswith("\n"):
        lines.pop()
    if "\r" not in text:
        return lines, range(1, len(lines) + 1)
    return _without_old_frames(lines, exact)


def _has_colour(text: str, *, is_diff: bool) -> bool:
    if "\x1b" not in text:
        return False
    # A coloured diff has escapes at the start of its lines or between words. Others are the files' own text.
    return not is_diff or "\n\x1b" in text or bool(_JUNCTION.compiled.search(text))


def _without_old_frames(lines: list[str], exact: tuple[str, ...]) -> tuple[list[str], list[int]]:
    """Return the lines with each redrawn one replaced by its lasting frames, and the number of each."""
    redrawn = [at for at, line in enumerate(lines) if "\r" in line and not line.startswith(exact)]
    shown: list[str] = []
    numbers: list[int] = []
    done = 0
    for at in redrawn:
        frames = _lasting_frames(lines[at].removesuffix("\r"))
        shown += lines[done:at] + frames
        numbers += range(done + 1, at + 1)
        numbers += [at + 1] * len(frames)
        done = at + 1
    return shown + lines[done:], [*numbers, *range(done + 1, len(lines) + 1)]


def _without_colour(text: str) -> str:
    """Where colour alone tells removed words from added ones, they get git's marks: `[-old-]{+new+}`."""
    if "\x1b[36m@@ " in text:
        text = _HUNK.compiled.sub(
            lambda hunk: _marked(hunk) if _is_word_diff(hunk["body"]) else hunk[0], text
        )
    return "".join(map(_without_escapes, _batches(text)))


def _batches(text: str) -> Iterator[str]:
    """Yield the text a few whole lines at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BATCH_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def _without_escapes(text: str) -> str:
    if _JUNCTION.compiled.search(text):
        text = _JOINED.compiled.sub(_marked, text)
    # An output repeats a few sequences, and `replace` removes those much faster than a pattern does.
    for _ in range(_COMMON_ESCAPES):
        if not (escape := _ESCAPE.compiled.search(text)):
            return text
        text = text.replace(escape[0], "")
    return _ESCAPE.compiled.sub("", text)


def _is_word_diff(body: str) -> bool:
    """In a diff of lines, the first change is a whole line that opens with its sign."""
    first = _CHANGE.compiled.search(body)
    return bool(first and (not _SIGNED.match(body, first.start()) or _JOINED.compiled.search(body)))


def _marked(coloured: Match) -> str:
    return _CHANGE.compiled.sub(_with_signs, coloured[0])


def _with_signs(change: Match) -> str:
    if change["old"]:
        return "[-" + change["old"] + "-]"
    return "{+" + change["new"] + "+}"


def _lasting_frames(line: str) -> list[str]:
    """Return the last frame, any that was more than progress, and the first to tell of each trouble."""
    if "\r" not in line:
        return [line]
    *earlier, last = (frame.rstrip("\b") for frame in line.rstrip("\r ").split("\r"))
    troubled = bool(suspects([line]))
    kept, told = [], set()
    for frame in earlier:
        if last.startswith(frame):
            continue
        if not _PROGRESS.search(frame):
            kept.append(frame)
        elif troubled and severity_of(frame) and (words := _FIGURES.sub("", frame)) not in told:
            told.add(words)
            kept.append(frame)
    return [*kept, last]
