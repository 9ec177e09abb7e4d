"""Lets eco replace text that the model already has in the results of tools other than Bash."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from eco.context.receipt import Receipt, digest_of
from eco.engine import RawOutput
from tools.base import InputT, Tool
from tools.context import ToolContext
from tools.result import ToolResult, eco_fields


def recalling(tool: Tool[InputT], subject_of: Callable[[InputT, ToolContext], str]) -> Tool[InputT]:
    async def run(arguments: InputT, context: ToolContext) -> ToolResult:
        result = await tool.run(arguments, context)
        if result.is_error or result.images:
            return result
        chunks = (result.text.encode(),)
        slot = context.engine.store.reserve(chunks)
        receipt = Receipt(tool.name, subject_of(arguments, context), digest=digest_of(chunks))
        eco = context.engine.compress(
            RawOutput(receipt, context.cwd, result.text, result.text, slot), context.memory
        )
        if not eco:
            return replace(result, receipt=receipt)
        output = (result.output or {"content": result.text}) | eco_fields(eco)
        return ToolResult(eco.content, output=output, receipt=replace(eco.receipt, saved=slot.number))

    return dataclasses.replace(tool, run=run)
