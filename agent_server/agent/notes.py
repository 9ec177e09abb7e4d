"""What the server tells a model between the user's prompts."""

from datetime import date
from pathlib import Path

WITHDRAWN = (
    "[That request was interrupted before it was finished. Treat it as withdrawn, "
    "and go on with it only if a later one asks you to.]"
)
CONTINUE = "[Your reply was cut off at the output limit. Go on exactly where it stopped, repeating nothing.]"
SANDBOX_LEFT = "[Commands no longer run in the sandbox.]"
EMPTY = "[Your reply was empty. Go on with the task, or give your answer.]"
CALL_CUT = (
    "your reply did not end properly, so its calls may be incomplete. Send them again, in smaller parts."
)


def working_directory(cwd: Path) -> str:
    return f"[Working directory: {cwd}]"


def date_is(today: date) -> str:
    return f"[The date is now {today}.]"


def retracted(calls: int, cwd: Path) -> str:
    return (
        f"[A request that you declined has been removed. {calls} of its tool calls came before that, "
        f"and their effects remain. Working directory: {cwd}]"
    )


def moved(old: Path, new: Path) -> str:
    return (
        f"[The user has moved this session to {new}, now the project folder and working directory. "
        f"What you saw and did so far was in {old}: leave that alone, and read files again here.]"
    )
