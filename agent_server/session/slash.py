"""Slash commands: those that run in the server, and the project's, which stand for a prompt."""

import difflib
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn
from agent_server.errors import UsageError
from agent_server.instructions.skills import Skill
from agent_server.savings.control import control_eco
from agent_server.session.undo import undo
from protocol.commands import Prompt
from protocol.events import SlashCommand
from protocol.messages import Text

_COMMAND = re.compile(r"\s*/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)  # /eco on, but not /etc/hosts


@dataclass(frozen=True)
class SlashContext:
    """What a command acts on."""

    services: SessionServices
    agent: Agent
    turn: Turn
    clear: Callable[[], None]


@dataclass(frozen=True)
class BuiltIn:
    listed: SlashCommand
    run: Callable[[str, SlashContext], Awaitable[str]]
    instant: bool = True
    """It never waits, so it cannot be interrupted, and requests sent after it see its effect."""
    starts_over: bool = False
    """It takes the conversation or the files back, so no prompt sent after it may overtake it."""


async def _eco(argument: str, context: SlashContext) -> str:
    return control_eco(context.services.engine.state, argument, context.services.runtime.price_of).text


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
    if argument:
        raise UsageError("Usage: /undo")
    return (await undo(context.services.checkpoints, context.agent)).text


async def _cost(argument: str, context: SlashContext) -> str:
    return context.services.spending.report()


async def _model(argument: str, context: SlashContext) -> str:
    if len(argument.split()) > 1:
        raise UsageError("Usage: /model [NAME]")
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
        ),
        BuiltIn(
            SlashCommand("compact", "Replace the conversation with a summary", "what to keep"),
            _compact,
            instant=False,
        ),
        BuiltIn(SlashCommand("clear", "Start the conversation afresh"), _clear, starts_over=True),
        BuiltIn(
            SlashCommand("undo", "Take back the last prompt's Write and Edit changes"),
            _undo,
            starts_over=True,
        ),
        BuiltIn(SlashCommand("cost", "Show this session's tokens and their cost"), _cost),
        BuiltIn(SlashCommand("model", "Show the model, or switch to another", "name"), _model),
        BuiltIn(
            SlashCommand(
                "permissions", "List or remove what is always allowed here", "remove NUMBER|RULE|all"
            ),
            _permissions,
        ),
        BuiltIn(SlashCommand("help", "List the commands"), _help),
    )
}


def menu(services: SessionServices) -> tuple[SlashCommand, ...]:
    skills = (SlashCommand(s.name, s.description, s.argument_hint) for s in _skills(services).values())
    return (*(command.listed for command in BUILT_IN.values()), *skills)


def slash_command(prompt: Prompt) -> tuple[BuiltIn, str] | None:
    """The built-in command that this prompt is, and its argument."""
    if len(prompt.content) == 1 and (typed := _typed(prompt)) and typed[0].lower() in BUILT_IN:
        return BUILT_IN[typed[0].lower()], typed[1]
    return None


def expanded(prompt: Prompt, services: SessionServices) -> Prompt:
    """With a project's command replaced by its text. Raises UsageError for a mistyped one."""
    if not (typed := _typed(prompt)):
        return prompt
    name, argument = typed
    if skill := _skills(services).get(name.lower()):
        return Prompt((Text(skill.prompt(argument)), *prompt.content[1:]), prompt.id)
    if name.lower() in BUILT_IN or os.path.lexists(f"/{name}"):
        return prompt
    if nearest := difflib.get_close_matches(name.lower(), [c.name for c in menu(services)], n=1):
        raise UsageError(
            f"There is no command /{name[:80]}, so nothing was sent. Did you mean /{nearest[0]}?"
        )
    if not argument:
        raise UsageError(f"There is no command /{name[:80]}, so nothing was sent. /help lists them.")
    return prompt  # Such as "/signup gives a 500".


def _typed(prompt: Prompt) -> tuple[str, str] | None:
    match prompt:
        case Prompt(content=(Text(text), *_), verbatim=False) if found := _COMMAND.fullmatch(text):
            return found[1], (found[2] or "").strip()
    return None


def _skills(services: SessionServices) -> dict[str, Skill]:
    skills = services.instructions.skills.items()
    return {name: skill for name, skill in skills if skill.for_user and name not in BUILT_IN}
