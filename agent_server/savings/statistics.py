"""The ledger, added up. Every token figure is an estimate."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, astuple

from agent_server.savings.money import PriceOf, Worth, worth_of
from agent_server.storage.ledger import read_day
from eco.state import Savings, Tally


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


def add_up(files: Iterable[Path], price_of: PriceOf) -> Statistics:
    """A read-back is charged to the filter that saved the output, on the day of the reading."""
    filter_of_saved: dict[str, str] = {}
    read: set[str] = set()
    days: dict[str, Savings] = {}
    programs: defaultdict[str, Passed] = defaultdict(Passed)
    saved_by_model: Counter[str] = Counter()
    damaged = 0
    for file in files:
        day = days[file.stem] = Savings(filter_of_saved)
        for entry in read_day(file):
            if entry is None:
                damaged += 1
                continue
            day.add(entry)
            if entry.read_back in filter_of_saved:
                read.add(entry.read_back)
            elif not entry.filter:
                passed = programs[entry.program]
                passed.results += 1
                passed.tokens += entry.baseline_tokens
        saved_by_model.update(day.saved_by_model)
    return Statistics(
        _figures(_sum(day.total for day in days.values()), _sum(day.passed for day in days.values())),
        {date: _figures(day.total, day.passed) for date, day in days.items()},
        _by_filter(list(days.values()), filter_of_saved, read),
        dict(sorted(programs.items(), key=lambda item: -item[1].tokens)),
        worth_of(saved_by_model, price_of),
        damaged,
    )


def _by_filter(
    days: list[Savings], filter_of_saved: dict[str, str], read: set[str]
) -> dict[str, FilterFigures]:
    saved, reread = Counter(filter_of_saved.values()), Counter(filter_of_saved[name] for name in read)
    figures = {}
    for name in sorted({name for day in days for name in day.by_filter}):
        tally = _sum(day.by_filter[name] for day in days if name in day.by_filter)
        rate = reread[name] / max(saved[name], 1)
        figures[name] = FilterFigures(
            **asdict(_figures(tally, Tally())), saved_outputs=saved[name], read_back_rate=rate
        )
    return dict(sorted(figures.items(), key=lambda item: -item[1].saved_tokens))


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))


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
