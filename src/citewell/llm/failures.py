"""Sorts a provider's error into what can be done about it. Providers agree on little, so wording counts too."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from citewell.errors import one_line

_LONGEST_PAUSE_S = 3600
_QUOTA = re.compile("insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded|arrearage")
_OVERFLOW = re.compile("context.(length|size|window)|prompt is too long|input length|too many tokens")
_FILTERED = re.compile("content_filter|data_inspection_failed|moderation|content.policy")
_WRONG_KEY = re.compile("(invalid|incorrect).api.?key|api.key.(not valid|invalid)")
_WRONG_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(invalid|unknown|no such) model|not a valid model|supported api model names"
    r"|\bmodel\b[^,;]{0,80}?(not exist|not found)"
)


class Kind(Enum):
    PASSING = auto()
    RATE_LIMIT = auto()
    QUOTA = auto()
    OVERFLOW = auto()
    FILTERED = auto()
    WRONG_KEY = auto()
    WRONG_MODEL = auto()
    WRONG_URL = auto()
    BAD_REQUEST = auto()


class Failure(Exception):
    """One request that failed. The text is safe to show."""

    def __init__(self, kind: Kind, text: str, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.retry_after = retry_after


def classify(status: int | None, body: object, headers: Mapping[str, str], key: str) -> Failure:
    """`status` is None for an error that came inside a 200 reply."""
    whole = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False, default=str)
    kind = _kind(status, whole[:4000].lower())
    message = str(body.get("message") or whole) if isinstance(body, dict) else whole
    # A refusal often quotes the key, or enough of it.
    if kind is Kind.WRONG_KEY or message.lstrip().startswith("<"):
        message = ""
    # A placeholder such as "x" is no secret, and blanking it would garble the message.
    message = one_line(message.replace(key, "[key]") if len(key) > 3 else message, 200).rstrip(".")
    text = ": ".join(filter(None, (f"HTTP {status}" if status else "an error in the reply", message)))
    return Failure(kind, text, _retry_after(headers))


def _kind(status: int | None, body: str) -> Kind:
    if status == 402 or _QUOTA.search(body):
        return Kind.QUOTA
    if status == 429:
        return Kind.RATE_LIMIT
    if status == 413 or (status != 401 and _OVERFLOW.search(body)):
        return Kind.OVERFLOW
    if _FILTERED.search(body):
        return Kind.FILTERED
    if status is None or status >= 500 or status in (408, 409):
        return Kind.PASSING
    if status != 401 and _WRONG_MODEL.search(body):
        return Kind.WRONG_MODEL
    if status in (401, 403) or _WRONG_KEY.search(body):
        return Kind.WRONG_KEY
    return Kind.WRONG_URL if status < 400 or status in (404, 405) else Kind.BAD_REQUEST


def _retry_after(headers: Mapping[str, str]) -> float | None:
    milliseconds, value = headers.get("retry-after-ms"), headers.get("retry-after", "")
    try:
        seconds = float(milliseconds) / 1000 if milliseconds else float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return None if math.isnan(seconds) else min(max(seconds, 0), _LONGEST_PAUSE_S)
