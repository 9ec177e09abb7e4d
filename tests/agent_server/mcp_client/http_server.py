"""Starts the official server on a loopback port."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def official_http_server(folder, options=""):
    """Yields its URL. It takes the bearer token `opensesame`."""
    script, port = Path(__file__).with_name("official_server.py"), folder / "port"
    with subprocess.Popen([sys.executable, script, f"http {options}"], cwd=folder, env={}) as process:
        try:
            while not (port.exists() and port.read_text().endswith("\n")):
                assert process.poll() is None
                time.sleep(0.02)
            yield f"http://127.0.0.1:{int(port.read_text())}/mcp"
        finally:
            process.kill()
