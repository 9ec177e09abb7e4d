"""`agent-server sessions`."""

import argparse
import json
from collections.abc import Iterator
from contextlib import suppress

from agent_server.cli.common.output import print_out
from agent_server.savings.external import working_folder
from agent_server.storage.listing import StoredSession, sessions_by_recency
from protocol.describe import one_line, printable


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "agent-server sessions",
        description="List this folder's stored sessions, newest first. Go on with one by --resume ID.",
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="a list of objects, with each prompt whole")
    arguments = parser.parse_args(words)
    listed = list(_with_first_prompts())
    if arguments.json:
        print_out(json.dumps([_as_object(session, prompt) for session, prompt in listed]))
    elif listed:
        print_out("\n".join(_as_line(session, prompt) for session, prompt in listed))
    else:
        print_out("This folder has no stored sessions.")
    return 0


def _with_first_prompts() -> Iterator[tuple[StoredSession, str]]:
    for session in sessions_by_recency(working_folder()):
        with suppress(OSError):  # It has just expired.
            prompt = session.first_prompt
            if prompt or session.has_history:
                yield session, prompt


def _as_object(session: StoredSession, prompt: str) -> dict[str, str]:
    return {"session_id": session.folder.id, "updated": session.updated.isoformat(), "first_prompt": prompt}


def _as_line(session: StoredSession, prompt: str) -> str:
    updated = session.updated.astimezone()
    return f"{session.folder.id}  {updated:%Y-%m-%d %H:%M}  {printable(one_line(prompt, 60))}"
