"""`agent-server compress`."""

import sys

from agent_server.cli.parser import Parser, settings_from, valid_text
from agent_server.cli.showing import add_showing_options, show_compressed
from tools.bash.capture import Capture
from tools.bash.result import Printed


def main(words: list[str]) -> int:
    parser = Parser("compress", "Print what a model would be shown for the output on stdin.")
    parser.add_argument(
        "--command", required=True, type=valid_text, metavar="TEXT", help="what printed it; is not run"
    )
    parser.add_argument("--exit-code", type=int, default=0, metavar="N", help="default 0")
    add_showing_options(parser)
    arguments = parser.parse_args(words)
    settings = settings_from(arguments)
    capture = Capture()
    while data := sys.stdin.buffer.read(1 << 20):
        capture.add(data)
    stdout, dropped = capture.take()
    show_compressed(
        arguments, settings, arguments.command, arguments.exit_code, Printed(stdout, dropped=dropped)
    )
    return 0
