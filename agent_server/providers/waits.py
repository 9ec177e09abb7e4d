"""How long a server asks us to wait before trying again. Services say it in a header, a field or words.

A gateway copies its upstream's headers and JSON into its own message, so all are searched as text:

    retry-after-ms: 1500            1.5 s
    "retryDelay": "41s"             41 s
    Please try again in 1m30s       90 s
    "X-RateLimit-Reset": "20"       20 s, if nothing above is given and that allowance has run out
"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz

_SECONDS_IN = {
    "ms": 0.001,
    "millisecond": 0.001,
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
    "day": 86_400,
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|millisecond|second|sec|s|minute|min|m|hour|h|day)s?(?![a-z])"
_DURATION = rf"(?:{_AMOUNT} ?)+"  # 20ms, 1m30.5s, 2 minutes

_IN_WORDS = re.compile(
    # OpenAI and Groq: "try again in 1.2s". Gemini: "Please retry in 41.7s" or "quota will reset after 41s".
    rf"(?:(?:try again|retry|resets?) (?:in|after)|wait(?: for)?) (?:about )?({_DURATION})",
    re.IGNORECASE,
)
_FIELD = re.compile(
    r"""
    \b ( [\w-]{0,40} (?:retry|reset|remaining) [\w-]{0,40} ) [\\"']* : [\s\\"']*
    (?: \{ [\s\\"']* seconds [\s\\"':]* )?      # A protobuf Duration: {"seconds": 41}
    ( \d [\w.:+-]* )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WAIT_NAME = re.compile(r"retry[_-]?(after|delay)|reset[_-]?delay|resets?[_-]in")
_RESET_NAME = re.compile(r"rate-?limit.*-reset")
# A number this large is no wait but a moment, counted from 1970: in seconds, or in milliseconds.
_EPOCH_SECONDS = 1e9
_EPOCH_MILLISECONDS = 1e12


def asked_wait(body: str, headers: Mapping[str, str]) -> float | None:
    """Return the longest wait, in seconds, that an error's text or headers ask for."""
    fields = _fields(body, headers)
    if _seconds_of("retry-after-ms", headers.get("retry-after-ms", "")) is not None:
        fields = [field for field in fields if field[0] != "retry-after"]  # The same, rounded up.
    waits = [_seconds_of(name, value) for name, value in fields if _WAIT_NAME.search(name)]
    waits += [_seconds_of("", found[1].strip()) for found in _IN_WORDS.finditer(body)]
    return _longest(waits)


def wait_for_reset(body: str, headers: Mapping[str, str]) -> float | None:
    """Return the seconds until each allowance that has run out is full again. Less may be enough."""
    fields = dict(_fields(body, headers))
    waits = []
    for name, value in fields.items():
        if _RESET_NAME.search(name) and fields.get(name.replace("reset", "remaining"), "0") == "0":
            waits.append(_seconds_of(name, value))
    return _longest(waits)


def _fields(body: str, headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name.lower(), value.rstrip(".")) for name, value in (*_FIELD.findall(body), *headers.items())]


def _longest(waits: list[float | None]) -> float | None:
    return max((max(wait, 0.0) for wait in waits if wait is not None), default=None)


def _seconds_of(name: str, value: str) -> float | None:
    """Return the wait that a field means by a duration, a number or a date, or None if it is none of them."""
    if re.fullmatch(_DURATION, value, re.IGNORECASE):
        amounts = re.findall(_AMOUNT, value.lower())
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in amounts)

    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", value):
        number = float(value)
        if number >= _EPOCH_MILLISECONDS:
            return number / 1000 - time.time()
        if number >= _EPOCH_SECONDS:
            return number - time.time()
        return number / 1000 if name.endswith("ms") else number

    with suppress(ValueError, OverflowError):
        date = parsedate_tz(value)
        moment = mktime_tz(date) if date else datetime.fromisoformat(value).timestamp()
        return moment - time.time()
    return None
