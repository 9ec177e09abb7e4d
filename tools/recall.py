"""Lets eco replace text that the model already has in the results of tools other than Bash."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from eco import Action, RawOutput, Receipt, digest_of, final_receipt
from tools.base import InputT, Tool, ToolKind
from tools.context import ToolContext
from tools.overflow import capped
from tools.result import ToolResult, eco_fields


def recalling(tool: Tool[InputT], subject_of: Callable[[InputT, ToolContext], str]) -> Tool[InputT]:
    """Wrap a tool that reads or searches files. Its text stays exact, apart from references."""

    async def run(arguments: InputT, context: ToolContext) -> ToolResult:
        result = await tool.run(arguments, context)
        action = Action.READ if tool.kind is ToolKind.READ else Action.SEARCH
        return with_eco(result, Receipt(tool.name, subject_of(arguments, context), action=action), context)

    return dataclasses.replace(tool, run=run)


def with_eco(result: ToolResult, receipt: Receipt, context: ToolContext) -> ToolResult:
    """Return the result within the size limit, after those steps of eco that lose nothing."""
    chunks = (result.text.encode(), b"")
    slot = context.engine.store.reserve(chunks)
    baseline = capped(result.text, slot)
    if result.is_error or result.images:
        return replace(result, text=baseline)
    receipt = replace(receipt, digest=digest_of(chunks), is_partial=result.is_partial)
    call = RawOutput(receipt, context.cwd, chunks, baseline, slot)
    eco = context.engine.compress(call, context.memory)
    receipt = final_receipt(call, eco)
    if not eco:
        return replace(result, text=baseline, receipt=receipt)
    output = (result.output or {"content": result.text}) | eco_fields(eco)
    return replace(result, text=eco.content, output=output, receipt=receipt)
