"""Slash commands: those that run in the server, and the project's, which stand for a prompt.

People also start sentences with a slash, so a prompt is a command only if it reads as one:

    /clear                            the command
    /clear returns 500, fix it        text, since /clear takes no such argument
    /health returns 500               text, since there is no such command
    /claer                            an error that suggests /clear
    (space)/compact returns 500       text, as is all that starts with a space
"""

import difflib
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn
from agent_server.errors import UsageError
from agent_server.instructions.skills import Skill
from agent_server.savings.control import control_eco
from agent_server.session.undo import Undo
from protocol.commands import Prompt
from protocol.events import SlashCommand
from protocol.messages import Text

_COMMAND = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)  # /eco on, but not /etc/hosts
_ONE_WORD = r"\S+"
_ANY_TEXT = r".+"


@dataclass(frozen=True)
class SlashContext:
    """What a command acts on."""

    services: SessionServices
    agent: Agent
    turn: Turn
    clear: Callable[[], None]
    undo: Undo


@dataclass(frozen=True)
class BuiltIn:
    listed: SlashCommand
    run: Callable[[str, SlashContext], Awaitable[str]]
    arguments: str = ""
    """A pattern for what may follow its name."""
    instant: bool = True
    """It never waits, so it cannot be interrupted, and requests sent after it see its effect."""
    starts_over: bool = False
    """It takes the conversation or the files back, so no prompt sent after it may overtake it."""

    def takes(self, argument: str) -> bool:
        return not argument or bool(re.fullmatch(self.arguments, argument, re.IGNORECASE | re.DOTALL))


async def _eco(argument: str, context: SlashContext) -> str:
    return control_eco(context.services.engine.state, argument, context.services.bill).text


async def _compact(argument: str, context: SlashContext) -> str:
    if not context.agent.conversation.messages:
        return "There is nothing to compact."
    await context.agent.compact(context.turn, "manual", focus=argument)
    context.services.engine.note_level(context.agent.conversation.memory)
    return "Compacted the conversation."


async def _clear(argument: str, context: SlashContext) -> str:
    context.clear()
    return "Cleared the conversation."


async def _undo(argument: str, context: SlashContext) -> str:
    return (await context.undo.undo(in_part=bool(argument))).text


async def _redo(argument: str, context: SlashContext) -> str:
    return (await context.undo.redo(in_part=bool(argument))).text


async def _cost(argument: str, context: SlashContext) -> str:
    return context.services.spending.report()


async def _model(argument: str, context: SlashContext) -> str:
    if argument:
        context.services.use_model(argument)
    return f"The model is {context.services.model}."


async def _permissions(argument: str, context: SlashContext) -> str:
    return context.services.policy.approvals.command(argument)


async def _help(argument: str, context: SlashContext) -> str:
    return "\n".join(f"- `{f'/{c.name} {c.hint}'.strip()}`: {c.description}" for c in menu(context.services))


BUILT_IN = {
    command.listed.name: command
    for command in (
        BuiltIn(
            SlashCommand("eco", "Toggle compression of tool output, or show its savings", "on|off|status"),
            _eco,
            arguments=_ONE_WORD,
        ),
        BuiltIn(
            SlashCommand("compact", "Replace the conversation with a summary", "what to keep"),
            _compact,
            arguments=_ANY_TEXT,
            instant=False,
        ),
        BuiltIn(SlashCommand("clear", "Start the conversation afresh"), _clear, starts_over=True),
        BuiltIn(
            SlashCommand("undo", "Take back what the last prompt did to files"),
            _undo,
            arguments="rest",
            starts_over=True,
        ),
        BuiltIn(
            SlashCommand("redo", "Return what /undo took back"), _redo, arguments="rest", starts_over=True
        ),
        BuiltIn(SlashCommand("cost", "Show this session's tokens and their cost"), _cost),
        BuiltIn(
            SlashCommand("model", "Show the model, or switch to another", "name"), _model, arguments=_ONE_WORD
        ),
        BuiltIn(
            SlashCommand(
                "permissions", "List or remove what is always allowed here", "remove NUMBER|RULE|all"
            ),
            _permissions,
            arguments=r"\S+|remove\s.+",
        ),
        BuiltIn(SlashCommand("help", "List the commands"), _help),
    )
}


def menu(services: SessionServices) -> tuple[SlashCommand, ...]:
    skills = (SlashCommand(s.name, s.description, s.argument_hint) for s in _skills(services).values())
    return (*(command.listed for command in BUILT_IN.values()), *skills)


def slash_command(prompt: Prompt) -> tuple[BuiltIn, str] | None:
    """Returns the built-in command that this prompt is, with its argument."""
    if len(prompt.content) != 1 or not (typed := _typed(prompt)):
        return None
    name, argument = typed
    command = BUILT_IN.get(name.lower())
    return (command, argument) if command and command.takes(argument) else None


def expanded(prompt: Prompt, services: SessionServices) -> Prompt:
    """Returns the prompt with a project's command replaced by its text. Raises UsageError for a typo."""
    if not (typed := _typed(prompt)):
        return prompt
    name, argument = typed
    if skill := _skills(services).get(name.lower()):
        return replace(prompt, content=(Text(skill.prompt(argument)), *prompt.content[1:]))
    if name.lower() in BUILT_IN or os.path.lexists(f"/{name}"):
        return prompt
    names = [command.name for command in menu(services)]
    nearest = next(iter(difflib.get_close_matches(name.lower(), names, n=1)), "")
    is_sentence = bool(argument) or len(prompt.content) > 1
    if is_sentence and not _is_plainly_typo(name.lower(), argument, nearest):
        return prompt
    advice = f"Did you mean /{nearest}?" if nearest else "/help lists them."
    raise UsageError(
        f"There is no command /{name[:80]}, so nothing was sent. {advice} "
        "To send it as text, start with a space."
    )


def _is_plainly_typo(name: str, argument: str, nearest: str) -> bool:
    """Returns True for "/compcat the plan" and "/ecco off", but not for "/contact is down"."""
    has_swapped_letters = sorted(name) == sorted(nearest)
    command = BUILT_IN.get(nearest)
    if not command:
        return has_swapped_letters
    if has_swapped_letters:
        return command.takes(argument)
    choices = command.listed.hint.split("|")
    return len(choices) > 1 and argument.lower() in choices


def _typed(prompt: Prompt) -> tuple[str, str] | None:
    match prompt:
        case Prompt(content=(Text(text), *_), verbatim=False) if found := _COMMAND.fullmatch(text):
            return found[1], (found[2] or "").strip()
    return None


def _skills(services: SessionServices) -> dict[str, Skill]:
    skills = services.instructions.skills.items()
    return {name: skill for name, skill in skills if skill.for_user and name not in BUILT_IN}
