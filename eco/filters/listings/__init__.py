"""The results of searches and listings."""

from eco.command.intent import Intent
from eco.filters.listings import files, search, tree
from eco.recogniser import Recogniser

_INTENTS = (Intent.SEARCH, Intent.OTHER, Intent.DIFF)

RECOGNISERS = (
    Recogniser("search", search.bytecode_matches, (".pyc",), _INTENTS),
    Recogniser("search", search.hits_with_paths, (":",), _INTENTS),
    Recogniser("listing", tree.recognise, ("── ", "-- "), _INTENTS),
    Recogniser("listing", files.recognise, (), _INTENTS),
    Recogniser("search", search.hits_without_paths, (), _INTENTS),
)
