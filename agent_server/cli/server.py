"""`agent-server` on a terminal, `--stdio`, `-p` and the Claude Agent SDK's own arguments."""

import argparse
import os
import select
import sys
from functools import partial
from pathlib import Path

import anyio
from msgspec.structs import replace

from agent_server import __version__
from agent_server.agent.options import SessionOptions
from agent_server.agent.runtime import Runtime
from agent_server.cli.common.agent_options import add_agent_options, options_from, runtime_from
from agent_server.cli.common.parser import Parser, valid_text
from agent_server.cli.common.sdk_options import (
    add_sdk_options,
    claude_deny_rules,
    frontend_answers_questions,
    refuse_unsupported,
    stored_as_asked,
    with_option_name,
)
from agent_server.errors import UsageError
from agent_server.frontends import native
from agent_server.frontends.wire import serve_stdio
from agent_server.storage.listing import sessions_by_recency
from protocol.framing import MAX_LINE_BYTES, encode_frame
from protocol.native.dialect import NativeDialect, failed_start

_USAGE = """agent-server [OPTIONS]               talk to the agent, on a terminal
       agent-server --stdio [OPTIONS]       serve line-delimited JSON to an IDE or TUI
       agent-server acp [OPTIONS]           serve the Agent Client Protocol to an editor
       agent-server mcp [OPTIONS]           serve the Bash tool to another agent
       agent-server -p PROMPT [OPTIONS]     answer one prompt
       agent-server run -- PROGRAM ARG...   run a command and print what a model would be shown
       agent-server compress --command TEXT the same for output on stdin
       agent-server estimate [PATH...]      what eco would have saved in other agents' transcripts
       agent-server init HOST               put eco into claude, codex, gemini or pi
       agent-server hook [--host HOST]      the after-tool hook that init sets up
       agent-server sessions [--json]       this folder's stored sessions
       agent-server stats [--json]          savings across sessions"""
_DESCRIPTION = """A coding-agent server that compresses tool output before the model sees it.
Models are reached with ANTHROPIC_API_KEY or OPENAI_API_KEY. Each command has its own --help."""
_INPUT_WAIT_SECONDS = 3  # A judgement: longer than a pipe or an SDK takes to write its first bytes.


def _parser() -> Parser:
    parser = Parser("", _DESCRIPTION, _USAGE)
    parser.add_argument("--version", "-v", action="version", version=f"agent-server {__version__}")
    parser.add_argument("--stdio", action="store_true", help="serve the native dialect")
    parser.add_argument(
        "-p", "--print", nargs="?", const="-", type=valid_text, metavar="PROMPT", help="- for stdin"
    )
    parser.add_argument(
        "--output-format",
        choices=("text", "json", "stream-json"),
        help="with -p, json prints the result frame; stream-json is for the SDK",
    )
    parser.add_argument("--login", action="store_true", help="ask for an API key, store it, and exit")
    add_agent_options(parser)
    session = parser.add_argument_group("session").add_argument
    session("--resume", metavar="ID", help="go on with a stored session")
    session(
        "-c", "--continue", dest="latest", action="store_true", help="go on with this folder's latest session"
    )
    session("--fork-session", action="store_true", help="go on in a copy")
    session("--session-id", metavar="ID", help="the id for a new session")
    add_sdk_options(parser)
    return parser


def main(words: list[str]) -> int:
    try:
        return _main(words)
    except UsageError as error:
        by_sdk = any(word.endswith("stream-json") for word in words)
        wants_json = "--output-format=json" in "=".join(words)
        if by_sdk or wants_json or "--stdio" in words:  # A frontend may not show stderr.
            sys.stdout.buffer.write(encode_frame(failed_start(valid_text(str(error)))))
            sys.stdout.flush()
        if by_sdk:  # If we are gone before its first write, it reports a broken pipe instead.
            _input_arrives()
        raise


def _main(words: list[str]) -> int:
    parser = _parser()
    arguments = _parse(parser, words)
    if arguments.login:
        from agent_server.frontends.acp.login import log_in

        return log_in(runtime_from(arguments).endpoint)
    is_conversation = not _is_serving(arguments) and arguments.print is None
    if is_conversation and not (os.isatty(0) and os.isatty(1)):
        parser.print_usage(sys.stderr)
        return 2
    _check_combination(parser, arguments)
    refuse_unsupported(arguments)
    runtime = runtime_from(arguments)
    options = _with_session_options(options_from(arguments, runtime), arguments)
    options = _with_setting_sources(options, arguments)
    with stored_as_asked(options, arguments) as options:
        return _run_frontend(runtime, options, arguments)


