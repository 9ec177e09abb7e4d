"""`agent-server sessions`."""

import argparse
import json
from contextlib import suppress

from agent_server.cli.common.output import print_out
from agent_server.savings.external import working_folder
from agent_server.storage.listing import sessions_by_recency
from protocol.describe import one_line, printable


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "agent-server sessions",
        description="List this folder's stored sessions, newest first. Go on with one by --resume ID.",
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="a list of objects, with each prompt whole")
    arguments = parser.parse_args(words)
    project, rows, lines = working_folder(), [], []
    for session in sessions_by_recency(project):
        with suppress(OSError):  # It has just expired.
            if session.has_history:
                name, prompt, updated = session.folder.id, session.first_prompt, session.updated
                rows.append({"session_id": name, "updated": updated.isoformat(), "first_prompt": prompt})
                lines.append(
                    f"{name}  {updated.astimezone():%Y-%m-%d %H:%M}  {printable(one_line(prompt, 60))}"
                )
    print_out(
        json.dumps(rows) if arguments.json else "\n".join(lines) or "This folder has no stored sessions."
    )
    return 0
