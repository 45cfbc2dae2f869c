"""Text: decoding it as people save it, and making it safe and short enough to store and show."""

import hashlib
import io
import json
import os
import re
import sys
from contextlib import suppress

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def decoded(content: bytes, errors: str = "replace") -> str:
    """Text as editors and shells save it, whatever its byte order mark and its line ends."""
    return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), errors).read()


def fingerprint(content: str | bytes, length: int = 16) -> str:
    return hashlib.sha256(os.fsencode(content)).hexdigest()[:length]


def plain(text: str) -> str:
    """`text` without terminal escapes, control characters or bytes that were not UTF-8."""
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub("", _ESCAPES.sub("", text)))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 3].rstrip() + "..."


def tail(text: str, limit: int = 1500) -> str:
    """The end of some output, which is where programs say what went wrong."""
    text = plain(text).strip()
    return text if len(text) <= limit else "..." + text[3 - limit :]


def listing(names: list[str], most: int = 5) -> str:
    shown = ", ".join(one_line(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def duration(seconds: float) -> str:
    """`seconds` in its two largest units, such as `1 h 30 min`."""
    left = round(seconds)
    parts = []
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")):
        amount, left = divmod(left, size)
        if amount:
            parts.append(f"{amount} {unit}")
    return " ".join(parts[:2]) or "0 s"


STRING = r'"(?:[^"\\]|\\.)*"'

_COMMENT = re.compile(rf"({STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"({STRING})|,(?=\s*[}}\]])")


def as_json(text: str) -> str:
    """Comments and trailing commas become spaces, so every position, in an error too, holds."""
    for extra in (_COMMENT, _LAST_COMMA):
        text = extra.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return text


_UTF_8 = "chcp 65001"


def encode_batch(text: str) -> bytes:
    """`text` switches to UTF-8 before its first path.

    The system's own code page is preferred where it has every letter, since a new console starts
    in it, and it holds even where there is no console to switch.
    """
    if sys.platform == "win32":
        import ctypes

        with suppress(UnicodeEncodeError):
            page = ctypes.windll.kernel32.GetOEMCP()
            return text.replace(_UTF_8, f"chcp {page}", 1).encode("oem")
    return text.encode(errors="replace")
