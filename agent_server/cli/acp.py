"""`agent-server acp`."""

from functools import partial

import anyio

from agent_server.cli.common.agent_options import add_agent_options, options_from, runtime_from
from agent_server.cli.common.parser import Parser, valid_text
from agent_server.frontends.acp.login import log_in
from agent_server.frontends.acp.server import serve
from agent_server.frontends.wire import serve_stdio


def main(words: list[str]) -> int:
    parser = Parser("acp", "Serve the Agent Client Protocol on stdio, to an editor or a TUI.")
    parser.add_argument(
        "--models", type=valid_text, default="", metavar="A,B", help="further models for the editor's menu"
    )
    parser.add_argument("--login", action="store_true", help="ask for an API key, store it, and exit")
    add_agent_options(parser)
    arguments = parser.parse_args(words)
    runtime = runtime_from(arguments)
    if arguments.login:
        return log_in(runtime.endpoint)
    options = options_from(arguments, runtime)
    models = [options.model, *arguments.models.replace(",", " ").split()]
    return anyio.run(serve_stdio, partial(serve, runtime, options, models))
