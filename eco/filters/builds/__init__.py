"""Builds and installs. What needs only line patterns is in omissions.toml, or is ceremony."""

from functools import partial
from pathlib import Path

from eco.filters.builds import ci, make, packages
from eco.filters.rules.apply import apply_built_in
from eco.recogniser import Recogniser

OMISSIONS = Path(__file__).with_name("omissions.toml")

RECOGNISERS = (
    Recogniser("build", ci.recognise_job_setup, ci.CUES),
    Recogniser("build", make.recognise_make, make.CUES),
    Recogniser("build", packages.recognise_apt_plan, packages.APT_CUES),
    Recogniser("build", packages.recognise_installed, packages.CUES),
    Recogniser("build", packages.recognise_pip_installed, ("Successfully installed ",)),
    Recogniser("build", packages.recognise_satisfied, ("Requirement already satisfied: ",)),
    Recogniser("build", packages.recognise_offered, ("(from versions: ",)),
    Recogniser("noise-strip", packages.recognise_script_banner, ("\n> ",)),
    Recogniser("noise-strip", make.recognise_gradle_tasks, ("> Task :",)),
    Recogniser("build", partial(apply_built_in, OMISSIONS, ceremony=False)),
)
