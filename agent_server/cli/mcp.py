"""`agent-server mcp`."""

from functools import partial

import anyio

from agent_server.cli.common.output import print_out
from agent_server.cli.common.parser import Parser, add_rules, settings_from
from agent_server.frontends.mcp import ECO, serve
from agent_server.frontends.mcp_hook import hook_replies
from agent_server.frontends.wire import serve_stdio
from agent_server.hosts import HOST_NAMES, host_named
from agent_server.permissions.policy import Policy
from agent_server.permissions.rules import split_rules
from agent_server.savings.external import working_folder
from agent_server.savings.host_session import HostSession, anonymous_folder
from agent_server.settings import settings_path
from protocol.commands import Allow


def main(words: list[str]) -> int:
    parser = Parser("mcp", "Serve the Bash tool, with eco, to another agent over MCP on stdio.")
    parser.add_argument("--cwd", default=".", metavar="DIR", help="where commands start; default here")
    add_rules(parser.add_argument, "disallowed", "Bash(git push:*)")
    parser.add_argument("--hook", choices=HOST_NAMES, help="serve only this host's hook; see `init --mcp`")
    arguments = parser.parse_args(words)
    settings = settings_from(arguments)
    if arguments.hook:
        open_session = partial(HostSession, settings=settings, config=arguments.config)
        for reply in hook_replies(host_named(arguments.hook), open_session):
            print_out(reply)
        return 0

    cwd = working_folder(arguments.cwd)
    folder = anonymous_folder()
    settings_file = settings_path(arguments.config)
    rules = (*settings.permissions.deny, *split_rules(",".join(arguments.disallowed)))
    # Only this server has the eco tool, so the policy would not know a rule that names it.
    other_rules = tuple(rule for rule in rules if rule.lower() != ECO.name)
    offers_eco = other_rules == rules
    policy = Policy(cwd, folder.outputs, settings_file, Allow(deny_rules=other_rules))
    with folder.in_use():
        folder.write_about(settings_file, settings.sessions.keep_days)
        return anyio.run(serve_stdio, partial(serve, settings, policy, folder, cwd, offers_eco=offers_eco))
