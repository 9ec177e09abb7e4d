"""`agent-server compress`."""

import os

from agent_server.cli.common.parser import Parser, settings_from, valid_text
from agent_server.cli.common.results import add_result_options, show_compressed
from agent_server.errors import UsageError
from agent_server.savings.external import FinishedCommand, working_folder
from tools.bash.result import Printed
from tools.process.capture import Capture


def main(words: list[str]) -> int:
    parser = Parser("compress", "Print what a model would be shown for the output on stdin.")
    parser.add_argument(
        "--command", required=True, type=valid_text, metavar="TEXT", help="what printed it; is not run"
    )
    parser.add_argument("--exit-code", type=int, default=0, metavar="N", help="default 0")
    add_result_options(parser)
    arguments = parser.parse_args(words)
    settings = settings_from(arguments)
    cwd = working_folder()
    ran = FinishedCommand(arguments.command, arguments.exit_code, _read_stdin(), cwd)
    show_compressed(arguments, settings, ran)
    return 0


def _read_stdin() -> Printed:
    capture = Capture()
    try:
        while data := os.read(0, 1 << 20):
            capture.add(data)
    except OSError as error:
        raise UsageError(f"cannot read stdin: {error.strerror}") from None
    stdout, dropped = capture.take()
    return Printed(stdout, dropped=dropped)
