from eco.recogniser import Recogniser

RECOGNISERS: tuple[Recogniser, ...] = ()
