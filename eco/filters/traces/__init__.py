"""Stack traces, wherever they occur.

layouts     how each runtime prints a frame
stacks      lines -> runs of frames
reports     runs of frames and the text around them -> claims, which eco.shapes.stack_trace renders
memory      what valgrind and the sanitizers print besides frames
pages       the HTML page in which a web framework wraps a trace
"""

from eco.command.intent import Intent
from eco.filters.traces import pages
from eco.filters.traces.layouts import IN_A_TEST, LAYOUTS
from eco.filters.traces.memory import SHADOW_TITLE, recognise_shadow_bytes, recognise_valgrind
from eco.filters.traces.reports import fold_traces, recognise_traces, spare_characters
from eco.recogniser import Recogniser

__all__ = ["IN_A_TEST", "RECOGNISERS", "fold_traces", "spare_characters"]

_NAME = "stack-trace"
_FRAME_CUES = tuple(cue for layout in LAYOUTS for cue in layout.cues)

RECOGNISERS = (
    Recogniser("error-page", pages.recognise_error_page, pages.CUES, (Intent.OTHER,)),
    Recogniser(_NAME, recognise_shadow_bytes, (SHADOW_TITLE,)),
    Recogniser(_NAME, recognise_valgrind, ("==    at 0x", "== ERROR SUMMARY"), names_its_lines=True),
    Recogniser(_NAME, recognise_traces, _FRAME_CUES),
)