def _run_frontend(runtime: Runtime, options: SessionOptions, arguments: argparse.Namespace) -> int:
    if _is_serving(arguments):
        return _serve(runtime, options, arguments)
    # The terminal's frontends are imported here, so that a server starts without them.
    if arguments.print is None:
        from agent_server.frontends.terminal.conversation import converse

        return anyio.run(converse, runtime, options)
    from agent_server.frontends.terminal.one_prompt import answer

    return answer(runtime, options, _whole_prompt(arguments.print), as_json=arguments.output_format == "json")


def _is_serving(arguments: argparse.Namespace) -> bool:
    return bool(arguments.stdio or arguments.input_format)


def _parse(parser: Parser, words: list[str]) -> argparse.Namespace:
    """Parse the command line, and explain any word that is left over."""
    arguments, unknown = parser.parse_known_args(words)
    if flags := [word.partition("=")[0] for word in unknown if word.startswith("-")]:
        if _is_serving(arguments):
            flags = [with_option_name(flag) for flag in flags]
        parser.error(f"unsupported option: {', '.join(flags)}")
    if len(unknown) == 1 and arguments.print == "-":  # As in `-p --model NAME PROMPT`.
        arguments.print = valid_text(unknown[0])
    elif unknown and arguments.print:
        parser.error(f"unknown argument {unknown[0]!r}; put the prompt in quotes")
    elif unknown:
        parser.error(f"unknown command {unknown[0]!r}")
    return arguments


def _check_combination(parser: Parser, arguments: argparse.Namespace) -> None:
    output_format = arguments.output_format
    if _is_serving(arguments):
        if output_format in ("text", "json"):
            parser.error(f"--output-format {output_format} goes with -p PROMPT, not with serving")
        if arguments.print not in (None, "-"):
            parser.error("when serving, prompts come on stdin and not with -p")
    elif output_format == "stream-json":
        parser.error("--output-format stream-json needs --input-format stream-json")
    elif output_format == "json" and arguments.print is None:
        parser.error("--output-format json goes with -p PROMPT")


def _serve(runtime: Runtime, options: SessionOptions, arguments: argparse.Namespace) -> int:
    options = replace(options, can_ask=frontend_answers_questions(arguments))
    dialect = NativeDialect(
        __version__,
        unprompted_init=arguments.stdio,
        partial_messages=arguments.stdio or arguments.include_partial_messages,
        echo_prompts=arguments.replay_user_messages,
    )
    return anyio.run(serve_stdio, partial(native.serve, runtime, options, dialect))


def _input_arrives() -> bool:
    """Wait a little for stdin, and return whether there is something to read."""
    return bool(select.select([0], [], [], _INPUT_WAIT_SECONDS)[0])


def _whole_prompt(given: str) -> str:
    """Return -p's prompt. What is piped in follows it, as in `git diff | agent-server -p 'Review this'`."""
    if given == "-":
        return _read_input()
    if not sys.stdin or sys.stdin.isatty():
        return given
    return "\n\n".join(part for part in (given, _read_input()) if part)


def _read_input() -> str:
    data = bytearray()
    explains_wait = not os.isatty(0)
    while len(data) <= MAX_LINE_BYTES:
        if explains_wait and not _input_arrives():
            print("Waiting for stdin to end. If nothing is to be piped in, add </dev/null.", file=sys.stderr)
            explains_wait = False
        chunk = os.read(0, 1 << 20)
        if not chunk:
            return data.decode("utf-8-sig", errors="replace")
        data += chunk
    raise UsageError(f"the prompt is over {MAX_LINE_BYTES >> 20} MiB")


def _with_session_options(options: SessionOptions, arguments: argparse.Namespace) -> SessionOptions:
    resume = _session_to_resume(arguments, options.cwd)
    if resume and arguments.session_id not in (None, resume) and not arguments.fork_session:
        raise UsageError(
            "--session-id names a new session; with --resume or --continue it needs --fork-session"
        )
    return replace(options, resume=resume, fork=arguments.fork_session, session_id=arguments.session_id)


def _session_to_resume(arguments: argparse.Namespace, project: Path) -> str | None:
    named: str | None = arguments.resume
    if named == "":
        raise UsageError("--resume needs a session id")
    if named or not arguments.latest:
        return named
    for stored in sessions_by_recency(project):
        if stored.has_history:
            return stored.folder.id
    raise UsageError(f"there is no session to continue in {project}")


def _with_setting_sources(options: SessionOptions, arguments: argparse.Namespace) -> SessionOptions:
    """Apply the SDK's --setting-sources: whose instructions are loaded, and which of Claude's files deny."""
    sources: list[str] | None = []
    if arguments.setting_sources is not None:
        sources = arguments.setting_sources.split(",")
        options = replace(options, instruction_authors=tuple(sources))
    elif arguments.input_format:
        sources = None  # An SDK that names no sources expects all of them.
    deny_rules = (*options.permissions.deny_rules, *claude_deny_rules(sources, arguments.permission_mode))
    return replace(options, permissions=replace(options.permissions, deny_rules=deny_rules))
