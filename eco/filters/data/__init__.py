"""Data that a program prints: JSON, tables, blame and encoded bytes. The layout goes first."""

from eco.filters.data import blame, blobs, curl, documents, tables
from eco.recogniser import Recogniser

_NAME = "data"

DOCUMENTS = Recogniser(_NAME, documents.recognise, ("{", "["))
RECOGNISERS = (
    Recogniser(_NAME, curl.recognise, ("% Total", "\n> ")),
    DOCUMENTS,
    Recogniser(_NAME, tables.recognise_ruled, ("-+-", "-|-", "─")),
    Recogniser(_NAME, tables.recognise_aligned, ("  ",)),
    Recogniser(_NAME, blobs.recognise_long_lines),
    Recogniser(_NAME, blobs.recognise_wrapped_base64),
)
# Blame quotes source, so it is taken before any filter could mistake that for a tool's output.
BLAME = Recogniser(_NAME, blame.recognise_blame)
