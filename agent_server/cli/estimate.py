"""`agent-server estimate`."""

import argparse
import os
import textwrap
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from agent_server.cli.common.output import print_out, table
from agent_server.cli.common.parser import Parser, settings_from
from agent_server.errors import UsageError
from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.estimate.figures import Estimate, Totals
from agent_server.hosts.estimate.replay import Replay
from agent_server.hosts.transcripts.files import find_transcripts
from eco.text import counted
from protocol.framing import encode_json

_MOST_ROWS = 10
_WIDTH = 100
_DESCRIPTION = """Replay the stored transcripts of Claude Code, Codex, Gemini CLI and pi through eco,
and report the share of the input bill that its hook would have saved.
It only reads: nothing is run, stored or sent."""
_BILL_ROWS = {
    "fixed_prompt": "The host's fixed prompt and tools",
    "reads": "Files read",
    "shell_output": "Shell output",
    "arguments": "The arguments of calls",
    "other_results": "Searches, and other tools' results",
    "text": "Prompts, replies, reasoning and the rest",
}
_CAVEAT = """This is a replay, not a bill. The usage is as recorded, at today's list prices; how it divides is
estimated. Output tokens, and what a model would have read back, are left out."""


def main(words: list[str]) -> int:
    parser = Parser("estimate", _DESCRIPTION)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders; default each host's own")
    parser.add_argument("--json", action="store_true", help="every figure, as one object")
    parser.add_argument("--show-commands", action="store_true", help="quote those that eco could not shorten")
    arguments = parser.parse_intermixed_args(words)
    places = [Path(os.path.expanduser(path)) for path in arguments.paths]
    if missing := [place for place in places if not os.access(place, os.R_OK)]:
        raise UsageError(f"{missing[0]} does not exist, or may not be read")
    if not places:
        for name in HOST_NAMES:
            places += host_named(name).transcript_folders
    estimate = _replay(find_transcripts(places), arguments)
    print_out(encode_json(estimate).decode() if arguments.json else _report(estimate, places))
    return 0


def _replay(files: list[Path], arguments: argparse.Namespace) -> Estimate:
    settings = settings_from(arguments)
    settings = replace(settings, eco=replace(settings.eco, enabled=arguments.eco != "off"))
    replay = Replay(settings, with_commands=arguments.show_commands)
    size = sum(file.stat().st_size for file in files)
    with tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        for file in files:
            replay.add_transcript(file, bar.update)
    return replay.estimate()


def _report(estimate: Estimate, places: list[Path]) -> str:
    if estimate.commands or estimate.bill:
        sections = [
            _headline(estimate),
            _bill(estimate),
            _hooks(estimate),
            _programs(estimate),
            _unshortened(estimate),
            _left_out(estimate),
            _CAVEAT,
        ]
    else:
        sections = ["\n  ".join(["Found no shell results in:", *map(str, places)]), _left_out(estimate)]
    return "\n\n".join(filter(None, sections))


def _headline(estimate: Estimate) -> str:
    if estimate.bill_share is None:
        share = "These transcripts record no billed usage, so the hook's share of the bill is unknown."
    else:
        share = f"eco's hook would have saved {estimate.bill_share:.1%} of the input bill."
    results = counted(estimate.commands, "shell result")
    return f"{share}\nReplayed {results} from {counted(estimate.sessions, 'session')}."


def _bill(estimate: Estimate) -> str:
    """Return a table of where the input bill went, with a column for each host that recorded its usage."""
    billed = {name: totals for name, totals in estimate.by_host.items() if totals.bill}
    if not billed:
        return ""
    columns = billed.values()
    rows = []
    for key, label in _BILL_ROWS.items():
        shares = [f"{totals.bill[key]:.0%}" for totals in columns]
        rows.append([label, *shares])
    expired = [f"{totals.cache_expiry_share:.0%}" for totals in columns]
    rows.append(["Of all that, caching again after a pause", *expired])
    saved = [f"{totals.bill_share:.1%}" for totals in columns]
    rows.append(["The hook would have saved", *saved])
    titles = [host_named(name).title for name in billed]
    return table(["Where the input bill went", *titles], rows)


def _hooks(estimate: Estimate) -> str:
    lines = []
    for name, totals in estimate.by_host.items():
        if totals.commands:
            host = host_named(name)
            by_hook = _saved(totals, totals.hook_tokens)
            by_eco = _saved(totals, totals.eco_tokens)
            lines += [
                f"{host.title}: the hook reaches {host.reach}.",
                f"  Of {totals.baseline_tokens:,} tokens of shell output, it would have removed {by_hook}. "
                f"eco on all of it removes {by_eco}.",
                f"  To set it up: agent-server init {name}",
            ]
    return "\n".join(lines)


def _programs(estimate: Estimate) -> str:
    rows = []
    for name, totals in list(estimate.by_program.items())[:_MOST_ROWS]:
        counts = (f"{count:,}" for count in (totals.commands, totals.baseline_tokens, totals.eco_tokens))
        rows.append((_printable(name), *counts, _saved(totals, totals.eco_tokens)))
    return table(("Program", "Results", "Before", "After", "Saved"), rows)


def _unshortened(estimate: Estimate) -> str:
    rows = [
        (_printable(result.command or result.program), result.host, f"{result.tokens:,}")
        for result in estimate.largest_unshortened
    ]
    return table(("Largest left as they were", "Host", "Tokens"), rows)


def _left_out(estimate: Estimate) -> str:
    lines = []
    if estimate.copies:
        lines.append(f"Only copies of other sessions were in {counted(estimate.copies, 'file')}.")
    if estimate.unread_tools:
        lines.append(
            f"Tools whose results are in the bill, but not replayed: {_listed(estimate.unread_tools)}."
        )
    if estimate.unread_formats:
        lines.append(f"Files in formats that are not read: {_listed(estimate.unread_formats)}.")
    if estimate.unread_records:
        lines.append(f"Kinds of record that are not read: {_listed(estimate.unread_records)}.")
    if estimate.skipped_records:
        lines.append(f"Skipped {counted(estimate.skipped_records, 'damaged record')}.")
    return "\n".join(
        textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def _listed(counts: dict[str, int]) -> str:
    """Write counts as `PowerShell (120), WebFetch (4), 3 more`."""
    items = [f"{_printable(name)} ({count:,})" for name, count in list(counts.items())[:_MOST_ROWS]]
    if len(counts) > _MOST_ROWS:
        items.append(f"{len(counts) - _MOST_ROWS} more")
    return ", ".join(items)


def _saved(totals: Totals, after: int) -> str:
    return f"{(totals.baseline_tokens - after) / max(totals.baseline_tokens, 1):.0%}"


def _printable(text: str) -> str:
    """Cut text to one short line, with nothing that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text[:80])
