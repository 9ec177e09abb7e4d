"""Deterministic compression of command output. It imports nothing else of ours.

The rest of the program needs only what is listed here, and three things that it shares with eco:
`eco.command` (the shell parse), `eco.text` (bytes as text) and `eco.private_files`.

    engine = Engine(EcoState(EcoSettings()), OutputStore(folder, short_paths=True), on_fault=log)
    compressed = engine.compress(RawOutput(...), Memory())    # None: send the baseline

To see how an output is shortened, start at `eco.stages`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eco.budget import Level as Level
    from eco.claims.apply import Step as Step
    from eco.context.facts import Facts as Facts
    from eco.context.facts import files_shown as files_shown
    from eco.context.memory import RECENT_CALLS as RECENT_CALLS
    from eco.context.memory import Memory as Memory
    from eco.context.receipt import Action as Action
    from eco.context.receipt import Receipt as Receipt
    from eco.context.receipt import Shown as Shown
    from eco.context.receipt import digest_of as digest_of
    from eco.engine import Compressed as Compressed
    from eco.engine import Engine as Engine
    from eco.engine import final_receipt as final_receipt
    from eco.guard import estimate_tokens as estimate_tokens
    from eco.marks import MARKS_EXPLAINED as MARKS_EXPLAINED
    from eco.raw_output import Extent as Extent
    from eco.raw_output import RawOutput as RawOutput
    from eco.settings import EcoSettings as EcoSettings
    from eco.state import EcoState as EcoState
    from eco.state import LedgerEntry as LedgerEntry
    from eco.state import Savings as Savings
    from eco.state import Tally as Tally
    from eco.tee import FOLDER_VARIABLE as FOLDER_VARIABLE
    from eco.tee import OutputStore as OutputStore
    from eco.tee import Slot as Slot
    from eco.tee import full_output_hint as full_output_hint

_NAMES_BY_MODULE = {
    "eco.budget": ("Level",),
    "eco.claims.apply": ("Step",),
    "eco.context.facts": ("Facts", "files_shown"),
    "eco.context.memory": ("RECENT_CALLS", "Memory"),
    "eco.context.receipt": ("Action", "Receipt", "Shown", "digest_of"),
    "eco.engine": ("Compressed", "Engine", "final_receipt"),
    "eco.guard": ("estimate_tokens",),
    "eco.marks": ("MARKS_EXPLAINED",),
    "eco.raw_output": ("Extent", "RawOutput"),
    "eco.settings": ("EcoSettings",),
    "eco.state": ("EcoState", "LedgerEntry", "Savings", "Tally"),
    "eco.tee": ("FOLDER_VARIABLE", "OutputStore", "Slot", "full_output_hint"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import each name at its first use, so that a command which needs little of eco starts quickly."""
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'eco' has no attribute {name!r}")
