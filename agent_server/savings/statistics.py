"""The ledger, added up. Every token figure is an estimate."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import asdict

from agent_server.savings.money import PriceOf, Worth, worth_of
from eco import LedgerEntry, Savings, Tally


class Figures(Struct, frozen=True):
    results: int
    compressed: int
    baseline_tokens: int
    """What all of the results would have cost with eco off."""
    saved_tokens: int
    """Net of what was read back."""
    recovered_tokens: int
    """What the model read back from saved outputs."""
    read_backs: int
    masked_tokens: int


class FilterFigures(Figures, frozen=True):
    saved_outputs: int
    read_back_rate: float
    """The share of its saved outputs that were read at least once."""


class Passed(Struct):
    """The results of one program that eco left as they were."""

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
    """Total the ledger's entries, each given with its date. None stands for a damaged line.

    Tokens that the model read back are charged to the filter that saved the output.
    """
    filter_by_output: dict[str, str] = {}  # `Savings.add` fills it in, by each saved output's name.
    outputs_read: set[str] = set()
    whole = Savings(filter_by_output)
    days: defaultdict[str, Savings] = defaultdict(lambda: Savings(filter_by_output))
    programs: defaultdict[str, Passed] = defaultdict(Passed)
    damaged_lines = 0
    for date, entry in entries:
        if entry is None:
            damaged_lines += 1
            continue
        whole.add(entry)
        days[date].add(entry)
        if entry.read_back in filter_by_output:
            outputs_read.add(entry.read_back)
        elif not entry.filter:
            programs[entry.program].results += 1
            programs[entry.program].tokens += entry.baseline_tokens
    return Statistics(
        total=_figures(whole.total, whole.passed),
        by_day={date: _figures(day.total, day.passed) for date, day in sorted(days.items())},
        by_filter=_filter_figures(whole, filter_by_output, outputs_read),
        passed_through=dict(sorted(programs.items(), key=lambda item: -item[1].tokens)),
        worth=worth_of(whole.saved_by_model, price_of),
        damaged_lines=damaged_lines,
    )


def _filter_figures(
    savings: Savings, filter_by_output: dict[str, str], outputs_read: set[str]
) -> dict[str, FilterFigures]:
    """Return each filter's figures, starting with the filter that saved most."""
    saved_counts = Counter(filter_by_output.values())
    read_counts = Counter(filter_by_output[output] for output in outputs_read)
    figures = {}
    for name, tally in sorted(savings.by_filter.items(), key=lambda item: (-item[1].saved_tokens, item[0])):
        figures[name] = FilterFigures(
            **asdict(_figures(tally, passed=Tally())),
            saved_outputs=saved_counts[name],
            read_back_rate=read_counts[name] / max(saved_counts[name], 1),
        )
    return figures


def _figures(changed: Tally, passed: Tally) -> Figures:
    return Figures(
        results=changed.commands + passed.commands,
        compressed=changed.commands,
        baseline_tokens=changed.baseline_tokens + passed.baseline_tokens,
        saved_tokens=changed.saved_tokens,
        recovered_tokens=changed.recovered_tokens,
        read_backs=changed.read_backs,
        masked_tokens=changed.masked_tokens,
    )
