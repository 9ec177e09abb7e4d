"""Test runners. Each parser marks lines on a Scan; eco.shapes.test_report renders the failures."""

from eco.filters.testing import pytest
from eco.recogniser import Recogniser

_NAME = "test_runner"

RECOGNISERS = (Recogniser(_NAME, pytest.recognise, pytest.CUES),)
