"""What compilers, linters and bundlers say is wrong, and where."""

from eco.filters.diagnostics.framed import webpack_inventory
from eco.filters.diagnostics.runs import FORMS, diagnostic_claims
from eco.recogniser import Recogniser

_NAME = "diagnostics"

RECOGNISERS = (
    Recogniser(_NAME, diagnostic_claims, tuple(cue for form in FORMS for cue in form.cues)),
    Recogniser(_NAME, webpack_inventory, (" compiled with ",)),
)
