"""Real ACP clients and hosts: acpx, Toad, pi, Codex and Gemini CLI. `python -m e2e.live` installs them."""

from pathlib import Path

PREFIX = Path(__file__).parents[2] / ".cache" / "live-clients"
CLIENTS = PREFIX / "bin"
