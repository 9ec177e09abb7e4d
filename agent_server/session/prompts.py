"""What a prompt does: a slash command runs here, and anything else goes to the model."""

import binascii
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread
from msgspec.structs import replace

from agent_server.agent.loop import Agent
from agent_server.agent.services import SessionServices
from agent_server.agent.turn import Turn, TurnStopped
from agent_server.errors import UsageError
from agent_server.logs import log_fault
from agent_server.providers.base import ProviderError
from agent_server.session.queue import PendingPrompt, PromptQueue
from agent_server.session.slash import SlashContext, expanded, slash_command
from agent_server.session.undo import Undo
from agent_server.storage.folders import SessionFolder
from agent_server.storage.transcript import Replaced, Said
from agent_server.storage.waiting import Content, WaitingPrompts
from eco.text import both_ends, counted
from protocol.commands import Prompt
from protocol.events import Outcome, Prompted, TurnEnded
from protocol.messages import Image, ImageSource, Message, Text
from tools.images import ImageRefused, load_image

_LEFT_OVER = Text("[Sent before the server was stopped, and not answered yet:]")
_LATEST = Text("[Sent now:]")
_STEERING = "[The user sent the next message while you were working. Heed it from here on.]"
_QUOTED_CHARACTERS = 2_000


class Prompts:
    def __init__(
        self,
        services: SessionServices,
        agent: Agent,
        queue: PromptQueue,
        waiting: WaitingPrompts,
        undo: Undo,
        on_clear: Callable[[], None],
    ) -> None:
        self._services = services
        self._agent = agent
        self._queue = queue
        self._waiting = waiting
        self._undo = undo
        self._on_clear = on_clear
        if texts := [Message("user", content).text for content in waiting.left_over.values()]:
            quoted = both_ends(" | ".join(texts), "[...]", _QUOTED_CHARACTERS)
            services.frontend.notice(
                f"The server stopped with {counted(len(texts), 'prompt')} waiting, which will go "
                f"to the model with the next one unless you /clear: {quoted}"
            )

    def keep(self, prompt: Prompt) -> list[Path]:
        """Stores a prompt for the model until `run` has dealt with it."""
        return [] if prompt.problem or slash_command(prompt) else [self._waiting.keep(prompt.content)]

    async def run(self, pending: PendingPrompt) -> TurnEnded:
        """Gives a prompt its turn, and returns how that ended."""
        services, prompt = self._services, pending.command
        turn, slash = Turn(pending.scope), slash_command(prompt)
        outcome, text = Outcome.INTERRUPTED, "Interrupted."
        with turn.scope:
            try:
                if prompt.problem:
                    raise UsageError(prompt.problem)
                if slash:
                    command, argument = slash
                    context = SlashContext(services, self._agent, turn, self._clear, self._undo)
                    text = await command.run(argument, context)
                else:
                    text = await self._ask_model(pending, turn)
                outcome = Outcome.COMPLETED
            except TurnStopped as error:
                outcome, text = error.outcome, str(error)
            except (ProviderError, UsageError) as error:
                outcome, text = Outcome.FAILED, str(error)
            except Exception as error:
                log_fault("turn failed", error)
                outcome, text = Outcome.FAILED, f"Internal error: {error!r}"
        await anyio.to_thread.run_sync(SessionFolder(services.session_id).sync_transcript)
        self._waiting.release(pending.kept)
        ended = turn.ended(prompt.id, outcome, text, services.spending.total_usd, local=bool(slash))
        return replace(ended, joined_ids=tuple(joined.command.id for joined in pending.joined))

    def _clear(self) -> None:
        """The model starts again as a new one would, in the project folder."""
        agent = self._agent
        if agent.conversation.messages:
            agent.conversation.add(Replaced())
        agent.move_to(self._services.options.cwd)
        agent.context.file_versions.clear()
        self._waiting.release(self._waiting.left_over)
        self._on_clear()
        self._services.engine.note_level(agent.conversation.memory)

    async def _ask_model(self, pending: PendingPrompt, turn: Turn) -> str:
        prompt = expanded(pending.command, self._services)
        left_over = self._waiting.left_over
        content = await anyio.to_thread.run_sync(
            _content_of, prompt, list(left_over.values()), self._services
        )
        pending.kept += left_over
        content += await self._submit_to_hooks(content)
        await self._announce(pending.command, prompt, joined=False)
        turn.admit_steering = partial(self._admit_steering, pending, turn)
        turn.watching = self._undo.watching
        try:
            await self._services.mcp_ready()
            return await self._answer(content, pending, turn)
        finally:
            await self._undo.end_prompt()

    async def _answer(self, content: list[Text | Image], pending: PendingPrompt, turn: Turn) -> str:
        """Returns the model's answer, once no Stop hook has more for it to do."""
        continued = False
        while True:
            text = await self._agent.answer(content, turn, lambda: self._waiting.release(pending.kept))
            stopping = await self._services.hooks.run(
                "Stop", stop_hook_active=continued, last_assistant_message=text
            )
            if turn.stopped_because or stopping.stop or not stopping.blocked:
                return text
            content, continued = [Text(stopping.blocked)], True

    async def _admit_steering(self, running: PendingPrompt, turn: Turn) -> None:
        """Moves the prompts that may join the running turn from the queue into the conversation."""
        while pending := self._queue.next_to_join():
            try:
                prompt = expanded(pending.command, self._services)
                content = await anyio.to_thread.run_sync(_content_of, prompt, [], self._services)
                content += await self._submit_to_hooks(content)
            except UsageError as error:  # It fails in a turn of its own, and this one goes on.
                pending.command = replace(pending.command, problem=str(error))
                continue
            await self._announce(pending.command, prompt, joined=True)
            self._queue.remove(pending)
            running.joined.append(pending)
            message = Message("user", tuple(content))
            if turn.requests:
                self._agent.tell(_STEERING)
            self._agent.conversation.add(Said(message))
            turn.steering.append(message)
            self._waiting.release(pending.kept)

    async def _submit_to_hooks(self, content: list[Text | Image]) -> list[Text]:
        """Returns what the hooks add to a prompt. Raises UsageError if one refuses it."""
        text = "\n".join(block.text for block in content if isinstance(block, Text))
        submitted = await self._services.hooks.run("UserPromptSubmit", prompt=text)
        if refusal := submitted.blocked or submitted.stop:
            raise UsageError(f"A hook refused the prompt: {refusal}")
        return [Text(note) for note in submitted.notes]

    async def _announce(self, typed: Prompt, prompt: Prompt, *, joined: bool) -> None:
        """Tells undo and the frontend that a prompt goes to the model. `typed` is before its expansion."""
        prompt_id = prompt.id if isinstance(prompt.id, str) else str(uuid.uuid4())
        await self._undo.begin_prompt(prompt_id, Message("user", typed.content).text, joined=joined)
        self._services.frontend.emit(Prompted(prompt_id, prompt.content, joined))


def _content_of(prompt: Prompt, left_over: list[Content], services: SessionServices) -> list[Text | Image]:
    """Returns what the model is sent for a prompt, after any prompts that a stopped server left waiting."""
    latest, earlier = _acceptable_blocks(prompt.content), []
    if not latest:
        raise UsageError("The prompt is empty.")
    for content in left_over:
        with suppress(UsageError):  # It would have failed in its own turn too.
            earlier += _acceptable_blocks(expanded(Prompt(content), services).content)
    return [_LEFT_OVER, *earlier, _LATEST, *latest] if earlier else latest


def _acceptable_blocks(content: Content) -> list[Text | Image]:
    return [_acceptable(block) for block in content if isinstance(block, Image) or block.text.strip()]


def _acceptable(block: Text | Image) -> Text | Image:
    """Returns the block in a form that the API takes. One that it refused would fail every later request."""
    if isinstance(block, Text):
        return replace(block, text=block.text.replace("\0", "\ufffd"))
    try:
        image, _ = load_image(binascii.a2b_base64(block.source.data))
    except (ValueError, ImageRefused) as error:
        raise UsageError(f"An image in the prompt cannot be used: {error}.") from None
    return Image(ImageSource(image.media_type, image.base64))
