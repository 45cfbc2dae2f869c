"""Laying text out for a terminal of any width, or for a pipe.

`--status` has to answer at once, and importing a terminal library would double its time.
"""

import os
import re
import sys
from typing import TextIO

from automaton.system.text import plain

Span = str | tuple[str, str]
"""Text, or text and the name of its style."""

UNLIMITED = 10**6
_NARROWEST = 30
_CODES = {"bold": 1, "dim": 2, "bad": 31, "good": 32, "warn": 33, "command": 36}
_TONES = {
    **dict.fromkeys(("landed", "running", "done"), "good"),
    **dict.fromkeys(("held", "paused", "rolled-back", "interrupted"), "warn"),
    **dict.fromkeys(("failed", "halted"), "bad"),
}
_COMMAND = re.compile(r"(`[^`\n]+`)")
# A command is never broken, so that it can be copied.
_WORD = re.compile(r" *(?:`(?:automaton|git|gh) [^`]*`|[^ ])+")


class Styled(str):
    """Plain text that also knows how it looks in colour."""

    coloured: str


def tone(word: str) -> str:
    """The style of an outcome or a status."""
    return _TONES.get(word, "dim")


def columns(stream: TextIO | None = None) -> int:
    """How wide lines may be. A pipe gets them whole, so that grep finds a sentence."""
    if (given := os.environ.get("COLUMNS", "")).isdecimal() and int(given):
        return max(int(given), _NARROWEST)
    try:
        return max(os.get_terminal_size((stream or sys.stdout).fileno()).columns or 80, _NARROWEST)
    except (OSError, ValueError, AttributeError):
        return UNLIMITED


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(2 if east_asian_width(c) in "WF" else not combining(c) for c in text)


def clip(text: str, width: int) -> str:
    return text if width_of(text) <= width else _start(text, width - 3).rstrip() + "..."


def _start(text: str, width: int) -> str:
    text = text[: max(width, 1)]
    while len(text) > 1 and width_of(text) > width:
        text = text[:-1]
    return text


def wrap(text: str, width: int) -> list[str]:
    """Lines of at most `width`. Only a command or a path may be longer."""
    lines = []
    for paragraph in plain(text).expandtabs(4).split("\n"):
        line = ""
        for word in _WORD.findall(paragraph) if width_of(paragraph) > width else [paragraph]:
            if line and width_of(line + word) > width:
                lines.append(line)
                line, word = "", word.lstrip()
            line += word
            while width_of(line) > width and "`" not in line and "/" not in line:
                lines.append(_start(line, width))
                line = line[len(lines[-1]) :]
        lines.append(line)
    return lines


class Sheet:
    """Collects lines. Whatever is put on it loses its terminal escapes first."""

    def __init__(self, label_width: int = 0, width: int | None = None) -> None:
        self.width = width or columns()
        self.label_width = label_width
        self._lines: list[list[tuple[str, str]]] = []

    def line(self, *spans: Span) -> None:
        pairs = ((span, "") if isinstance(span, str) else span for span in spans)
        self._lines.append([(plain(text), style) for text, style in pairs])

    def text(self, text: str, indent: int = 0, style: str = "") -> None:
        for line in wrap(text, self.width - indent):
            self._prose(" " * indent, line, style)

    def row(self, text: str) -> None:
        """A line that may be a row of a table. If it is too long, it goes on under its last gap."""
        gaps = re.finditer(r"^ +| {2,}", text := plain(text))
        margin = max((gap.end() for gap in gaps if gap.end() <= self.width * 0.4), default=0)
        for index, line in enumerate(wrap(text[margin:], self.width - margin)):
            self._prose(" " * margin if index else text[:margin], line, "")

    def fact(self, label: str, text: str, style: str = "", label_style: str = "dim") -> None:
        """`text` in a column beside its label. A command too long for that moves to the left."""
        margin = self.label_width + 2
        if len(label) >= self.label_width > 0:
            self.line((f"  {label}", label_style))
            label = ""
        for index, line in enumerate(wrap(text, self.width - margin)):
            lead = f"  {'' if index else label}".ljust(margin)
            if (over := margin + width_of(line) - self.width) > 0:
                if lead.strip():
                    self.line((lead.rstrip(), label_style))
                lead = " " * max(margin - over, 4)
            self._prose((lead, label_style), line, style)

    def _prose(self, lead: Span, line: str, style: str) -> None:
        parts = enumerate(_COMMAND.split(line))
        self.line(lead, *((part, "command" if index % 2 else style) for index, part in parts))

    def done(self) -> Styled:
        result = Styled("\n".join("".join(text for text, _ in line) for line in self._lines))
        result.coloured = "\n".join(
            "".join(_paint(text, style) for text, style in line) for line in self._lines
        )
        return result


def _paint(text: str, style: str) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and text.strip() else text
