"""`agent-server stats`."""

import argparse
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from agent_server.cli.common.output import print_out, table
from agent_server.errors import UsageError
from agent_server.providers.catalogue import Price, listed_price
from agent_server.savings.host_session import waiting_entries
from agent_server.savings.money import describe_worth
from agent_server.savings.statistics import Figures, Statistics, add_up
from agent_server.settings import load_settings
from agent_server.storage.ledger import ledger_days, ledger_folder, read_day
from eco import LedgerEntry
from eco.text import counted

_DAYS_SHOWN = 14
_PROGRAMS_SHOWN = 10
_BAR_CELLS = 30


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "agent-server stats", description="Show what eco has saved across sessions.", allow_abbrev=False
    )
    parser.add_argument("--json", action="store_true", help="every day, filter and program, as one object")
    parser.add_argument(
        "--model", default="", metavar="NAME", help="prices output whose model is not recorded"
    )
    parser.add_argument("--config", metavar="FILE", help="settings, for their prices")
    arguments = parser.parse_args(words)
    settings = load_settings(arguments.config)

    def price_of(recorded: str) -> Price | None:
        model = recorded or arguments.model
        return listed_price(model, override=settings.price_for(model))

    days = ledger_days()
    try:
        statistics = add_up(chain(_dated_entries(days), waiting_entries(settings)), price_of)
    except OSError as error:
        raise UsageError(f"cannot read the statistics: {error}") from None
    print_out(msgspec.json.encode(statistics).decode() if arguments.json else _report(statistics))
    return 0


def _dated_entries(days: Iterable[Path]) -> Iterator[tuple[str, LedgerEntry | None]]:
    for day in days:
        for entry in read_day(day):
            yield day.stem, entry


def _report(statistics: Statistics) -> str:
    if statistics.total.results or statistics.by_filter:
        sections = [_summary(statistics), _chart(statistics), _filters(statistics), _programs(statistics)]
    else:
        sections = [f"Nothing is recorded yet in {ledger_folder()}.\nTry: agent-server run -- git log"]
    if statistics.damaged_lines:
        sections.append(f"Skipped {counted(statistics.damaged_lines, 'damaged line')}.")
    return "\n\n".join(filter(None, sections))


def _summary(statistics: Statistics) -> str:
    total = statistics.total
    lines = [
        f"Saved an estimated {total.saved_tokens:,} tokens since {min(statistics.by_day)}, "
        f"{_share(total)} of all output.",
        f"Compressed {total.compressed:,} of {total.results:,} results. "
        f"The saving is net of {total.recovered_tokens:,} tokens read back.",
    ]
    if worth := describe_worth(statistics.worth):
        advice = " Name a model with --model." if statistics.worth.unpriced_tokens else ""
        lines.append(worth + advice)
    if total.masked_tokens:
        lines.append(f"Masking old results freed {total.masked_tokens:,} more.")
    return "\n".join(lines)


def _chart(statistics: Statistics) -> str:
    days = list(statistics.by_day.items())[-_DAYS_SHOWN:]
    most = max(1, *(day.saved_tokens for _, day in days))
    rows = [(date, f"{day.results:,}", f"{day.saved_tokens:,}", _share(day)) for date, day in days]
    bars = ["", *(_bar(day.saved_tokens / most) for _, day in days)]
    lines = table(("Day", "Results", "Saved", "Share"), rows).split("\n")
    return "\n".join(f"{line}  {bar}".rstrip() for line, bar in zip(lines, bars, strict=True))


def _share(figures: Figures) -> str:
    return f"{figures.saved_tokens / figures.baseline_tokens:.0%}" if figures.baseline_tokens else "-"


def _bar(share: float) -> str:
    """Draw a share as a bar, to the nearest eighth of a cell."""
    cells, eighths = divmod(round(max(share, 0) * _BAR_CELLS * 8), 8)
    return "█" * cells + " ▏▎▍▌▋▊▉"[eighths]


def _filters(statistics: Statistics) -> str:
    rows = []
    for name, figures in statistics.by_filter.items():
        results = f"{figures.results:,}" if figures.results else "-"
        read_back = "-"
        if figures.saved_outputs:
            read_back = f"{figures.read_back_rate:.0%} of {figures.saved_outputs:,}"
        rows.append((name, results, f"{figures.saved_tokens:,}", _share(figures), read_back))
    return table(("Filter", "Results", "Saved", "Share", "Read back"), rows)


def _programs(statistics: Statistics) -> str:
    most = list(statistics.passed_through.items())[:_PROGRAMS_SHOWN]
    rows = [(name, f"{passed.results:,}", f"{passed.tokens:,}") for name, passed in most]
    return table(("Passed through", "Results", "Tokens"), rows)
