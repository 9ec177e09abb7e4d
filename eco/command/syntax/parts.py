"""The simple commands that a script is made of."""

from msgspec import Struct

from eco.command.programs import Role, role_of
from eco.command.syntax.words import Word
from eco.text.pattern import Pattern

_OPTION_WITH_VALUE = Pattern(r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file")


class Redirect(Struct, frozen=True):
    """A redirection to or from a file."""

    operator: str
    target: Word
    descriptor: str = ""

    @property
    def writes(self) -> bool:
        return ">" in self.operator

    @property
    def takes_stdout(self) -> bool:
        return self.writes and self.descriptor in ("", "1") and not self.target.text.startswith("/dev/std")


class Part(Struct, frozen=True):
    """One simple command."""

    words: tuple[Word, ...] = ()
    assignments: tuple[str, ...] = ()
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
        return [argument for argument in self.argv[1:] if not argument.startswith("-")]

    @property
    def prints(self) -> bool:
        """Whether its stdout is in the result, perhaps by way of a pipe."""
        return bool(self.argv) and not self.substituted and not any(r.takes_stdout for r in self.redirects)

    def runs(self, program: str, *subcommands: str) -> bool:
        """`runs("git", "diff", "show")` holds for `git -C x diff` and for `git show`."""
        return self.program == program and (not subcommands or self.subcommand in subcommands)

    @property
    def script(self) -> str | None:
        """For a shell, its first operand: the text after `-c`, or a file's name."""
        arguments = iter(self.argv[1:] if role_of(self.program) is Role.SHELL else ())
        for argument in arguments:
            if _OPTION_WITH_VALUE.fullmatch(argument):
                next(arguments, None)
            elif not argument.startswith(("-", "+")):
                return argument
        return None

    @property
    def subcommand(self) -> str:
        arguments = iter(self.argv[1:])
        for argument in arguments:
            if argument in ("-C", "-c", "--git-dir", "--work-tree", "--prefix", "--directory"):
                next(arguments, None)
            elif not argument.startswith(("-", "+")):
                return argument
        return ""
