"""Builds and installs. What needs only line patterns is in omissions.toml, or is ceremony."""

from functools import partial
from pathlib import Path

from eco.filters import rules
from eco.filters.builds import buildkit, gradle, make, packages, progress
from eco.filters.rules.apply import apply_built_in
from eco.recogniser import Recogniser

OMISSIONS = Path(__file__).with_name("omissions.toml")

_TOOLS = (
    Recogniser("build", make.recognise_make, make.CUES),
    Recogniser("build", packages.recognise_satisfied, ("Requirement already satisfied: ",)),
    Recogniser("build", packages.recognise_offered, ("(from versions: ",)),
    Recogniser("build", packages.recognise_set_up, ("Setting up ",)),
    Recogniser("noise-strip", packages.recognise_script_banner, ("\n> ",)),
    Recogniser("noise-strip", gradle.recognise_gradle, gradle.CUES),
    Recogniser("build", partial(apply_built_in, OMISSIONS, ceremony=False)),
    Recogniser("build", progress.recognise_progress, progress.CUES),
)
RECOGNISERS = (
    Recogniser("build", partial(buildkit.recognise_buildkit, (*_TOOLS, *rules.RECOGNISERS)), buildkit.CUES),
    *_TOOLS,
)
