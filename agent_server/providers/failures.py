"""Why a request failed, whether to try again, and what the user can do about it."""

import json
import re
from collections.abc import Mapping
from typing import Any

import httpx2

from agent_server.providers.base import Fault
from agent_server.providers.waits import asked_wait, wait_for_reset

CHECK_URL = "Check the base URL (--base-url or {url_variable}) and --provider."
CHECK_KEY = "Set {key_variable} to a valid key for this endpoint, and check --provider."
TRY_LATER = "Try again later."
_RAISE_LIMIT = "Add credit or raise the account's limit."

_QUOTA = re.compile(r"insufficient_quota|billing_error|credit balance|usage limits|spend limit", re.I)
_OVERFLOW = re.compile(
    r"""
      context[ _](length|size|window|limit)
    | (prompt|input)\ (is\ )?too\ long
    | maximum\ (model|prompt|allowed\ input)\ length     # vLLM, xAI, Poolside
    | exceeds\ the\ maximum\ number\ of\ tokens          # Gemini
    | reduce\ the\ length\ of\ the\ messages             # Groq
    | token\ count\ of\ \S+\ exceeds\ the\ limit         # GitHub Copilot
    | exceeded\ model\ token\ limit                      # Kimi
    | token\ limit\ exceeded | request_too_large
    | decoded\ body\ exceeds                             # OpenCode Go
    | prompt\ exceeds\ max\ length                       # z.ai
    | range\ of\ input\ length\ should\ be               # DashScope
    """,
    re.I | re.X,
)
# Gemini names the allowance that ran out. It suggests a wait of under a minute even for a daily one.
_DAILY_QUOTA = re.compile(r"quotaId\W+\w*PerDay")
# OpenAI, with status 429: one request is larger than a whole minute's allowance, so no wait would help.
_OVER_ALLOWANCE = "Request too large for"
_THROTTLED = re.compile(r"throttling|too many tokens, please wait", re.I)  # Bedrock, through a gateway
_FILTERED = re.compile(
    r"""
      content[ _](filter|policy|management\ policy)     # Azure, Kimi, Anthropic
    | was\ flagged                                      # OpenAI, OpenRouter
    | content\ exists\ risk                             # DeepSeek
    | data_?inspection_?failed | inappropriate\ content # DashScope
    | considered\ high\ risk                            # Kimi
    | unsafe\ or\ sensitive\ content                    # z.ai
    """,
    re.I | re.X,
)
_WEB_PAGE = re.compile(r"<!doctype html|<html", re.I)
_BAD_KEY = re.compile(r"pass a valid API key|Incorrect API key", re.I)  # Gemini and xAI, with status 400
_BAD_CALL = "tool_use_failed"  # Groq, with status 400, when the model writes a call that it cannot parse
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid) model|model\b.{0,200}(not found|not exist)", re.I
)
# An error inside a stream has no status of its own.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
_BAD_REQUEST_CODE = re.compile(r"^invalid_|image|_policy")  # The Responses API's: invalid_prompt

_PASSING_STOP = re.compile(
    r"""
      (^|_) error $                     # OpenRouter's and Mistral's error, z.ai's network_error
    | ^ failed $                        # the status of a response
    | malformed | unexpected_tool_call  # Gemini's MALFORMED_FUNCTION_CALL and MALFORMED_RESPONSE
    | insufficient_system_resource      # DeepSeek
    | ^ abort $                         # vLLM and SGLang, when they drop a request
    | overloaded | timeout
    """,
    re.I | re.X,
)


class RequestFailure(Exception):
    """One attempt failed. `fix` may name the vendor's fields in braces."""

    def __init__(self, fault: Fault, cause: str, fix: str, *, retry: bool = False) -> None:
        super().__init__(cause)
        self.fault = fault
        self.cause = cause
        self.fix = fix
        self.retry = retry
        self.retry_after: float | None = None
        self.status: int | None = None
        self.complaint = ""
        """All that the server said about it, if it answered."""


class Timeout(RequestFailure):
    """A failure that has already cost a long wait."""


def malformed(why: object) -> RequestFailure:
    return RequestFailure(Fault.SERVER, f"The model's stream is malformed: {why}", CHECK_URL, retry=True)


def is_passing_fault(stop_reason: str) -> bool:
    """Return whether a reply ended for a reason that says nothing against trying again."""
    return bool(_PASSING_STOP.search(stop_reason))


def check_stop_reason(stop_reason: str) -> None:
    """Raise a failure that is retried if the reply ended in a passing fault."""
    if is_passing_fault(stop_reason):
        cause = f"The model server gave up on its reply ({stop_reason})"
        raise RequestFailure(Fault.SERVER, cause, TRY_LATER, retry=True)


def oversized(limit: str) -> RequestFailure:
    return RequestFailure(
        Fault.SERVER, f"The model's reply is over the limit of {limit}", "Check the model server."
    )


def network_failure(error: httpx2.HTTPError, host: str, stall_seconds: float) -> RequestFailure:
    why = str(error) or type(error).__name__
    match error:
        case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
            kind = Timeout if isinstance(error, httpx2.ConnectTimeout) else RequestFailure
            return kind(Fault.SERVER, f"Cannot connect to {host} ({why})", CHECK_URL, retry=True)
        case httpx2.TimeoutException():
            cause = f"The model server at {host} stalled for {stall_seconds:g} s"
            fix = "If the model is just slow, raise AGENT_SERVER_STALL_SECONDS."
            return Timeout(Fault.SERVER, cause, fix, retry=True)
        case httpx2.SSEError() | httpx2.DecodingError():
            return malformed(why)
    return RequestFailure(Fault.SERVER, f"The connection to {host} was lost ({why})", TRY_LATER, retry=True)


