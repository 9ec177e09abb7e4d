from eco.filters.data import blobs, curl, documents, tables
from eco.recogniser import Recogniser

# Room for any single line.
_MOST_BLOB_LINES = 150_000

DOCUMENTS = Recogniser("data", documents.recognise, ("{", "["))
RECOGNISERS = (
    Recogniser("data", curl.recognise, ("% Total", "\n> ")),
    DOCUMENTS,
    Recogniser("data", tables.ruled, ("-+-", "-|-", "─")),
    Recogniser("data", tables.aligned, ("  ",)),
    Recogniser("data", blobs.recognise, most_lines=_MOST_BLOB_LINES),
)
