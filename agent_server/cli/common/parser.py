"""What every command's argument parser has."""

import argparse
from collections.abc import Callable
from typing import NoReturn

from msgspec.structs import replace

from agent_server.errors import UsageError
from agent_server.settings import Settings, load_settings


class Parser(argparse.ArgumentParser):
    def __init__(
        self, command: str, description: str, usage: str | None = None, epilog: str | None = None
    ) -> None:
        super().__init__(
            f"agent-server {command}".strip(),
            usage,
            description,
            epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.add_argument(
            "--config", metavar="FILE", help="settings; default ~/.config/agent-server/config.toml"
        )
        self.add_argument(
            "--eco", type=str.lower, choices=("on", "off"), help="compress tool output; default on"
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def settings_from(arguments: argparse.Namespace) -> Settings:
    settings = load_settings(arguments.config)
    if not arguments.eco:
        return settings
    return replace(settings, eco=replace(settings.eco, enabled=arguments.eco == "on"))


def add_rules(add_argument: Callable[..., object], kind: str, example: str) -> None:
    """Add --allowedTools or --disallowedTools, whose rules add to those of the settings."""
    names = (f"--{kind}Tools", f"--{kind}-tools")
    add_argument(
        *names,
        dest=kind,
        action="extend",
        nargs="+",
        default=[],
        metavar="RULES",
        help=f"such as '{example}'",
    )


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def valid_text(argument: str) -> str:
    """Replace the bytes that were not UTF-8, which reach argv as lone surrogates, with U+FFFD."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")
