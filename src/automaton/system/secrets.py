"""Recognising keys and tokens, to keep them out of commits, logs and prompts."""

import os
import re
from functools import cache

REDACTED = "[secret]"

# Each shape is a fixed start and an expression for the rest. `re` finds a fixed start far
# faster than it tries a choice between shapes at every position.
_RESTS = {
    # A header that ends its string is code which looks for keys.
    "-----BEGIN ": r"[A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?![\"'`])(?:[\w+/=:,\s]|\\n|-(?!-))*",
    "AGE-SECRET-KEY-1": r"[0-9A-Z]{50,}",
    "https://hooks.slack.com/services/": r"\w{8,}/\w{8,}/\w{20,}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "ya29.": r"[\w.-]{40,}",
    "xai-": r"[A-Za-z0-9]{40,}",
    "gsk_": r"[A-Za-z0-9]{40,}",
    "AKIA": r"[0-9A-Z]{16}\b",
    "ASIA": r"[0-9A-Z]{16}\b",
    "gh": r"[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{40,}",
    "glpat-": r"[\w-]{20,}",
    "sk": r"-(?:ant|proj|or|svcacct)-[\w-]{20,}|-[A-Za-z0-9]{32,}|_live_[A-Za-z0-9]{20,}",
    "rk_live_": r"[A-Za-z0-9]{20,}",
    "xox": r"[abprs]-[A-Za-z0-9-]{20,}",
    "AIza": r"[\w-]{35}",
    "npm_": r"[A-Za-z0-9]{34,}",
    "hf_": r"[A-Za-z0-9]{34,}",
    "pypi-AgE": r"[\w-]{50,}",
}
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE
)
_SHORTEST = 12
_AS_ASCII = bytes(range(128)) + b"?" * 128
_entrusted: set[str] = set()


def hold(*values: str) -> None:
    """Treat these as secrets for as long as this process lives, such as the tokens of a login."""
    _entrusted.update(values)


def is_secret_name(variable: str) -> bool:
    return _SECRET_NAME.search(variable) is not None


def secrets_in(text: str) -> set[str]:
    """Each thing in `text` that is shaped like a key, or is one from this process's environment."""
    shaped = {found for shape in _shapes(text) for found in shape.findall(text)}
    return shaped | {value for value in _held() if value in text}


def secrets_in_file(content: bytes) -> set[str]:
    # Without its zero bytes, UTF-16 reads as ASCII.
    try:
        return secrets_in(content.replace(b"\0", b"").decode())
    except UnicodeDecodeError:
        return secrets_in(content.translate(_AS_ASCII, b"\0").decode())


def redact(text: str) -> str:
    for value in _held():
        text = text.replace(value, REDACTED)
    for shape in _shapes(text):
        text = shape.sub(REDACTED, text)
    return text


def _shapes(text: str) -> list[re.Pattern[str]]:
    return [_shape(start) for start in _RESTS if start in text]


@cache
def _shape(start: str) -> re.Pattern[str]:
    fixed = re.escape(start)
    begins_a_word = rf"(?<!\w{fixed})" if start[0].isalpha() else ""
    return re.compile(f"{fixed}{begins_a_word}(?:{_RESTS[start]})")


def _held() -> list[str]:
    """The longest come first, so that one inside another leaves nothing of the other behind."""
    values = {value for name, value in os.environ.items() if is_secret_name(name)} | _entrusted
    kept = (value for value in values if len(value) >= _SHORTEST and not value.startswith("/"))
    return sorted(kept, key=len, reverse=True)
