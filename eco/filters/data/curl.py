"""What curl says about a transfer. The request, the response's headers and any error stay."""

from collections.abc import Iterator

from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

# The response's body is on stdout, and so stands above the first line that starts with one of these.
_FIRST_LINE_STARTS = ("* ", "  % Total", "Note: Unnecessary")

_AMOUNT = r" *+[\d.]++[kMGT]?"
_TIME = r" *+[-\d]++:[-\d]{2}:[-\d]{2}"
# 100  1256  100  1256    0     0  12.1k      0 --:--:-- --:--:-- --:--:-- 12.2k
_METER = Pattern(rf"(?:{_AMOUNT} ){{8}}(?:{_TIME} ){{3}}{_AMOUNT}")
_CEREMONY_PATTERNS = (
    # The meter's heading, and the marks for empty lines and for data
    r"  % Total    % Received .*| +Dload  Upload .*",
    r"[<>] ?|[{}] \[\d+ bytes data\]",
    # What curl adds to every request
    r"Note: Unnecessary use of -X .*|> User-Agent: curl/\S+|> Accept: \*/\*",
    # The connection
    r"\* (?:Connection #\d+ to host \S+ left intact|Closing connection(?: #?\d+)?|TCP_NODELAY set)",
    r"\* (?:Mark bundle as not supporting multiuse|old SSL session ID is stale, removing)",
    r"\* (?:We are completely uploaded and fine|Request completely sent off|upload completely sent off: .*)",
    # The choice of protocol, and HTTP/2's second copy of the request
    r"\* (?:using HTTP/\S+|ALPN[:,] (?:curl )?offer.*|Using Stream ID: .*)",
    r"\* (?:h2(?:h3)?|\[HTTP/2\] \[\d+\]) \[.*\]",
)
_CEREMONY = Pattern("|".join(_CEREMONY_PATTERNS))
_HANDSHAKE = Pattern(
    r"\* (?:TLSv[\d.]+|\(\d+\)) \((?:IN|OUT)\), TLS (?:handshake|change cipher|header|alert, close).*"
)
_TRYING = Pattern(r"\* +Trying \S+")


def recognise(output: Output) -> Iterator[Claim]:
    if not output.command.runs("curl"):
        return
    lines = output.lines
    first = next((at for at, line in enumerate(lines) if line.startswith(_FIRST_LINE_STARTS)), len(lines))
    for at in range(first, len(lines)):
        # The meter has no line end of its own, so curl's next line may follow it directly.
        meter = _METER.match(lines[at])
        text = lines[at][meter.end() :] if meter else lines[at]
        following = lines[at + 1] if at + 1 < len(lines) else ""
        if _is_routine(text, following, failed=output.exit_code != 0):
            yield Claim([at], Rendering())
        elif meter:
            yield Claim([at], Rendering([text] if text else []))


def _is_routine(line: str, following: str, *, failed: bool) -> bool:
    if _HANDSHAKE.fullmatch(line):
        return not failed  # Where a handshake stopped is the clue to why it failed.
    if _TRYING.fullmatch(line):
        return following.startswith("* Connected to ")
    return bool(_CEREMONY.fullmatch(line))
