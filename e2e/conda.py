"""Programs from conda-forge, for the tests that need real ones."""

import shutil
import subprocess
import sys


def install(prefix, *packages):
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if not conda:
        sys.exit(f"Install micromamba, mamba or conda, which puts {', '.join(packages)} in {prefix}.")
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run([conda, "create", "-q", "-y", "-p", prefix, *channel, *packages], check=True)
