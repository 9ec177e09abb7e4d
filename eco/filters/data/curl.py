"""What curl says about a transfer. The request, the response's headers and any error stay."""

from collections.abc import Iterator

from eco.recogniser import Claim, Output, Rendering
from eco.text.pattern import Pattern

# The meter has no line end of its own, so curl's next line may follow it directly.
_AMOUNT = r" *+[\d.]++[kMGT]?"
_METER = Pattern(rf"(?:{_AMOUNT} ){{8}}(?: *+[-\d]++:[-\d]{{2}}:[-\d]{{2}} ){{3}}{_AMOUNT}")
_CEREMONY = Pattern(
    r"  % Total    % Received .*| +Dload  Upload .*|[<>] ?|[{}] \[\d+ bytes data\]"
    r"|Note: Unnecessary use of -X .*|> User-Agent: curl/\S+|> Accept: \*/\*"
    r"|\* (?:Connection #\d+ to host \S+ left intact|Closing connection(?: #?\d+)?|TCP_NODELAY set"
    r"|Mark bundle as not supporting multiuse|We are completely uploaded and fine|Request completely sent off"
    r"|upload completely sent off: .*|old SSL session ID is stale, removing|using HTTP/\S+"
    r"|(?:h2(?:h3)?|\[HTTP/2\] \[\d+\]) \[.*\]|Using Stream ID: .*|ALPN[:,] (?:curl )?offer.*"
    r"|(?:TLSv[\d.]+|\(\d+\)) \((?:IN|OUT)\), TLS (?:handshake|change cipher|header|alert, close).*)"
)
_TRYING = Pattern(r"\* +Trying \S+")


def recognise(output: Output) -> Iterator[Claim]:
    if not output.command.runs("curl"):
        return
    # The body is on stdout, before any of this.
    starts = ("* ", "  % Total", "Note: Unnecessary")
    first = next((at for at, line in enumerate(output.lines) if line.startswith(starts)), len(output.lines))
    for at, line in enumerate(output.lines[first:], first):
        meter = _METER.match(line)
        rest = line[meter.end() :] if meter else line
        connects = "".join(output.lines[at + 1 : at + 2]).startswith("* Connected to ")
        # Where a handshake stopped is the clue to why it failed.
        needed = output.exit_code != 0 and " TLS " in rest
        if (_CEREMONY.fullmatch(rest) and not needed) or (connects and _TRYING.fullmatch(rest)):
            yield Claim([at], Rendering())
        elif meter:
            yield Claim([at], Rendering([rest] if rest else []))
