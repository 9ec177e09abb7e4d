"""How long a server asks us to wait before trying again. Services say it in a header, a field or words."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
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
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|millisecond|second|sec|s|minute|min|m|hour|h)s?(?![a-z])"
_DURATION = rf"(?:{_AMOUNT} ?)+"  # 20ms, 1m30.5s, 2 minutes

_IN_WORDS = re.compile(
    # OpenAI and Groq: "try again in 1.2s". Gemini: "Please retry in 41.7s". Azure: "retry after 20 seconds".
    rf"(?:(?:try again|retry) (?:in|after)|please wait) ({_DURATION})",
    re.IGNORECASE,
)
# A gateway quotes its upstream's JSON inside a string, so fields are found in the text, at any depth.
_IN_FIELD = re.compile(
    # Gemini: "retryDelay": "41s". OpenRouter: "retry_after_seconds": 41.
    r"""(?:retryDelay|retry[_-]after(?:_seconds)?) [\\"]+ :\s* [\\"]* (\d{1,9}(?:\.\d+)?)""",
    re.IGNORECASE | re.VERBOSE,
)


def wait_in_body(body: str) -> float | None:
    """Return the longest wait, in seconds, that an error's text asks for."""
    waits = [_seconds_of(found[1]) for found in _IN_WORDS.finditer(body)]
    waits += [float(seconds) for seconds in _IN_FIELD.findall(body)]
    return max(waits, default=None)


def wait_in_headers(headers: Mapping[str, str]) -> float | None:
    """Return the wait, in seconds, that a response's headers ask for."""
    for wait in _header_waits(headers):
        if math.isfinite(wait):
            return max(wait, 0.0)
    return None


def _header_waits(headers: Mapping[str, str]) -> Iterator[float]:
    """Yield each wait that can be read, the most exact first."""
    with suppress(ValueError):
        yield float(headers.get("retry-after-ms", "")) / 1000

    retry_after = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        yield mktime_tz(date) - time.time() if date else float(retry_after)

    # OpenAI and Groq say when each allowance is full again. Only one that has run out matters.
    for allowance in ("requests", "tokens"):
        if headers.get(f"x-ratelimit-remaining-{allowance}") == "0":
            reset = headers.get(f"x-ratelimit-reset-{allowance}", "")
            if re.fullmatch(_DURATION, reset):
                yield _seconds_of(reset)


def _seconds_of(duration: str) -> float:
    amounts = re.findall(_AMOUNT, duration.lower())
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in amounts)
