"""Installs Node, Python 3.14, acpx and Toad. What is already there is kept."""

import os
import shutil
import subprocess
import sys

from e2e.live import CLIENTS, PREFIX

ACPX = "acpx@0.19.1"
TOAD = "batrachian-toad==0.6.20"


def install_runtimes():
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if not conda:
        sys.exit("Install micromamba, mamba or conda: acpx needs Node 22, and Toad needs Python 3.14.")
    packages = ["--override-channels", "-c", "conda-forge", "nodejs=22", "python=3.14", "pip"]
    subprocess.run([conda, "create", "-q", "-y", "-p", PREFIX, *packages], check=True)


def run(program, *arguments):
    path = {"PATH": f"{CLIENTS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([CLIENTS / program, *arguments], env=os.environ | path, check=True)


if __name__ == "__main__":
    if not (CLIENTS / "node").exists():
        install_runtimes()
    if not (CLIENTS / "acpx").exists():
        run("npm", "install", "--global", "--prefix", PREFIX, ACPX)
    if not (CLIENTS / "toad").exists():
        run("python", "-m", "pip", "install", "-q", TOAD)
    print(f"{ACPX} and {TOAD} are in {PREFIX}")
