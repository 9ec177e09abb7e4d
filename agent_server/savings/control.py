"""`/eco` and the `eco` request."""

from msgspec.structs import asdict

from agent_server.savings.bill import SessionBill
from eco import EcoState, Savings, Tally
from eco.text import counted
from protocol.events import EcoReport

USAGE = "Usage: /eco [on|off|status|help]. With no argument it toggles compression of tool output."

_SWITCH = dict.fromkeys(("on", "enable", "true", "1"), True) | dict.fromkeys(
    ("off", "disable", "false", "0"), False
)


def control_eco(state: EcoState, argument: str, bill: SessionBill | None = None) -> EcoReport:
    """`bill` is that of the session which asks, if our own agent holds its conversation."""
    word, error = argument.strip().lower(), None
    with state.lock:
        if not word or word in _SWITCH:
            state.enabled = _SWITCH.get(word, not state.enabled)
            text = f"eco is {'on' if state.enabled else 'off'}."
        elif word in ("status", "stats"):
            switch = f"eco is {'on' if state.enabled else 'off'}, level {state.level}."
            money = bill.describe() if bill else ""
            tokens = _status(state.savings)
            if money:  # The bill outlives the process, and the token figures do not.
                tokens = f"{money}\nSince the server started:\n{tokens}"
            text = f"{switch}\n{tokens}"
        elif word == "help":
            text = USAGE
        else:
            text = error = f"Unknown argument {argument.strip()[:40]!r}. {USAGE}"
        by_filter = {name: _figures(tally) for name, tally in state.savings.by_filter.items()}
        stats = _figures(state.savings.total) | {
            "by_filter": by_filter,
            "passed_through": asdict(state.savings.passed),
        }
    return EcoReport(not error, state.enabled, text, state.level, stats, error)


def _figures(tally: Tally) -> dict[str, object]:
    return asdict(tally) | {"saved_tokens": tally.saved_tokens}


def _status(savings: Savings) -> str:
    total, passed = savings.total, savings.passed
    if not savings.by_filter:
        return "Nothing has been compressed yet."
    share = total.saved_tokens / max(total.baseline_tokens + passed.baseline_tokens, 1)
    lines = [
        f"Saved an estimated {total.saved_tokens:,} tokens, {share:.0%} of all output, "
        f"net of {total.recovered_tokens:,} read back. "
        f"Compressed {total.commands} of {counted(total.commands + passed.commands, 'result')}."
    ]
    for name, tally in sorted(savings.by_filter.items(), key=lambda entry: -entry[1].saved_tokens):
        effect = (
            f"{counted(tally.commands, 'result')}, {tally.baseline_tokens:,} -> {tally.eco_tokens:,} tokens"
        )
        effect = f"{tally.masked_tokens:,} tokens freed" if tally.masked_tokens else effect
        lines.append(f"  {name}: {effect}, {counted(tally.read_backs, 'read-back')}")
    return "\n".join(lines)