def refusal(
    status: int | None, body: Any, model: str, headers: Mapping[str, str] | None = None
) -> RequestFailure:
    """Return the failure that an error body means, given decoded if it was JSON.

    `status` is None for an error inside a stream.
    """
    error = _error_object(body)
    where = f"HTTP {status}" if status else "error in the stream"
    said = f"{where}: {error['message']}"
    if not status:
        status = _implied_status(error)
    elif status == 200:  # A gateway may answer before it knows how its upstream will.
        status = _named_status(error) or status
    clues = f"{error['message']} (type {error.get('type')}, code {error.get('code')}, '{error.get('param')}')"
    whole_body = json.dumps(body)
    wait = asked_wait(whole_body, headers or {})
    if _DAILY_QUOTA.search(whole_body):
        failure = RequestFailure(Fault.RATE_LIMIT, f"The day's quota is used up ({said})", _RAISE_LIMIT)
    else:
        failure = _classify(status, said, clues, model)
    failure.status = status
    failure.complaint = clues
    if wait is None and status == 429:  # Other answers report on the allowances too.
        wait = wait_for_reset(whole_body, headers or {})
    failure.retry_after = wait
    return failure


def _classify(status: int, said: str, clues: str, model: str) -> RequestFailure:
    """Return the first kind of failure that fits. `clues` is searched, and `said` is shown to the user."""
    if status == 402 or _QUOTA.search(clues):
        return RequestFailure(Fault.RATE_LIMIT, f"The account's quota is used up ({said})", _RAISE_LIMIT)
    if status == 429 and _OVER_ALLOWANCE in clues:
        cause = f"The conversation is too long for the account's rate limit ({said})"
        return RequestFailure(Fault.OVERFLOW, cause, "Use /compact or /clear, or raise the limit.")
    if status == 429 or _THROTTLED.search(clues):
        return RequestFailure(Fault.RATE_LIMIT, f"The rate limit was reached ({said})", TRY_LATER, retry=True)
    if status == 413 or _OVERFLOW.search(clues):
        fix = "Use /compact or /clear, or a model with a larger window."
        return RequestFailure(Fault.OVERFLOW, f"The conversation is too long for the model ({said})", fix)
    # A refused image can be left out by itself, which loses less than taking back the whole prompt.
    if status < 500 and _FILTERED.search(clues) and "image" not in clues.lower():
        fix = "Put it another way, or use another model."
        return RequestFailure(
            Fault.DECLINED, f"The service's content filter refused the request ({said})", fix
        )
    # A firewall answers with a page. It may object to a tool's result, such as SQL, and would do so for good.
    if status == 403 and _WEB_PAGE.search(clues):
        fix = "It may object to text in the prompt or its results, or to your address."
        return RequestFailure(Fault.DECLINED, f"A firewall or proxy blocked the request ({said})", fix)
    if status >= 500 or status in (408, 409) or _BAD_CALL in clues:
        return RequestFailure(Fault.SERVER, f"The model server failed ({said})", TRY_LATER, retry=True)
    if _NO_MODEL.search(clues) or (status == 404 and re.search(r"\bmodel\b", clues, re.I)):
        fix = "Choose one that it serves with --model."
        return RequestFailure(Fault.UNKNOWN_MODEL, f"The endpoint has no model {model!r} ({said})", fix)
    if status in (401, 403) or _BAD_KEY.search(clues):
        return RequestFailure(Fault.AUTHENTICATION, f"The API key was refused ({said})", CHECK_KEY)
    if status < 400 or status in (404, 405):
        return RequestFailure(
            Fault.INVALID_REQUEST, f"No model API streams at this address ({said})", CHECK_URL
        )
    fix = "Check the model and its options, or start afresh with /clear."
    return RequestFailure(Fault.INVALID_REQUEST, f"The request was refused ({said})", fix)


def _implied_status(error: dict[str, Any]) -> int:
    """Return the HTTP status that an error inside a stream would have had."""
    if status := _named_status(error):
        return status
    code = error.get("code")
    if _BAD_REQUEST_CODE.search(str(code)) or _FILTERED.search(f"{code} {error['message']}"):
        return 400
    return _STATUS_OF_TYPE.get(str(error.get("type")), 500)


def _named_status(error: dict[str, Any]) -> int | None:
    """Return the HTTP status that an error's code gives, by number or by name."""
    code = str(error.get("code"))
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else _STATUS_OF_TYPE.get(code)


def _error_object(body: Any) -> dict[str, Any]:
    """Unwrap an error body, in any service's shape, to an object that has a `message`."""
    match body:
        case [first, *_]:
            return _error_object(first)
        case {"error": dict(error)} | {"response": {"error": dict(error)}}:
            return _error_object(error)
        case {"message": message, "metadata": {"raw": str(upstream)}}:
            return {**body, "message": f"{message}: {upstream}"}
        case {"message": message} | {"error": message} | {"detail": message}:
            return {**body, "message": message}
    return {"message": body or "no details"}
