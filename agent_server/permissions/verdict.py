from msgspec import Struct


class Allowed(Struct, frozen=True):
    pass


class MustAsk(Struct, frozen=True):
    reason: str
    suggested_rules: tuple[str, ...] = ()


class Denied(Struct, frozen=True):
    reason: str


Verdict = Allowed | MustAsk | Denied
