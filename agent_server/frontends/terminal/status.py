"""The status line: `default mode · context 24.3k/200k · $0.04 · eco saved 3.1k tokens · MODEL`."""

import wcwidth

from agent_server.frontends.terminal.style import Ink, paint
from protocol.commands import Mode
from protocol.describe import one_line
from protocol.events import ContextReport, SessionInfo

_MODE_INKS = {
    Mode.ACCEPT_EDITS: Ink.YELLOW,
    Mode.PLAN: Ink.BLUE,
    Mode.SANDBOX: Ink.GREEN,
    Mode.BYPASS: Ink.RED,
}


def paint_status(info: SessionInfo, usage: ContextReport, saved_tokens: int, width: int) -> str:
    """Return the line. On a narrow terminal its last parts are left off."""
    context = f"context {_abbreviate(usage.tokens)}/{_abbreviate(usage.window)}"
    cost = "cost unknown" if usage.total_cost_usd is None else f"${usage.total_cost_usd:.2f}"
    eco = f"eco saved {_abbreviate(saved_tokens)} tokens" if info.eco_enabled else "eco off"
    line = paint(f"{info.mode} mode", _MODE_INKS.get(info.mode, Ink.DIM))
    for part in (context, cost, eco, one_line(info.model)):
        longer = line + paint(f" · {part}", Ink.DIM)
        if wcwidth.width(longer) > width:
            break
        line = longer
    return line


def _abbreviate(count: int) -> str:
    """Return three digits and a unit, as in 950, 24.3k and 1M."""
    rounded = float(f"{count:.3g}")
    for unit, size in (("M", 1_000_000), ("k", 1_000)):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return str(count)
