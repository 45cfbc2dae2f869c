"""Recognising keys and tokens, to keep them out of commits, logs and prompts."""

import os
import re

REDACTED = "[secret]"

_SHAPES = re.compile(
    "|".join(
        (
            # A header that ends its string is code which looks for keys.
            r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?![\"'`])(?:[\w+/=:,\s]|\\n|-(?!-))*",
            r"\bAGE-SECRET-KEY-1[0-9A-Z]{50,}",
            r"\bhttps://hooks\.slack\.com/services/\w{8,}/\w{8,}/\w{20,}",
            r"\bSG\.[\w-]{22}\.[\w-]{43}",
            r"\bya29\.[\w.-]{40,}",
            r"\b(?:xai-|gsk_)[A-Za-z0-9]{40,}",
            r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
            r"\bgh[pousr]_[A-Za-z0-9]{30,}",
            r"\bgithub_pat_\w{40,}",
            r"\bglpat-[\w-]{20,}",
            r"\bsk-(?:ant|proj|or|svcacct)-[\w-]{20,}",
            r"\bsk-[A-Za-z0-9]{32,}",
            r"\b[sr]k_live_[A-Za-z0-9]{20,}",
            r"\bxox[abprs]-[A-Za-z0-9-]{20,}",
            r"\bAIza[\w-]{35}",
            r"\b(?:npm|hf)_[A-Za-z0-9]{34,}",
            r"\bpypi-AgE[\w-]{50,}",
        )
    )
)
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE
)
_SHORTEST = 12
_entrusted: set[str] = set()


def hold(*values: str) -> None:
    """Treat these as secrets for as long as this process lives, such as the tokens of a login."""
    _entrusted.update(values)


def is_secret_name(variable: str) -> bool:
    return _SECRET_NAME.search(variable) is not None


def secrets_in(text: str) -> set[str]:
    """Each thing in `text` that is shaped like a key, or is one from this process's environment."""
    return set(_SHAPES.findall(text)) | {value for value in _held() if value in text}


def redact(text: str) -> str:
    for value in _held():
        text = text.replace(value, REDACTED)
    return _SHAPES.sub(REDACTED, text)


def _held() -> list[str]:
    """The longest come first, so that one inside another leaves nothing of the other behind."""
    values = {value for name, value in os.environ.items() if is_secret_name(name)} | _entrusted
    kept = (value for value in values if len(value) >= _SHORTEST and not value.startswith("/"))
    return sorted(kept, key=len, reverse=True)
