"""The tools work on UTF-8 without a BOM. A file whose BOM says otherwise is converted, and converted back."""

import codecs

SNIFFED_BYTES = 8000  # As many as git looks at.
# UTF-32 comes first, as its little-endian BOM starts with UTF-16's.
_CODECS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Control characters, less those of ordinary text: tab, line ends, form feed and escape.
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32), 127])


def bom_of(stored: bytes) -> bytes:
    return next(filter(stored.startswith, (codecs.BOM_UTF8, *_CODECS)), b"")


def is_wide(stored: bytes) -> bool:
    """Whether it starts with the BOM of UTF-16 or UTF-32."""
    return bom_of(stored) in _CODECS


def is_binary(stored: bytes) -> bool:
    """Returns whether a file starts with a NUL among many control characters. A stray NUL is not enough."""
    head = stored[:SNIFFED_BYTES]
    if b"\0" not in head or is_wide(head):
        return False
    controls = len(head) - len(head.translate(None, _CONTROLS))
    return controls > 2 + len(head) // 100  # A judgement: text has next to none, and random bytes 11%.


def is_other_unicode(head: bytes) -> bool:
    """Whether a file's start reads as UTF-32, or as UTF-16 with no BOM. A guess, so only to name the file."""
    if bom := bom_of(head):
        return bom in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
    if b"\0" * 7 in head or not is_binary(head):  # No text has so many NULs in a row.
        return False
    readings = (head.decode(codec, "ignore") for codec in _CODECS.values())
    return any(len(text) >= len(head) // 4 and "".join(text.split()).isprintable() for text in readings)


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def character_start(text: bytes, at: int) -> int:
    """The nearest place at or before `at` where UTF-8 can be cut."""
    for place in range(at, max(at - 4, -1), -1):
        continues_a_character = place < len(text) and text[place] & 0xC0 == 0x80
        if not continues_a_character:
            return place
    return at


def text_of(stored: bytes) -> bytes:
    """Returns a file's bytes as UTF-8 without a BOM. With no BOM they stay as they are, valid or not.

    Raises UnicodeDecodeError if they are not in the encoding that their BOM names.
    """
    bom = bom_of(stored)
    body = stored.removeprefix(bom)
    return body.decode(_CODECS[bom]).encode() if bom in _CODECS else body


def stored_like(original: bytes, text: bytes) -> bytes:
    """`text` with the BOM and the encoding of `original`."""
    if not (bom := bom_of(original)):
        return text
    text = text.removeprefix(codecs.BOM_UTF8)
    return bom + (text.decode().encode(_CODECS[bom]) if bom in _CODECS else text)
