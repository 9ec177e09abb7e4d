"""A real model, small enough for any CPU, behind llama.cpp. `python -m e2e.local_model` sets it up."""

from pathlib import Path

FOLDER = Path(__file__).parents[2] / ".cache" / "local-model"
LLAMA_PREFIX = FOLDER / "llama"
LLAMA_SERVER = LLAMA_PREFIX / "bin" / "llama-server"
WEIGHTS = FOLDER / "SmolLM2-135M-Instruct.gguf"
TEMPLATE = Path(__file__).with_name("chat_template.jinja")
