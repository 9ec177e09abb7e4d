"""The simple commands that a script is made of."""

from msgspec import Struct

from eco.command.programs import Role, role_of
from eco.command.syntax.words import Word
from eco.text.pattern import Pattern

_SHELL_OPTION_WITH_VALUE = Pattern(r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file")  # bash -eo pipefail
# Options of git, npm and the like that come before a subcommand and take a value.
_GLOBAL_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--prefix", "--directory")


class Redirect(Struct, frozen=True):
    """A redirection to or from a file."""

    operator: str
    target: Word
    descriptor: str = ""
    """The `2` of `2> log`, or nothing."""

    @property
    def writes(self) -> bool:
        return ">" in self.operator

    @property
    def takes_stdout(self) -> bool:
        """Whether it sends stdout to a file, where the command's result will not show it."""
        is_of_stdout = self.writes and self.descriptor in ("", "1")
        return is_of_stdout and not self.target.text.startswith("/dev/std")


class Part(Struct, frozen=True):
    """One simple command: a program with its arguments, assignments and redirections."""

    words: tuple[Word, ...] = ()
    assignments: tuple[str, ...] = ()
    """As they were written: `CI=1`."""
    redirects: tuple[Redirect, ...] = ()
    argv: tuple[str, ...] = ()
    """The words less wrappers such as `timeout 5` and `uv run`; the first is a bare program name."""
    fed: bool = False
    """Its input is another part's output, or a heredoc."""
    piped: bool = False
    """Its output goes to another part."""
    substituted: bool = False
    """It stands in `$(...)`, backticks or `<(...)`."""
    looped: bool = False
    """It stands in a loop."""

    @property
    def program(self) -> str:
        return self.argv[0] if self.argv else ""

    @property
    def operands(self) -> list[str]:
        """The arguments that do not start with a dash. An option's value is among them."""
        return [argument for argument in self.argv[1:] if not argument.startswith("-")]

    @property
    def prints(self) -> bool:
        """Whether its stdout is in the result, perhaps by way of a pipe."""
        if not self.argv or self.substituted:
            return False
        return not any(redirect.takes_stdout for redirect in self.redirects)

    def runs(self, program: str, *subcommands: str) -> bool:
        """Say whether it runs the program, with one of the subcommands if some are given.

        `runs("git", "diff", "show")` holds for `git -C x diff` and for `git show`.
        """
        return self.program == program and (not subcommands or self.subcommand in subcommands)

    @property
    def script(self) -> str | None:
        """For a shell, its first operand: the text after `-c`, or a file's name."""
        if role_of(self.program) is not Role.SHELL:
            return None
        arguments = iter(self.argv[1:])
        for argument in arguments:
            if _SHELL_OPTION_WITH_VALUE.fullmatch(argument):
                next(arguments, None)
            elif not argument.startswith(("-", "+")):
                return argument
        return None

    @property
    def subcommand(self) -> str:
        """The first argument that is no option and no option's value: `diff` in `git -C src diff`."""
        arguments = iter(self.argv[1:])
        for argument in arguments:
            if argument in _GLOBAL_OPTIONS_WITH_VALUE:
                next(arguments, None)
            elif not argument.startswith(("-", "+")):
                return argument
        return ""
