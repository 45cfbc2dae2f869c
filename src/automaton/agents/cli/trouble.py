"""What an agent CLI's error means, and when a limit ends. Pure.

Only a CLI's own error channel is read this way. What the model says, or reads in a file, never is.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

Meaning = Literal["auth", "usage-limit", "overloaded", "unreachable", "budget", "other"]


class Trouble(NamedTuple):
    words: str
    status: int | None = None
    resets: float | None = None
    presumed: Meaning = "other"
    """What it means if neither the words nor the status say."""


_STATUS = re.compile(r"(?:^|status:? |API Error: |HTTP |\"code\": ?|\()([45]\d\d)\b")
# Google uses OpenAI's words for an empty account to tell of an ordinary rate limit.
_UNPAID = re.compile(
    r"insufficient_quota|credit balance|check your plan and billing(?!.*ai\.google\.dev)",
    re.IGNORECASE | re.DOTALL,
)
_BAD_REQUEST = (400, 404, 413, 422)
# Google refuses a wrong key with 400.
_BAD_KEY = re.compile(r"API key (not valid|expired)", re.IGNORECASE)
_BY_STATUS: dict[int | None, Meaning] = {
    401: "auth",
    403: "auth",
    429: "usage-limit",
    **dict.fromkeys((502, 503, 504, 529), "overloaded"),
}
_BY_WORDS: dict[Meaning, str] = {
    "usage-limit": r"usage.limit|rate.?limit|hit your [\w ]*limit|too many requests|quota"
    r"|resource.exhausted|exhausted your",
    "auth": r"not logged in|/login|(log|sign)( ?in| in) again|unauthori[sz]ed|authenticat"
    r"|api[ _-]?key|auth method|refresh token|token (has )?expired",
    "overloaded": r"overloaded|high demand|at capacity|service unavailable",
    "unreachable": r"connection (error|failed|refused)|(cannot|unable to) connect|fetch failed"
    r"|ECONN|ENOTFOUND|EAI_AGAIN|ENETUNREACH|error sending request",
}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?(?![a-z])"
_SPAN = re.compile(
    rf"(?:again|retry|resets?) (?:in|after) ~?((?:{_AMOUNT}(?:,| |and)*)+)", re.IGNORECASE
)
_CLOCK = re.compile(
    r"(?:again|resets?)(?: at| on)? (?:(?P<month>[a-z]{3})[a-z]* (?P<day>\d{1,2})(?:st|nd|rd|th)?"
    r"(?:,? (?P<year>\d{4}))?(?:,| at)? )?(?P<hour>\d{1,2})(?::(?P<minute>\d\d))? ?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()


def meaning(trouble: Trouble, now: float) -> Meaning:
    if trouble.presumed == "budget":
        return "budget"
    # An empty account is refused with 429 too, but no wait fills it.
    if _UNPAID.search(trouble.words) and not reset_time(trouble, now):
        return "other"
    named = _STATUS.search(trouble.words)
    status = trouble.status or (int(named[1]) if named else None)
    if found := _BY_STATUS.get(status):
        return found
    if status in _BAD_REQUEST and not _BAD_KEY.search(trouble.words):
        return "other"
    matching = (
        kind for kind, words in _BY_WORDS.items() if re.search(words, trouble.words, re.IGNORECASE)
    )
    return next(matching, trouble.presumed)


def reset_time(trouble: Trouble, now: float) -> float | None:
    """When the provider says that it will serve again."""
    if trouble.resets:
        return trouble.resets
    if span := _SPAN.search(trouble.words):
        amounts = re.findall(_AMOUNT, span[1].lower())
        return now + sum(float(amount) * _UNITS.get(unit, 0.001) for amount, unit in amounts)
    if clock := _CLOCK.search(trouble.words):
        with suppress(ValueError):
            return _next_moment(clock, datetime.fromtimestamp(now, _zone(clock["zone"])))
    return None


def _next_moment(clock: re.Match[str], now: datetime) -> float:
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"].lower() == "p")
    # The seconds were cut off, so the reset may come as late as the minute's end.
    moment = now.replace(hour=hour, minute=int(clock["minute"] or 0), second=59, microsecond=0)
    if not clock["month"]:
        return (moment if moment > now else moment + timedelta(days=1)).timestamp()
    month = _MONTHS.index(clock["month"].lower()) + 1
    year = int(clock["year"] or now.year + (month < now.month))
    return moment.replace(year=year, month=month, day=int(clock["day"])).timestamp()


def _zone(name: str | None) -> tzinfo | None:
    import zoneinfo

    with suppress(zoneinfo.ZoneInfoNotFoundError):
        return zoneinfo.ZoneInfo(name) if name else None
    return None
