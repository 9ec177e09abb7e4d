"""git's own reports, and diffs from any program."""

from eco.command.intent import Intent
from eco.filters.git import changes, status
from eco.filters.git.diff import recognise_asked_diffs, recognise_diffs
from eco.filters.git.log import recognise_log
from eco.recogniser import Recogniser

# No cap takes a diff, and one lock file can make it this long.
_MOST_DIFF_LINES = 200_000

ASKED_DIFFS = (
    Recogniser("diff", recognise_asked_diffs, intents=(Intent.DIFF,), most_lines=_MOST_DIFF_LINES),
)
RECOGNISERS = (
    Recogniser("diff", recognise_diffs, ("\n@@ -", "\n@@@ -")),
    Recogniser("git", status.recognise_status, ('(use "git ', *status.HEADINGS)),
    Recogniser("git", status.recognise_short_status),
    Recogniser("git", recognise_log, ("\nAuthor: ",)),
    Recogniser("git", changes.recognise_changes, changes.CUES),
)
