"""The ledger, added up. Every token figure is an estimate."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import asdict

from agent_server.savings.money import PriceOf, Worth, worth_of
from eco.state import LedgerEntry, Savings, Tally


class Figures(Struct, frozen=True):
    results: int
    compressed: int
    baseline_tokens: int
    """What all of the results would have cost with eco off."""
    saved_tokens: int
    """Net of what was read back."""
    recovered_tokens: int
    read_backs: int
    masked_tokens: int


class FilterFigures(Figures, frozen=True):
    saved_outputs: int
    read_back_rate: float
    """The share of its saved outputs that were read at least once."""


class Passed(Struct):
    results: int = 0
    tokens: int = 0


class Statistics(Struct, frozen=True):
    total: Figures
    by_day: dict[str, Figures]
    by_filter: dict[str, FilterFigures]
    passed_through: dict[str, Passed]
    """By program, most tokens first."""
    worth: Worth
    damaged_lines: int
    tokens_are_estimates: bool = True


def add_up(entries: Iterable[tuple[str, LedgerEntry | None]], price_of: PriceOf) -> Statistics:
    """Each entry comes with its date. A read-back is charged to the filter that saved the output."""
    filter_of_saved: dict[str, str] = {}
    read: set[str] = set()
    whole = Savings(filter_of_saved)
    days: defaultdict[str, Savings] = defaultdict(lambda: Savings(filter_of_saved))
    programs: defaultdict[str, Passed] = defaultdict(Passed)
    damaged = 0
    for date, entry in entries:
        if entry is None:
            damaged += 1
            continue
        whole.add(entry)
        days[date].add(entry)
        if entry.read_back in filter_of_saved:
            read.add(entry.read_back)
        elif not entry.filter:
            programs[entry.program].results += 1
            programs[entry.program].tokens += entry.baseline_tokens
    saved, reread = Counter(filter_of_saved.values()), Counter(filter_of_saved[name] for name in read)
    by_filter = {}
    for name, tally in sorted(whole.by_filter.items(), key=lambda item: (-item[1].saved_tokens, item[0])):
        figures, rate = asdict(_figures(tally, Tally())), reread[name] / max(saved[name], 1)
        by_filter[name] = FilterFigures(**figures, saved_outputs=saved[name], read_back_rate=rate)
    return Statistics(
        _figures(whole.total, whole.passed),
        {date: _figures(day.total, day.passed) for date, day in sorted(days.items())},
        by_filter,
        dict(sorted(programs.items(), key=lambda item: -item[1].tokens)),
        worth_of(whole.saved_by_model, price_of),
        damaged,
    )


def _figures(changed: Tally, passed: Tally) -> Figures:
    return Figures(
        changed.commands + passed.commands,
        changed.commands,
        changed.baseline_tokens + passed.baseline_tokens,
        changed.saved_tokens,
        changed.recovered_tokens,
        changed.read_backs,
        changed.masked_tokens,
    )
