"""Replays stored transcripts through eco, and adds up what it would have saved. Nothing is written.

Resuming, forking and backing up all copy a session's past. So each request and each result has a
fingerprint, and one that an earlier file held is not counted again, though it stays in the history.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from agent_server.hosts.base import Compacted, Host, ShellResult
from agent_server.hosts.compression import compress_result
from agent_server.hosts.estimate.bill import Bill, HistoryAccount, Spent
from agent_server.hosts.estimate.figures import BilledTotals, Estimate, Totals, Unshortened
from agent_server.hosts.estimate.unsaved import unsaved_engine
from agent_server.hosts.transcripts.files import TranscriptFile
from agent_server.hosts.transcripts.steps import CallKind, RecordedResult, RecordedStep
from agent_server.providers.catalogue import Price, listed_price
from agent_server.settings import Settings
from eco import Memory, estimate_tokens
from eco.command.parse import parse_command

_LARGEST = 10
_COMMAND_CHARACTERS = 200
_SAMPLE_CHARACTERS = 2_000
# For a model that is not listed: Claude Sonnet 4.5's. Only the ratios matter, unless models are mixed.
_USUAL_PRICE = Price(input=3, output=15, cache_read=0.3, cache_write=3.75)


class _Session:
    """What is kept while one file is read."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.engine = unsaved_engine(settings.eco)
        self.memory = Memory(owned=False)
        self.account = HistoryAccount()
        self.new_requests: set[int] = set()
        self.new_results: dict[int, int] = {}


class Replay:
    def __init__(self, settings: Settings, *, with_commands: bool) -> None:
        self._settings = settings
        self._with_commands = with_commands
        self._estimate = Estimate()
        self._bills: defaultdict[str, Bill] = defaultdict(Bill)
        self._unread_tools: Counter[str] = Counter()
        self._unread_formats: Counter[str] = Counter()
        self._unread_records: Counter[str] = Counter()
        self._seen_requests: set[int] = set()
        self._removed_by_result: dict[int, int] = {}
        """The tokens that the hook would have removed from each result seen, by its fingerprint."""

    def add_transcript(self, path: Path, on_progress: Callable[[int], object]) -> None:
        file = TranscriptFile(path, on_progress)
        session = _Session(path, self._settings)
        has_steps = False
        for entry in file:
            if isinstance(entry, Compacted):
                session.memory.clear()
                session.account.forget()
            else:
                has_steps = True
                self._add_step(file.host, entry, session)

        if session.new_requests or session.new_results:
            self._estimate.sessions += 1
        elif has_steps:
            self._estimate.copies += 1
        self._seen_requests |= session.new_requests
        self._removed_by_result |= session.new_results
        self._estimate.skipped_records += file.damaged_records
        self._unread_records += file.unread_records
        if file.unread_format:
            self._unread_formats[file.unread_format] += 1

    def estimate(self) -> Estimate:
        """The figures so far, with each table in the order of its importance."""
        estimate = self._estimate
        whole_bill = Bill()
        for name, bill in self._bills.items():
            _fill_in_shares(estimate.by_host.setdefault(name, BilledTotals()), bill)
            whole_bill.add(bill)
        _fill_in_shares(estimate, whole_bill)
        by_saving = sorted(estimate.by_program.items(), key=lambda item: _saved_tokens(item[1]), reverse=True)
        estimate.by_program = dict(by_saving)
        estimate.unread_tools = dict(self._unread_tools.most_common())
        estimate.unread_formats = dict(self._unread_formats.most_common())
        estimate.unread_records = dict(self._unread_records.most_common())
        return estimate

    def _add_step(self, host: Host, step: RecordedStep, session: _Session) -> None:
        account = session.account
        account.use_tokenizer_of(step.model)
        account.add(Spent.TEXT, _sampled_tokens(step.prompt))
        fingerprint = hash((host.name, step.id or step.time, step.usage.input, step.usage.cache_read))
        is_new = fingerprint not in self._seen_requests
        if is_new:
            session.new_requests.add(fingerprint)
        if step.usage.input:
            bill = account.charge(step, self._price_of(step))
            if is_new:
                self._bills[host.name].add(bill)

        arguments = sum(_sampled_tokens(call.argument_text) for call in step.calls)
        account.add_reply(_sampled_tokens(step.thought + step.said), arguments, step.usage.output)
        for result in step.results:
            self._add_result(host, result, session)

    def _add_result(self, host: Host, result: RecordedResult, session: _Session) -> None:
        call = result.call
        fingerprint = hash((host.name, call.id, call.argument_text, result.text))
        removed = self._removed_by_result.get(fingerprint)
        if removed is None:
            removed = self._compress(host, result.shell, session) if result.shell else 0
            session.new_results[fingerprint] = removed
            if call.kind is CallKind.OTHER:
                self._unread_tools[call.name] += 1

        if result.shell:
            session.account.add(Spent.REMOVED_BY_HOOK, removed)
            session.account.add(Spent.SHELL_OUTPUT, max(estimate_tokens(result.text) - removed, 0))
        elif call.kind is CallKind.READ:
            session.account.add(Spent.READS, _sampled_tokens(result.text))
        else:
            session.account.add(Spent.OTHER_RESULTS, _sampled_tokens(result.text))

    def _compress(self, host: Host, result: ShellResult, session: _Session) -> int:
        """Counts a shell result. Returns the tokens that the hook would have removed."""
        estimate = self._estimate
        content = compress_result(host, result, session.engine, session.memory, Path("/"))
        program = parse_command(result.command).main_program or "(unknown)"
        before = estimate_tokens(result.shown)
        after = estimate_tokens(content) if content else before
        after_hook = after if result.replaceable else before
        of_host = estimate.by_host.setdefault(host.name, BilledTotals())
        of_program = estimate.by_program.setdefault(program, Totals())
        for totals in (estimate, of_host, of_program):
            totals.commands += 1
            totals.baseline_tokens += before
            totals.eco_tokens += after
            totals.hook_tokens += after_hook
        if before and not content:
            entry = Unshortened(before, program, host.name)
            if self._with_commands:
                command = result.command[:_COMMAND_CHARACTERS]
                entry = Unshortened(before, program, host.name, command, str(session.path))
            estimate.largest_unshortened = heapq.nlargest(_LARGEST, [*estimate.largest_unshortened, entry])
        return before - after_hook

    def _price_of(self, step: RecordedStep) -> Price:
        override = self._settings.price_for(step.model)
        return listed_price(step.model, prompt_tokens=step.usage.input, override=override) or _USUAL_PRICE


def _sampled_tokens(text: str) -> float:
    """An estimate from the text's start. That is enough to weigh it against others, and far quicker."""
    sample = text[:_SAMPLE_CHARACTERS]
    return estimate_tokens(sample) * len(text) / len(sample) if sample else 0


def _saved_tokens(totals: Totals) -> int:
    return totals.baseline_tokens - totals.eco_tokens


def _fill_in_shares(totals: BilledTotals, bill: Bill) -> None:
    costs = {what: bill.costs[what] for what in Spent}
    removed = costs.pop(Spent.REMOVED_BY_HOOK)
    costs[Spent.SHELL_OUTPUT] += removed
    totals.requests = bill.requests
    totals.bill_share = bill.share_of(removed)
    totals.cache_expiry_share = bill.share_of(bill.cache_expiry)
    if totals.bill_share is not None:
        totals.bill = {what.value: bill.share_of(cost) or 0.0 for what, cost in costs.items()}
