"""Installs Node, Python 3.14, acpx and Toad. What is already there is kept."""

import os
import subprocess

from e2e import conda
from e2e.live import CLIENTS, PREFIX

ACPX = "acpx@0.19.1"
TOAD = "batrachian-toad==0.6.20"


def run(program, *arguments):
    path = {"PATH": f"{CLIENTS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([CLIENTS / program, *arguments], env=os.environ | path, check=True)


if __name__ == "__main__":
    if not (CLIENTS / "node").exists():
        conda.install(PREFIX, "nodejs=22", "python=3.14", "pip")  # For acpx and for Toad.
    if not (CLIENTS / "acpx").exists():
        run("npm", "install", "--global", "--prefix", PREFIX, ACPX)
    if not (CLIENTS / "toad").exists():
        run("python", "-m", "pip", "install", "-q", TOAD)
    print(f"{ACPX} and {TOAD} are in {PREFIX}")
