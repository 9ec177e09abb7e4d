"""Logs of any format."""

from collections.abc import Iterable, Iterator
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from eco.budget import Budget
from eco.command.intent import Intent
from eco.command.reads import files_read, is_log
from eco.filters.logs.outlines import by_outline
from eco.filters.logs.records import read_records
from eco.filters.logs.templates import templates_of
from eco.filters.traces import fold_traces
from eco.recogniser import Claim, Output, Recogniser, Rendering
from eco.shapes.log import Log

_LEAST_LINES = 80
_BULK_LINES = 10_000
_INTENTS = (Intent.OTHER, Intent.SEARCH, Intent.LOG_FOLDER)


class _LogWithTraces(Struct, frozen=True):
    log: Log

    def render(self, budget: Budget) -> Rendering:
        rendering = self.log.render(budget)
        return replace(rendering, lines=fold_traces(rendering.lines, budget).lines)


def _recognise(output: Output) -> Iterator[Claim]:
    least = output.budget.limit(200 if output.intent is Intent.SEARCH else _LEAST_LINES, floor=30)
    if len(output.lines) < least:
        return
    records = read_records(output.lines, timestamped=output.intent is Intent.LOG_FOLDER)
    if not records or len(records.span) < least * 0.75:
        return
    templates = templates_of(records.texts, records.groups)
    if len(templates) <= sum(map(len, records.groups.values())) * 0.6:
        yield Claim(records.span, _LogWithTraces(Log(records.texts, templates)))


def _recognise_bulk(output: Output) -> Iterable[Claim]:
    return _recognise(output) if len(output.lines) >= _BULK_LINES else ()


def _recognise_by_name(output: Output) -> Iterator[Claim]:
    """A `*.log` file of a few messages is a log even without times or levels."""
    lines = output.lines
    least = output.budget.limit(_LEAST_LINES, floor=30)
    if len(lines) >= least and any(map(is_log, files_read(output.command))):
        templates = templates_of(lines, by_outline(lines))
        if len(templates) <= len(lines) / 10 and any(" " in template.text for template in templates):
            yield Claim(range(len(lines)), Log(lines, templates))


RECOGNISERS = (Recogniser("log-dedup", _recognise, intents=_INTENTS, most_lines=inf),)
# Offered the output early, this spares every other filter a scan of a very long log.
BULK = (Recogniser("log-dedup", _recognise_bulk, intents=(Intent.OTHER, Intent.LOG_FOLDER), most_lines=inf),)
# For what is left at the end, since such a file may as well hold a build's or a test run's output.
BY_NAME = Recogniser("log-dedup", _recognise_by_name, intents=(Intent.OTHER,), most_lines=inf)
