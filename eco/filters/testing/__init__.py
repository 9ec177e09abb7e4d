"""Test runners. Each parser hands lines to a ReportBuilder, and eco.shapes.test_report renders failures."""

from eco.filters.testing import go, javascript, jvm, native, passing_lines, pytest, python, ruby, tap
from eco.recogniser import Recogniser

_NAME = "test_runner"
LAYOUTS = (
    *(python.UNITTEST, python.SYMPY, native.CARGO, native.CTEST, native.GOOGLETEST),
    *(javascript.VITEST, javascript.JEST, javascript.MOCHA, javascript.PLAYWRIGHT, javascript.NODE),
    *(tap.TAP, jvm.MAVEN, jvm.GRADLE, ruby.RSPEC, ruby.MINITEST),
    # Last, since its verdicts tell the others why a green run exited with an error.
    python.TOX,
)

RECOGNISERS = (
    Recogniser(_NAME, pytest.recognise, pytest.CUES),
    Recogniser(_NAME, go.recognise_json, go.JSON_CUES),
    Recogniser(_NAME, go.recognise, go.CUES),
    *(Recogniser(_NAME, layout.recognise, layout.cues) for layout in LAYOUTS),
    Recogniser(_NAME, passing_lines.recognise, passing_lines.CUES),
)
