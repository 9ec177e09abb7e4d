import argparse
import os
import platform
import shutil
import tempfile
from functools import partial
from pathlib import Path

from bench.speed import features, hosts, large, masking, processes, sandbox, scaling, sessions, terminal, undo
from e2e.harness import BIN, Sandbox

GROUPS = {
    "calls": processes.calls,
    "sandbox": sandbox.sandbox,
    "log": large.generated,
    "spawn": processes.spawn,
    "terminal": terminal.terminal,
    "one-shot": processes.one_shot,
    "hooks": hosts.hooks,
    "estimate": hosts.estimate,
    "shapes": scaling.shapes,
    "hostile": scaling.hostile,
    "session": scaling.long_session,
    "memory": scaling.memory,
    "steps": sessions.steps,
    "tenfold": sessions.tenfold,
    "masking": masking.masking,
    "undo": undo.undo,
    "features": features.features,
}


def main():
    parser = argparse.ArgumentParser(description="Time and memory, beside rtk, in one run.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"default all: {', '.join(GROUPS)}")
    parser.add_argument(
        "--logchunks", type=Path, metavar="PATH", help="adds the group real; as for bench.failures"
    )
    options = parser.parse_args()
    groups = GROUPS | (
        {"real": partial(large.real, logchunks=options.logchunks)} if options.logchunks else {}
    )
    chosen = options.groups or groups
    if unknown := set(chosen) - set(groups):
        parser.error(f"no group is called {', '.join(unknown)}")
    if not shutil.which("rtk", path=f"{BIN}{os.pathsep}{os.environ['PATH']}"):
        parser.error("rtk is not installed; `make bench` installs it")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| What | Measured | Against | Ratio |\n| --- | ---: | --- | ---: |")
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            box = Sandbox(Path(scratch))
            box.env["RTK_TELEMETRY_DISABLED"] = "1"
            try:
                for row in groups[name](box):
                    print(row, flush=True)
            finally:
                box.close()


main()
