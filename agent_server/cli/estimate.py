"""`agent-server estimate`."""

import argparse
import os
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from agent_server.cli.common.output import print_out, table
from agent_server.cli.common.parser import Parser, settings_from
from agent_server.errors import UsageError
from agent_server.hosts import HOST_NAMES, host_named
from agent_server.hosts.replay import Estimate, Replay, Totals
from agent_server.hosts.transcripts import find_transcripts
from eco.text import counted
from protocol.framing import encode_json

_PROGRAMS = 10
_DESCRIPTION = """Replay the stored transcripts of Claude Code, Codex, Gemini CLI and pi through eco,
and report what it would have saved. It only reads: nothing is run, stored or sent."""
_CAVEAT = """This is a replay, not a bill. Tokens are estimates, and each output counts once.
Caching, the rest of each request, and what a model would have read back are left out."""


def main(words: list[str]) -> int:
    parser = Parser("estimate", _DESCRIPTION)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders; default each host's own")
    parser.add_argument("--json", action="store_true", help="every figure, as one object")
    parser.add_argument("--show-commands", action="store_true", help="quote those that eco could not shorten")
    arguments = parser.parse_intermixed_args(words)
    places = [Path(os.path.expanduser(path)) for path in arguments.paths]
    if missing := [place for place in places if not os.access(place, os.R_OK)]:
        raise UsageError(f"{missing[0]} does not exist, or may not be read")
    places = places or [folder for name in HOST_NAMES for folder in host_named(name).transcript_folders]
    estimate = _replayed(find_transcripts(places), arguments)
    print_out(encode_json(estimate).decode() if arguments.json else _report(estimate, places))
    return 0


def _replayed(files: list[Path], arguments: argparse.Namespace) -> Estimate:
    settings = replace(settings_from(arguments).eco, enabled=arguments.eco != "off")
    replay = Replay(settings, with_commands=arguments.show_commands)
    size = sum(file.stat().st_size for file in files)
    with tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        for file in files:
            replay.add_transcript(file, bar.update)
    by_saving = sorted(
        replay.estimate.by_program.items(), key=lambda item: item[1].eco_tokens - item[1].baseline_tokens
    )
    return replace(replay.estimate, by_program=dict(by_saving))


def _report(estimate: Estimate, places: list[Path]) -> str:
    sections = [_summary(estimate), _hooks(estimate), _programs(estimate), _unshortened(estimate), _CAVEAT]
    if not estimate.commands:
        sections = ["\n  ".join(["Found no shell results in:", *map(str, places)])]
    if estimate.skipped_records:
        sections.append(f"Skipped {counted(estimate.skipped_records, 'damaged or unknown record')}.")
    return "\n\n".join(filter(None, sections))


def _summary(estimate: Estimate) -> str:
    results, sessions = counted(estimate.commands, "shell result"), counted(estimate.sessions, "session")
    return (
        f"Replayed {results} from {sessions}.\n"
        f"eco would have shown {estimate.eco_tokens:,} tokens in place of {estimate.baseline_tokens:,}: "
        f"{_saved(estimate, estimate.eco_tokens)} fewer."
    )


def _hooks(estimate: Estimate) -> str:
    lines = []
    for name, totals in estimate.by_host.items():
        host = host_named(name)
        lines += [
            f"{host.title}: {_saved(totals, totals.eco_tokens)} of {totals.baseline_tokens:,} tokens. "
            f"Its hook reaches {host.reach}, and would have saved {_saved(totals, totals.hook_tokens)}.",
            f"  To set it up: agent-server init {name}",
        ]
    return "\n".join(lines)


def _programs(estimate: Estimate) -> str:
    rows = []
    for name, totals in list(estimate.by_program.items())[:_PROGRAMS]:
        counts = (f"{count:,}" for count in (totals.commands, totals.baseline_tokens, totals.eco_tokens))
        rows.append((_printable(name), *counts, _saved(totals, totals.eco_tokens)))
    return table(("Program", "Results", "Before", "After", "Saved"), rows)


def _unshortened(estimate: Estimate) -> str:
    rows = [
        (_printable(it.command or it.program), it.host, f"{it.tokens:,}")
        for it in estimate.largest_unshortened
    ]
    return table(("Largest left as they were", "Host", "Tokens"), rows)


def _saved(totals: Totals, after: int) -> str:
    return f"{(totals.baseline_tokens - after) / max(totals.baseline_tokens, 1):.0%}"


def _printable(text: str) -> str:
    """One short line, with nothing that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text[:80])
