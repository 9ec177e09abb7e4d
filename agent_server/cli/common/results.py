"""How `run` and `compress` print a result."""

import argparse
import sys

from agent_server.cli.common.output import print_out
from agent_server.cli.common.parser import Parser
from agent_server.savings.external import FinishedCommand, compress_in
from agent_server.savings.host_session import HostSession
from agent_server.settings import Settings
from eco import EcoState, Step, estimate_tokens
from eco.command.intent import Intent, intent_of
from eco.command.parse import parse_command
from eco.text import SMALL_CHARACTERS, counted
from tools.bash.result import BashResult, _bash_map_result_to_api


def add_result_options(parser: Parser) -> None:
    parser.add_argument(
        "--explain", action="store_true", help="name the filter and what it left out, on stderr"
    )
    parser.add_argument(
        "--session", metavar="ID", help="names one conversation, so that repeats can be marked"
    )


def show_compressed(arguments: argparse.Namespace, settings: Settings, ran: FinishedCommand) -> None:
    session = HostSession(arguments.session or "", settings, arguments.config)
    try:
        result = compress_in(session, ran)
    except OSError:  # Where the state cannot be written, each call is on its own.
        result = compress_in(HostSession("", settings, arguments.config), ran)
    show(result)
    if arguments.explain:
        print(_explanation(result, session.state, ran.command), file=sys.stderr)


def show(result: BashResult) -> None:
    if text := _bash_map_result_to_api(result).text:
        print_out(text)


def _explanation(result: BashResult, state: EcoState, command: str) -> str:
    if not (eco := result.eco):
        return f"filter: none, because {_why_unchanged(state, command, result.body)}"
    before = estimate_tokens(result.body)
    title = f"filter: {eco.filter}; about {before:,} -> {before - eco.saved_tokens:,} tokens"
    by_filter: dict[str, list[Step]] = {}
    for step in eco.steps:
        if step.saved_characters or step.omitted:
            by_filter.setdefault(step.filter, []).append(step)
    return "\n".join([title, *(f"  {name}: {_effect(steps)}" for name, steps in by_filter.items())])


def _effect(steps: list[Step]) -> str:
    claimed = sum(step.claimed_lines for step in steps)
    shown = sum(step.shown_lines for step in steps)
    left_out = "; ".join(dict.fromkeys(kind for step in steps for kind in step.omitted))
    return f"{counted(claimed, 'line')} -> {shown}, leaving out {left_out or 'only ceremony'}"


def _why_unchanged(state: EcoState, text: str, body: str) -> str:
    command = parse_command(text)
    if not state.enabled:
        return "eco is off"
    if len(body) < SMALL_CHARACTERS:
        return "the output is small"
    if state.settings.exempts(command):
        return "the command is in never_compress"
    if intent_of(command) is Intent.READ:
        return "the command reads a file, which stays exact"
    return "no filter made it safely shorter"
