"""`agent-server --stdio`, `-p` and the Claude Agent SDK's own arguments."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import anyio
from msgspec.structs import replace

from agent_server import __version__
from agent_server.cli.agent_options import add_agent_options, options_from, runtime_from
from agent_server.cli.parser import Parser, valid_text
from agent_server.errors import UsageError
from agent_server.frontends import native, terminal
from agent_server.options import SessionOptions
from agent_server.storage.transcript import sessions_by_recency
from agent_server.wire import serve_stdio
from protocol.framing import MAX_LINE_BYTES, encode_frame
from protocol.native import NativeDialect, failed_start

_USAGE = """agent-server --stdio [OPTIONS]       serve line-delimited JSON to an IDE or TUI
       agent-server acp [OPTIONS]           serve the Agent Client Protocol to an editor
       agent-server mcp [OPTIONS]           serve the Bash tool to another agent
       agent-server -p PROMPT [OPTIONS]     answer one prompt
       agent-server run -- PROGRAM ARG...   run a command and print what a model would be shown
       agent-server compress --command TEXT the same for output on stdin
       agent-server hook                    the same as a Claude Code PostToolUse hook
       agent-server stats [--json]          savings across sessions"""
_DESCRIPTION = """A coding-agent server that compresses tool output before the model sees it.
Models are reached with ANTHROPIC_API_KEY or OPENAI_API_KEY. Each command has its own --help."""
_CLAUDE_SETTINGS = {
    "user": "~/.claude/settings.json",
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
}


def _parser() -> Parser:
    parser = Parser("", _DESCRIPTION, _USAGE)
    parser.add_argument("--version", "-v", action="version", version=f"agent-server {__version__}")
    parser.add_argument("--stdio", action="store_true", help="serve the native dialect")
    parser.add_argument(
        "-p", "--print", nargs="?", const="-", type=valid_text, metavar="PROMPT", help="- for stdin"
    )
    add_agent_options(parser)
    session = parser.add_argument_group("session").add_argument
    session("--resume", metavar="ID", help="go on with a stored session")
    session("--continue", dest="latest", action="store_true", help="go on with this folder's latest session")
    session("--fork-session", action="store_true", help="go on in a copy")
    session("--session-id", metavar="ID", help="the id for a new session")
    sdk = partial(parser.add_argument, help=argparse.SUPPRESS)
    sdk("--input-format", choices=("stream-json",))
    sdk("--output-format", choices=("stream-json",))
    sdk("--verbose", action="store_true")
    sdk("--include-partial-messages", action="store_true")
    sdk("--permission-prompt-tool", choices=("stdio",))
    sdk("--setting-sources")
    return parser


def main(words: list[str]) -> int:
    try:
        return _main(words)
    except UsageError as error:
        if "--stdio" in words or "stream-json" in words:  # A frontend may not show stderr.
            sys.stdout.buffer.write(encode_frame(failed_start(valid_text(str(error)))))
        raise


def _main(words: list[str]) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(words)
    if unknown:
        flags = [word.partition("=")[0] for word in unknown if word.startswith("-")]
        parser.error(
            f"unsupported option: {', '.join(flags)}" if flags else f"unknown command {unknown[0]!r}"
        )
    serving = arguments.stdio or arguments.input_format
    if not serving and arguments.print is None:
        parser.print_usage(sys.stderr)
        return 2
    if arguments.output_format and not serving:
        parser.error("--output-format needs --input-format stream-json")
    if serving and arguments.print not in (None, "-"):
        parser.error("when serving, prompts come on stdin and not with -p")
    runtime = runtime_from(arguments)
    options = _with_session_options(options_from(arguments, runtime), arguments)
    if not serving:
        prompt = _read_prompt() if arguments.print == "-" else arguments.print
        return terminal.answer(runtime, options, prompt)
    options = replace(options, can_ask=bool(arguments.stdio or arguments.permission_prompt_tool))
    partial_messages = arguments.stdio or arguments.include_partial_messages
    dialect = NativeDialect(__version__, unprompted_init=arguments.stdio, partial_messages=partial_messages)
    return anyio.run(serve_stdio, partial(native.serve, runtime, options, dialect))


def _read_prompt() -> str:
    data = sys.stdin.buffer.read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise UsageError(f"the prompt is over {MAX_LINE_BYTES >> 20} MiB")
    return data.decode("utf-8-sig", errors="replace")


def _with_session_options(options: SessionOptions, arguments: argparse.Namespace) -> SessionOptions:
    if os.environ.get("CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING") == "true" and arguments.input_format:
        raise UsageError("unsupported option: enable_file_checkpointing")
    resume = arguments.resume
    if resume == "":
        raise UsageError("--resume needs a session id")
    if arguments.latest and not resume:
        resume = next((folder.id for folder, _ in sessions_by_recency(options.cwd)), None)
        if not resume:
            raise UsageError(f"there is no session to continue in {options.cwd}")
    if resume and arguments.session_id not in (None, resume) and not arguments.fork_session:
        raise UsageError(
            "--session-id names a new session; with --resume or --continue it needs --fork-session"
        )
    sources = None if arguments.setting_sources is None else arguments.setting_sources.split(",")
    _refuse_claude_restrictions(sources or [])
    return replace(
        options,
        resume=resume,
        fork=arguments.fork_session,
        session_id=arguments.session_id,
        load_instructions=sources is None or "project" in sources,
    )


def _refuse_claude_restrictions(sources: list[str]) -> None:
    """Those files are not read as settings, and a restriction must never be ignored."""
    for path in (
        Path(_CLAUDE_SETTINGS[source]).expanduser() for source in sources if source in _CLAUDE_SETTINGS
    ):
        text = path.read_bytes() if path.is_file() else b""
        if keys := [key for key in ("deny", "ask", "hooks", "sandbox") if f'"{key}"'.encode() in text]:
            raise UsageError(
                f"unsupported option: --setting-sources with {path}, which sets {', '.join(keys)}"
            )
