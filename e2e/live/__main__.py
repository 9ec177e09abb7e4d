"""Installs Node, Python 3.14, the clients and the hosts. What is already there is kept."""

import os
import subprocess

from e2e import conda
from e2e.live import CLIENTS, PREFIX

FROM_NPM = {
    "acpx": "acpx@0.19.1",
    "codex": "@openai/codex@0.177.4",
    "gemini": "@google/gemini-cli@0.72.0",
    "pi": "@earendil-works/pi-coding-agent@1.11.0",
}
TOAD = "batrachian-toad==0.6.20"


def run(program, *arguments):
    path = {"PATH": f"{CLIENTS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([CLIENTS / program, *arguments], env=os.environ | path, check=True)


if __name__ == "__main__":
    if not (CLIENTS / "node").exists():
        conda.install(PREFIX, "nodejs=22", "python=3.14", "pip")  # Python is for Toad.
    if missing := [package for program, package in FROM_NPM.items() if not (CLIENTS / program).exists()]:
        run("npm", "install", "--global", "--prefix", PREFIX, *missing)
    if not (CLIENTS / "toad").exists():
        run("python", "-m", "pip", "install", "-q", TOAD)
    print(f"{', '.join(FROM_NPM.values())} and {TOAD} are in {PREFIX}")
