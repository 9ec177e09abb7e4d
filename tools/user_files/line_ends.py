"""Models write LF, whatever the file has. These functions put the file's own line ends back."""

import io
from collections import defaultdict

LF, CR, CRLF = b"\n", b"\r", b"\r\n"


def lines_of(data: bytes) -> list[bytes]:
    """Returns the lines with their ends. Unlike for `splitlines`, a lone CR ends no line."""
    return io.BytesIO(data).readlines()


def line_count(data: bytes) -> int:
    return data.count(LF, 0, -1) + 1 if data else 0


def with_lf(data: bytes) -> bytes:
    # Looking for one byte is many times quicker than looking for two.
    return data.replace(CRLF, LF) if CR in data else data


def is_cr_only(content: bytes) -> bool:
    """Returns whether lines end in CR alone, as on the classic Mac OS and in some spreadsheets' exports."""
    return LF not in content and CR in content


def with_file_ends(content: bytes, new: bytes) -> bytes:
    """Returns a new text for a whole file, with the line ends of the `content` that it replaces."""
    if is_cr_only(content):
        return with_lf(new).replace(LF, CR)
    return with_ends_of(content, new) if CRLF in content else new


def end_of(line: bytes) -> bytes:
    return CRLF if line.endswith(CRLF) else LF


def with_ends_of(old: bytes, new: bytes, default: bytes = LF) -> bytes:
    """Returns `new` with the line ends of `old`, or with `default` if that has none.

    Where they are mixed, a line that `old` has too ends as it did there, and any other ends like the line
    whose place it takes: "a CRLF b LF" and "x LF b LF" give "x CRLF b LF".
    """
    new = with_lf(new)
    if LF not in old:
        return new.replace(LF, default)
    if old.count(CRLF) == old.count(LF):
        return new.replace(LF, CRLF)
    old_lines = lines_of(old[: old.rfind(LF) + 1])
    places: defaultdict[bytes, list[int]] = defaultdict(list)
    for place in reversed(range(len(old_lines))):
        places[with_lf(old_lines[place])].append(place)
    result, place = [], -1
    for line in lines_of(new):
        same = places.get(line)
        place = same.pop() if same else min(place + 1, len(old_lines) - 1)
        result.append(line.replace(LF, end_of(old_lines[place])))
    return b"".join(result)
