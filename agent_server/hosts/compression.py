"""Puts a host's shell result through eco. The text to beat is what that host would have shown."""

from pathlib import Path

from msgspec.structs import replace

from agent_server.hosts.base import Host, ShellResult
from eco.context.memory import Memory
from eco.context.receipt import Action, Receipt, digest_of
from eco.engine import Engine
from eco.raw_output import RawOutput
from eco.text import readable


def compress_result(
    host: Host, result: ShellResult, engine: Engine, memory: Memory | None, cwd: Path
) -> str | None:
    """The text to show instead, or None."""
    if not host.reports_compaction:
        memory = None  # What its model still has cannot be known.
    data = (result.whole or result.shown).encode()
    slot = engine.store.reserve([data])
    receipt = Receipt("Bash", result.command, result.exit_code, digest_of([data]), action=Action.RUN)
    raw = RawOutput(
        receipt,
        cwd,
        readable(data),
        result.shown,
        slot,
        len(data),
        stderr_at=result.stderr_at,
        room=host.room,
    )
    compressed = engine.compress(raw, memory)
    if memory:
        receipt = replace(
            compressed.receipt if compressed else receipt, saved=slot.number if slot.saved else None
        )
        memory.remember(receipt, compressed.content if compressed else result.shown)
    return compressed.content if compressed else None
