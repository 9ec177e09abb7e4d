from eco.filters.data import blobs, curl, documents, tables
from eco.recogniser import Recogniser

RECOGNISERS = (
    Recogniser("data", curl.recognise, ("% Total", "\n> ")),
    Recogniser("data", documents.recognise, ("{", "[")),
    Recogniser("data", tables.ruled, ("-+-", "-|-", "─")),
    Recogniser("data", tables.aligned, ("  ",)),
    Recogniser("data", blobs.recognise),
)
