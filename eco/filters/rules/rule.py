from msgspec import Struct


class LineRule(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
