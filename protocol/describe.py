"""Tool calls and prompts in words, for a person."""

import re

# Control characters but tab and LF, and the marks that reverse the direction of text.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A model's text must not drive the terminal, least of all in a permission question."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, characters: int = 110) -> str:
    text = " ".join(text.split())
    return text if len(text) <= characters else f"{text[:characters]}…"


def saving_of(output: object) -> str:
    """What eco did to a tool's raw result, if anything."""
    match output:
        case {"ecoFilter": str(name), "ecoSavedTokens": int(tokens)}:
            return f"eco saved about {tokens:,} tokens ({name})"
    return ""
