"""Keeping other people's words plain text in Markdown, on GitHub and in chat services."""

import re

from automaton.system.secrets import redact
from automaton.system.text import plain

# A backslash does not stop GitHub from making a mention, a reference, a link, an emoji or a
# formula of these. A code span does.
_LIVE = re.compile(r"[@$`]|#\d|\bGH-\d|://|\bwww\.|:[\w+-]+:", re.IGNORECASE)
_MONEY = re.compile(r"\$[\d,.]+")
_PUNCTUATION = re.compile(r"[\\*_\[\]|~#!]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_TRIGGERS = re.compile(r"(@(?=[\w&!])|#(?=\d)|\bGH-(?=\d)|<(?=[!@#]))", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def markdown_text(text: str) -> str:
    """One line that shows as `text`, anywhere but at the start of a line."""
    return " ".join(
        markdown_code(word)
        if _LIVE.search(word) and not _MONEY.fullmatch(word)
        else _PUNCTUATION.sub(r"\\\g<0>", word).replace("$", "\\$").translate(_ENTITIES)
        for word in redact(plain(text)).split()
    ).replace("-&gt; ", "-> ")


def markdown_code(text: str) -> str:
    text = " ".join(plain(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown_block(text: str) -> str:
    text = redact(plain(text)).strip("\n")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def defused(text: str) -> str:
    """For a title or a notification, which has no quoting: it reads the same and pings nobody."""
    return _TRIGGERS.sub(rf"\1{_WORD_JOINER}", redact(plain(text)))
