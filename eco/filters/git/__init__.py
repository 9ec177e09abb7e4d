from eco.recogniser import Recogniser

ASKED_DIFFS: tuple[Recogniser, ...] = ()
RECOGNISERS: tuple[Recogniser, ...] = ()
