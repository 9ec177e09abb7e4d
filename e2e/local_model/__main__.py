"""Installs llama.cpp, and downloads and converts the model. What is already there is kept."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from e2e import conda
from e2e.local_model import FOLDER, LLAMA_PREFIX, LLAMA_SERVER, WEIGHTS
from e2e.local_model.convert import convert

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def make_weights():
    names = "config.json", "tokenizer.json", "model.safetensors"
    sources = [Path(hf_hub_download(REPOSITORY, name, cache_dir=FOLDER / "hub")) for name in names]
    partial = WEIGHTS.with_suffix(".partial")
    convert(*sources, partial)
    partial.replace(WEIGHTS)


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not LLAMA_SERVER.exists():
        conda.install(LLAMA_PREFIX, "llama.cpp=*=cpu*")
    if not WEIGHTS.exists():
        make_weights()
    print(f"llama.cpp and {REPOSITORY} are in {FOLDER}")
