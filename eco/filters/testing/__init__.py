"""Test runners' reports.

Each runner's parser hands the lines that it understands to a `ReportBuilder` (report.py), which decides what
is shown. pytest and Go have parsers of their own. Every other runner is described by a `RunnerLayout`
(layout.py); ruby.py is a short example. eco.shapes.test_report renders the failures.
"""

from eco.filters.testing import go, javascript, jvm, native, passing_lines, pytest, python, ruby, tap
from eco.recogniser import Recogniser

_NAME = "test_runner"

LAYOUTS = (
    python.UNITTEST,
    python.SYMPY,
    native.CARGO,
    native.CTEST,
    native.GOOGLETEST,
    javascript.VITEST,
    javascript.JEST,
    javascript.MOCHA,
    javascript.PLAYWRIGHT,
    javascript.NODE,
    tap.TAP,
    jvm.MAVEN,
    jvm.GRADLE,
    ruby.RSPEC,
    ruby.MINITEST,
    python.TOX,  # Last, since its verdicts tell the others why a green run exited with an error.
)

RECOGNISERS = (
    Recogniser(_NAME, pytest.recognise, pytest.CUES),
    Recogniser(_NAME, go.recognise_json, go.JSON_CUES),
    Recogniser(_NAME, go.recognise, go.CUES),
    *(Recogniser(_NAME, layout.recognise, layout.cues) for layout in LAYOUTS),
    Recogniser(_NAME, passing_lines.recognise, passing_lines.CUES),
)
