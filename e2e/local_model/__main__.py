"""Installs llama.cpp, and downloads and converts the model. What is already there is kept."""

import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from e2e.local_model import FOLDER, LLAMA_PREFIX, LLAMA_SERVER, WEIGHTS
from e2e.local_model.convert import convert

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def install_llama():
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if not conda:
        sys.exit(f"Install micromamba, mamba or conda, or link your own llama-server at {LLAMA_SERVER}.")
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run(
        [conda, "create", "-q", "-y", "-p", LLAMA_PREFIX, *channel, "llama.cpp=*=cpu*"], check=True
    )


def make_weights():
    names = "config.json", "tokenizer.json", "model.safetensors"
    sources = [Path(hf_hub_download(REPOSITORY, name, cache_dir=FOLDER / "hub")) for name in names]
    partial = WEIGHTS.with_suffix(".partial")
    convert(*sources, partial)
    partial.replace(WEIGHTS)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not LLAMA_SERVER.exists():
        install_llama()
    if not WEIGHTS.exists():
        make_weights()
    print(f"llama.cpp and {REPOSITORY} are in {FOLDER}")
