"""A conversation that is fed scripted turns, and is offered masking after each."""

from agent_server.history.conversation import Conversation
from agent_server.history.pieces import FILE_IN_USE_TURNS
from agent_server.providers.catalogue import Price
from agent_server.storage.transcript import Masked, Said
from eco.context.receipt import Action, Receipt
from protocol.messages import Message, ProviderData, Text, ToolResult, ToolUse
from tests.eco.support import Talk, source

NO_CACHE = Price(input=1, output=0, cache_read=1, cache_write=1)
"""At this price whatever is spent is masked at once."""
LARGE = source(1, 400)
LONG_ENOUGH = FILE_IN_USE_TURNS + 1


class Run:
    """Calls and their results are known by the call's name."""

    def __init__(self, folder, price=NO_CACHE, model="claude-x", **store):
        self.records = []
        self.conversation = Conversation(folder, self.records.append)
        self.talk = Talk(folder, **store)
        self.price = price
        self.model = model
        self.now = 1_000
        self.conversation.add(Said(Message("user", (Text("Go."),))))

    def turn(self, *calls, before=(), usage=None):
        uses = [ToolUse(call["name"], call["receipt"].tool, call["input"]) for call in calls]
        reply = Message("assistant", (*before, *uses), ProviderData(f"api host {self.model}"))
        self.conversation.add(Said(reply, usage, time=self.now))
        for call in calls:
            result = ToolResult(call["name"], call["text"], is_error=bool(call["receipt"].exit_code))
            self.conversation.add(Said(Message("user", (result,)), receipt=call["receipt"]))
        if not calls:
            self.conversation.add(Said(Message("user", (Text("Next."),))))
        self.offer_masking()

    def offer_masking(self):
        self.conversation.mask_if_due(self.talk.context.engine, self.model, self.price, self.now)

    def idle(self, turns, command="true"):
        for _ in range(turns):
            self.turn(bash(f"idle{self.conversation.turns}", command, ""))

    def blocks(self, kind):
        return [b for message in self.conversation.messages for b in message.content if isinstance(b, kind)]

    def text_of(self, name):
        return next(result.text for result in self.blocks(ToolResult) if result.tool_use_id == name)

    def input_of(self, name):
        return next(use.input for use in self.blocks(ToolUse) if use.id == name)

    @property
    def masked(self):
        """The calls whose result is a stub."""
        return {
            r.tool_use_id for r in self.blocks(ToolResult) if r.text.startswith("[eco: old result masked")
        }

    @property
    def batches(self):
        return sum(isinstance(record, Masked) for record in self.records)


def bash(name, command=None, text=LARGE, exit_code=0, **fields):
    command = command or f"./{name}"
    receipt = Receipt("Bash", command, exit_code, "c0ffee", **fields)
    return {"name": name, "input": {"command": command}, "text": text, "receipt": receipt}


def read(name, path):
    receipt = Receipt("Read", f"/project/{path}", digest="c0ffee")
    return {"name": name, "input": {"file_path": path}, "text": LARGE, "receipt": receipt}


def grep(name, path):
    receipt = Receipt("Grep", "value", digest="c0ffee", action=Action.SEARCH)
    return {"name": name, "input": {"pattern": "value", "path": path}, "text": LARGE, "receipt": receipt}


def change(name, tool, path, exit_code=0, **texts):
    receipt = Receipt(tool, f"/project/{path}", exit_code)
    return {"name": name, "input": {"file_path": path, **texts}, "text": "Done.", "receipt": receipt}
