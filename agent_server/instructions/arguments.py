"""Puts what the user typed after a command's name into the command's text.

With the text `Fix issue $1 in $2` and the prompt `/fix 12 "the parser"`, the model gets
`Fix issue 12 in the parser`.
"""

import re
from collections.abc import Sequence

_WORD = re.compile(r"""  ["“]([^"”]*)["”](?!\S) | '([^']*)'(?!\S) | (\S+)  """, re.VERBOSE)
_PLACEHOLDER = re.compile(
    r"""
    (?<!\\) \$                                      # not \$1
    (?: ARGUMENTS \[ (?P<index> \d{1,3} ) \]
      | (?P<all> ARGUMENTS )
      | (?P<number> \d{1,2} ) (?! \d | [.,]\d )     # not a price such as $1.50
      | (?P<name> [A-Za-z_]\w* )
    )
    """,
    re.VERBOSE,
)
# In `awk '{print $1}'` the number is awk's.
_AWK_PROGRAM = re.compile(r"\bawk (?:-F ?\S{1,9} )?'[^'\n]*'")


def fill_arguments(text: str, typed: str, names: Sequence[str] = ()) -> str:
    """Return the text with its placeholders filled. If a typed word finds no place, all are appended."""
    words = ["".join(forms) for forms in _WORD.findall(typed)]
    placeholders = _find_placeholders(text)
    # Claude Code counts from $0 today. Its earlier versions counted from $1, as other agents do.
    counts_from_zero = any(found["index"] or found["number"] in ("0", "00") for found in placeholders)
    first_number = 0 if counts_from_zero else 1

    unplaced = set(range(len(words)))
    fillings: dict[int, str] = {}
    for found in placeholders:
        position = _position_of(found, first_number, names)
        if found["all"]:
            fillings[found.start()] = typed
            unplaced.clear()
        elif position is not None and position < len(words):
            fillings[found.start()] = words[position]
            unplaced.discard(position)

    filled = _PLACEHOLDER.sub(lambda found: fillings.get(found.start(), found[0]), text)
    return f"{filled}\n\nArguments: {typed}" if unplaced else filled


def _find_placeholders(text: str) -> list[re.Match[str]]:
    in_awk: set[int] = set()
    for program in _AWK_PROGRAM.finditer(text):
        in_awk.update(range(program.start(), program.end()))
    placeholders = []
    for found in _PLACEHOLDER.finditer(text):
        is_awk_field = found["number"] and found.start() in in_awk
        if not is_awk_field:
            placeholders.append(found)
    return placeholders


def _position_of(placeholder: re.Match[str], first_number: int, names: Sequence[str]) -> int | None:
    """Return which of the typed words a placeholder stands for, counting from 0."""
    if placeholder["index"]:
        return int(placeholder["index"])
    if placeholder["number"]:
        return int(placeholder["number"]) - first_number
    if placeholder["name"] in names:
        return names.index(placeholder["name"])
    return None
