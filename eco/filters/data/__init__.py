from eco.filters.data import blobs, columns, curl, documents, tables
from eco.recogniser import Recogniser

DOCUMENTS = Recogniser("data", documents.recognise, ("{", "["))
RECOGNISERS = (
    Recogniser("data", curl.recognise, ("% Total", "\n> ")),
    DOCUMENTS,
    Recogniser("data", tables.ruled, ("-+-", "-|-", "─")),
    Recogniser("data", tables.aligned, ("  ",)),
    Recogniser("data", columns.constant),
    Recogniser("data", blobs.recognise),
)
# Blame quotes source, so it is taken before any filter could mistake that for a tool's output.
BLAME = Recogniser("data", columns.blame)
