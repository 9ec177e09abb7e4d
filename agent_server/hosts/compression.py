"""Puts a host's shell result through eco. The text to beat is what that host would have shown."""

from pathlib import Path

from agent_server.hosts.base import Host, ShellResult
from eco import Action, Engine, Memory, RawOutput, Receipt, digest_of, final_receipt


def compress_result(
    host: Host, result: ShellResult, engine: Engine, memory: Memory | None, cwd: Path
) -> str | None:
    """Returns the text to show in place of the result, or None to leave it as it is."""
    if not host.reports_compaction:
        memory = None  # What its model still has cannot be known.
    text = result.whole or result.shown
    stderr_at = result.stderr_at or 0
    streams = text[:stderr_at].encode(), text[stderr_at:].encode()
    slot = engine.store.reserve(streams)
    receipt = Receipt("Bash", result.command, result.exit_code, digest_of(streams), action=Action.RUN)
    raw = RawOutput(receipt, cwd, streams, result.shown, slot, sum(map(len, streams)), room=host.room)
    compressed = engine.compress(raw, memory)
    content = compressed.content if compressed else None
    if memory:
        memory.remember(final_receipt(raw, compressed), content or result.shown)
    return content
