"""What compilers, linters and bundlers say is wrong, and where.

form                                the description of one way to print a diagnostic
located, framed, stylish, native    the ways that are known
body                                the code frame, labels and notes below a diagnostic's first line
runs                                finds them all, and claims each run's for eco.shapes.diagnostics
"""

from eco.filters.diagnostics.runs import FORMS, diagnostic_claims
from eco.recogniser import Recogniser

_CUES = tuple(cue for form in FORMS for cue in form.cues)

RECOGNISERS = (Recogniser("diagnostics", diagnostic_claims, _CUES),)
