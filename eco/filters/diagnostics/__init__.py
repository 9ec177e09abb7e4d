"""What compilers, linters and bundlers say is wrong, and where."""

from eco.filters.diagnostics.runs import FORMS, diagnostic_claims
from eco.recogniser import Recogniser

RECOGNISERS = (
    Recogniser("diagnostics", diagnostic_claims, tuple(cue for form in FORMS for cue in form.cues)),
)
