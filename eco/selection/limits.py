"""Whether an output is too long to show whole, and how many tokens its excerpt may take.

What a filter wrote has been shortened once already, so it counts for less than the lines that none knew.
"""

from collections.abc import Sequence
from math import inf

from eco.budget import Budget
from eco.guard import estimate_tokens
from eco.lines import Line, texts_of
from eco.recogniser import Output
from eco.selection.survey import Survey, indentation, survey
from eco.shapes.names import is_list_of_names
from eco.similarity.alike import sampled
from eco.text import MAX_SHOWN_CHARACTERS

SUMMARY_LINES = 37  # With a stream's label, the hint and the exit code, the 40 that the manual gives.
SLACK = 1.3  # A cut has to be worth its risk, so text is left whole up to this many times its budget.

# Judgements. Those of a summary keep failed CI commands at a little over half the cost of `tail -100`.
_HEAD_CAP_TOKENS = 3000
_SUMMARY_TOKENS = 1200
_MORE_FOR_REASON = 1300  # Only the blocks that are the failure itself may spend these.
_UNCUT_FAILURE_TOKENS = 1500
_MOST_REPORT_TOKENS = 1800
_REPORT_SHARE = 0.8  # An output that is this much a filter's report is left to that filter's own limits.
_MOST_ERRORS_OF_SUCCESS = 100
_LEAST_DEPTHS = 3  # A nested document has so many depths of indentation,
_MOST_UNINDENTED_SHARE = 0.6  # and no more than this share of its lines at the margin.

# These filters say what went wrong. The others only shorten what may well be beside the point.
_REPORTS = ("test_runner", "diagnostics", "diff", "prefix")


class Limits:
    """The limits on one output. With `most_tokens`, it is cut to that even if a filter wrote it all."""

    def __init__(self, lines: Sequence[Line], output: Output, most_tokens: float) -> None:
        self.budget = output.budget
        self.filtered = [at for at, line in enumerate(lines) if line.by]
        self.reports = [at for at in self.filtered if lines[at].by in _REPORTS]
        self._lines = lines
        self._texts = texts_of(lines)
        self._has_gaps = output.has_gaps
        self._most_tokens = most_tokens

    def needs_summary(self) -> bool:
        """Tell whether the output of a command that failed is too long."""
        if self._cannot_be_whole() or len(self._lines) - len(self.reports) > self._summary_threshold():
            return True
        report_characters = sum(len(self._texts[at]) for at in self.reports)
        if report_characters > _REPORT_SHARE * sum(map(len, self._texts)):
            return False
        # Whoever raises the threshold in lines means it for tokens too.
        scale = max(self.budget.summarize_threshold_lines / Budget().summarize_threshold_lines, 1)
        most_tokens = self._with_room_for(self.reports, _UNCUT_FAILURE_TOKENS) * SLACK * scale
        return estimate_tokens("\n".join(self._texts)) > most_tokens

    def needs_head_cap(self) -> bool:
        """Tell whether the output of any other command is too long."""
        if self._cannot_be_whole():
            return True
        return len(self._lines) - len(self.filtered) > self.budget.most_lines and not self._is_document()

    def is_full_of_errors(self, found: Survey) -> bool:
        """Tell whether to treat it as a failure although its exit code is 0, as it is after `| tail`."""
        if len({self._texts[at] for at in found.errors}) <= _MOST_ERRORS_OF_SUCCESS:
            return False
        return self._cannot_be_whole() or len(self._lines) - len(self.filtered) > self._summary_threshold()

    def head_cap_tokens(self) -> float:
        own = self.budget.limit(_HEAD_CAP_TOKENS, floor=1000)
        return min(own + min(self._tokens_of(self.filtered), _MOST_REPORT_TOKENS), self._most_tokens)

    def summary_tokens(self, reports: Sequence[int]) -> tuple[float, float]:
        """Return the budget of a summary, and how far the failure's reason may take it."""
        tokens = self._with_room_for(reports, _SUMMARY_TOKENS)
        return tokens, min(tokens + self.budget.limit(_MORE_FOR_REASON, floor=400), self._most_tokens)

    def may_keep_whole(self, filtered: Sequence[int]) -> bool:
        """Tell whether these lines of a filter's are few enough to be shown without a look at them."""
        return self._tokens_of(filtered) < min(_MOST_REPORT_TOKENS, self._most_tokens * _REPORT_SHARE)

    def _cannot_be_whole(self) -> bool:
        if self._has_gaps or sum(map(len, self._texts)) + len(self._texts) > MAX_SHOWN_CHARACTERS:
            return True
        return self._most_tokens < inf and estimate_tokens("\n".join(self._texts)) > self._most_tokens

    def _summary_threshold(self) -> int:
        return max(self.budget.limit(self.budget.summarize_threshold_lines, floor=120), SUMMARY_LINES)

    def _with_room_for(self, reports: Sequence[int], at_lite: int) -> float:
        """Return a budget that leaves at least half of itself for other lines than the reports."""
        own = self.budget.limit(at_lite, floor=800)
        with_reports = own / 2 + min(self._tokens_of(reports), _MOST_REPORT_TOKENS)
        return min(max(own, with_reports), self._most_tokens)

    def _tokens_of(self, positions: Sequence[int]) -> int:
        return estimate_tokens("\n".join(self._texts[at] for at in positions))

    def _is_document(self) -> bool:
        """A list of names is of no use in part. Nor is what is nested by indentation, as a manifest is."""
        if is_list_of_names(self._texts, self.budget):
            return True
        depths = [indentation(text) for text in sampled(self._texts) if text.strip()]
        if len(set(depths)) < _LEAST_DEPTHS or depths.count(0) > len(depths) * _MOST_UNINDENTED_SHARE:
            return False
        return not survey(self._lines).is_uniform
