"""The three answers to whether a call may run."""

from pathlib import Path

from msgspec import Struct


class Allowed(Struct, frozen=True):
    pass


class MustAsk(Struct, frozen=True):
    reason: str
    suggested_rules: tuple[str, ...] = ()
    opens: tuple[Path, ...] = ()
    """The hidden or protected files that a yes lets a sandboxed command have."""


class Denied(Struct, frozen=True):
    reason: str


Verdict = Allowed | MustAsk | Denied

PLANNING = Denied("the session is in plan mode, which only reads files; describe what you would do instead")


def denied_by(rule: str) -> Denied:
    return Denied(f"the deny rule {rule} forbids it")
