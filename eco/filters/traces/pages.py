"""The HTML page with which a web framework answers a request that failed.

Django's is 1,600 lines of style, script, local variables and settings. It becomes its title and its trace:

    [HTML error page, as text]
    KeyError at /orders/7/
    Traceback (most recent call last):
     ...

A page with no trace, such as a 404, becomes the start of its text. Any other page is left as it is, since
its markup may be what was wanted.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from eco.budget import Budget
from eco.filters.listings.search import is_searched
from eco.filters.traces.reports import fold_traces
from eco.filters.traces.stacks import find_stacks
from eco.marks import Gap, Note, Text
from eco.recogniser import Claim, Output, Rendering
from eco.shapes.blobs import clipped
from eco.text.pattern import Pattern
from eco.text.scanning import MAX_SCANNED_CHARACTERS

CUES = ("<html", "<HTML")

# Both are judgements. An error page opens with what went wrong, and goes on to help and settings.
_TEXT_CHARACTERS = 1500
_CHARACTERS_ABOVE_TRACE = 800

_PAGE_START = Pattern(r"(?i)\s*+<(?:!doctype html|html)\b")
_PAGE_END = Pattern(r"(?i)</html>\s*+(?P<after>.*+)")
_SUCCESS_STATUS = Pattern(r"HTTP/[\d.]++ 2\d\d")
# An element that is never closed reaches to the end, as in a browser. That also keeps each search linear.
_CONTENT = r"\b[^<>]*+>(?P<text>.*?)(?:</(?P=tag)>|\Z)"
_TITLE = Pattern(rf"(?is)<(?P<tag>title|h1){_CONTENT}")
_ERROR_TITLE = Pattern(
    r"(?:HTTP Status |Error:? )?[45]\d\d(?:$| [–-] | [A-Z])"  # 502 Bad Gateway
    r"|(?:Error|(?:Internal )?Server Error|Whitelabel Error Page)(?:$| \()"
    r"|(?:\w++(?:\.|::|\\))*+\w++(?<=Error|Exception)(?:$|: | in )"  # KeyError: 'total'
    r"|(?:[A-Z]\w++|Page not found) at /"  # Django's DoesNotExist at /orders/7/
    r"|.*(?:Exception caught|// Werkzeug Debugger)$"  # Rails and Flask
)
_PREFORMATTED = Pattern(rf"(?is)<(?P<tag>pre|textarea){_CONTENT}")
_HIDDEN = Pattern(rf"(?is)<(?P<tag>head|style|script|svg){_CONTENT}|<!--.*?(?:-->|\Z)")
_LINE_BREAK = Pattern(r"(?i)</?(?:br|p|div|li|tr|h\d|pre|dt|header|section)\b[^<>]*+>")
_TAG = Pattern(r"</?[A-Za-z!][^<>]*+>")
_ENTITY = Pattern(r"&#?\w++;")
_QUOTED_SOURCE = Pattern(r"\d++\.(?: |$)")  # `12. return total`. A list's own numbers are not in its markup.


def recognise_error_page(output: Output) -> Iterator[Claim]:
    span = _find_page(output.lines)
    if not span or is_searched(output):
        return
    if any(map(_SUCCESS_STATUS.match, output.lines[: span.start])):
        return  # It is a page about an error, such as a manual's.
    page = "\n".join(output.lines[span.start : span.stop])
    if len(page) > MAX_SCANNED_CHARACTERS:
        return
    titles = [_as_one_line(match["text"]) for match in islice(_TITLE.finditer(page), 2)]
    if title := next(filter(_ERROR_TITLE.match, titles), None):
        yield Claim(span, _render(page, title, output.budget))


def _find_page(lines: Sequence[str]) -> range | None:
    """Return the lines of the first page, with any comment after it. One that was cut off ends at a tag."""
    start = next((at for at, line in enumerate(lines) if "<" in line and _PAGE_START.match(line)), None)
    if start is None:
        return None
    below = range(start, len(lines))
    last = next((at for at in below if "</" in lines[at] and _PAGE_END.search(lines[at])), None)
    if last is None:
        last = max(at for at in below if "<" in lines[at])
    elif list(lines[last + 1 : last + 3]) == ["", "<!--"]:  # Flask repeats the trace there.
        last = next((at for at in range(last, len(lines)) if lines[at] == "-->"), last)
    return range(start, last + 1)


def _render(page: str, title: str, budget: Budget) -> Rendering:
    # What was printed next, such as the code from `curl -w`, may be on the page's last line.
    end = _PAGE_END.search(page.rpartition("\n")[2])
    after = end["after"] if end else ""
    page = page.removesuffix(after)

    blocks = dict.fromkeys(match["text"].strip() for match in _PREFORMATTED.finditer(page))
    rows = [row for block in blocks for row in _trace_in(block, budget)]
    if not rows:
        text = [line for line in _visible_lines(page) if line != title and not _QUOTED_SOURCE.match(line)]
        rows = _start_of(text, budget.limit(_TEXT_CHARACTERS, floor=600))
    if after:
        rows.append(after)
    return Rendering(
        [Note("HTML error page, as text"), clipped(title, _TEXT_CHARACTERS), *rows],
        ["the rest of an HTML page"],
    )


def _trace_in(preformatted: str, budget: Budget) -> list[Text]:
    """Return the block's text with its trace folded, or nothing if it holds no trace."""
    text = _plain_text(_LINE_BREAK.sub("\n", preformatted))
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    first = next(find_stacks(lines), None)
    if not first:
        return []
    title_at = max(first.start - 1, 0)
    above = _start_of(lines[:title_at], _CHARACTERS_ABOVE_TRACE)
    return [*above, *fold_traces(lines[title_at:], budget).lines]


def _visible_lines(page: str) -> list[str]:
    """Return the text that a browser would show, with a line for each paragraph, row or item."""
    lines = map(_as_one_line, _LINE_BREAK.split(_HIDDEN.sub("", page)))
    return [line for line in lines if line]


def _start_of(lines: Sequence[str], characters: int) -> list[Text]:
    """Return as many of the first lines as fit, and a mark for the others."""
    shown: list[Text] = []
    for at, line in enumerate(lines):
        characters -= len(line)
        if characters < 0 and at > 0:
            return [*shown, Gap(sum(map(len, lines[at:])), "character", " of text")]
        shown.append(clipped(line, _TEXT_CHARACTERS))
    return shown


def _as_one_line(markup: str) -> str:
    return " ".join(_plain_text(markup).split())


def _plain_text(markup: str) -> str:
    from html import unescape  # Its table of entities would add 3 ms to every start.

    # A tag becomes a space, so that the words on either side of it stay apart.
    text = _ENTITY.sub(lambda entity: unescape(entity[0]), _TAG.sub(" ", markup))
    return text.replace("\N{NO-BREAK SPACE}", " ")
