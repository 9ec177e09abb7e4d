"""Recognises a command that picks a window of lines out of a longer text, however the range is written.

    sed -n '231,290p' app.log               head -n 290 app.log | tail -n 60
    sed -n '/14:13/,/14:15/p' app.log       awk 'NR>230 && NR<=290' app.log
    docker logs web | sed -n '40,90p'       journalctl --since 14:13 --until 14:15

Whoever picks lines so has already narrowed the text down, and wants each of them. A lone `head` or `tail`
only keeps an output short, so it is no window.
"""

from itertools import pairwise

from eco.command.arguments import arguments_of, tool_of
from eco.command.parse import Command, Part
from eco.text.pattern import Pattern

MOST_WINDOW_LINES = 150
"""A longer window of a log is compressed like the whole log. A judgement: two or three screens."""

_SED_ADDRESS = r"(?: [+~]?\d++ | \$ | / (?: \\. | [^/\\] )*+ / I? )"
_SED_RANGE = Pattern(
    rf"""(?x)
    (?: ^ | [;\n] ) \s*+
    (?: {_SED_ADDRESS} \s*+ , \s*+ {_SED_ADDRESS} \s*+ !? \s*+ [pd{{]     # 10,20p  /a/,/b/p  1,9d  5,+3p
      | \d++ \s*+ p                                                       # 10p
    )
    """
)
_SED_AS_HEAD_OR_TAIL = Pattern(r"1,.*p|.*,\$p")
_AWK_RANGE = Pattern(
    r"""(?xs)
      \b F?NR \s*+ [<>=] .*? \b F?NR \s*+ [<>=]          # NR>230 && NR<=290, or NR==231, NR==290
    | / \s*+ , \s*+ /                                    # /14:13/,/14:15/
    | \$\d++ \s*+ [<>] .*? \$\d++ \s*+ [<>]              # $2>="14:13" && $2<"14:15"
    """
)


def picks_window(command: Command) -> bool:
    printing = [part for part in command.parts if part.prints]
    if any(map(_picks_range, printing)):
        return True
    for first, second in pairwise(printing):
        if first.piped and second.fed and {tool_of(first), tool_of(second)} == {"head", "tail"}:
            return True
    return False


def _picks_range(part: Part) -> bool:
    match tool_of(part):
        case "sed":
            return _sed_picks_range(part)
        case "awk":
            return any(map(_AWK_RANGE.search, part.operands))
        case "bat":
            return arguments_of(part).has("-r", "--line-range")
        case "journalctl" | "docker" | "podman":
            return arguments_of(part).has("--since") and arguments_of(part).has("--until")
        case _:
            return False


def _sed_picks_range(part: Part) -> bool:
    arguments = arguments_of(part)
    if arguments.has("-i", "--in-place"):
        return False
    script = ";".join(arguments.values("-e", "--expression") or arguments.operands[:1])
    if part.fed and _SED_AS_HEAD_OR_TAIL.fullmatch(script):  # `make | sed -n 1,80p` is `make | head -80`.
        return False
    return bool(_SED_RANGE.search(script))
