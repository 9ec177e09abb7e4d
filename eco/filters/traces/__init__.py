"""Stack traces, wherever they occur."""

from eco.filters.traces.layouts import LAYOUTS
from eco.filters.traces.memory import shadow_bytes, valgrind
from eco.filters.traces.reports import fold_traces, recognise_traces, spare_characters
from eco.recogniser import Recogniser

__all__ = ["RECOGNISERS", "fold_traces", "spare_characters"]

_NAME = "stack-trace"

RECOGNISERS = (
    Recogniser(_NAME, shadow_bytes, ("Shadow bytes around",)),
    Recogniser(_NAME, valgrind, ("==    at 0x", "== ERROR SUMMARY")),
    Recogniser(_NAME, recognise_traces, tuple(cue for layout in LAYOUTS for cue in layout.cues)),
)
