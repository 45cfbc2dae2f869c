"""Reading what was asked for out of an agent's last message: labelled lines, or JSON. Pure."""

import json
import re
from collections.abc import Iterator
from typing import TypeVar

import msgspec

from automaton.system.text import one_line, plain

T = TypeVar("T")
_LONGEST_REPLY = 50_000


def take_remarks(message: str, label: str, prompt: str) -> tuple[list[str], str]:
    """What follows `label` on each line that starts with it, and the message without those lines.

    Models dress such lines as list items, or in bold. An echo of the prompt is no remark.
    """
    pattern = re.compile(rf"[-*#\d.) \t]{{0,12}}{label}(?: \d+)?\**:\**(.*)", re.IGNORECASE)
    echoes = set(prompt.splitlines())
    remarks, rest = [], []
    for line in plain(message).splitlines():
        if not (found := pattern.fullmatch(line)):
            rest.append(line)
        elif found[1].strip() and line not in echoes:
            remarks.append(found[1].strip())
    return remarks, "\n".join(rest)


class Malformed(ValueError):
    """Says what is wrong, in words that let the agent mend it."""


def parse(text: str, kind: type[T]) -> T:
    """The last JSON object in `text` that is a `kind`. Models put prose and fences around it."""
    problem = None
    for found in reversed(list(_objects(text[-_LONGEST_REPLY:]))):
        try:
            return msgspec.convert(found, kind)
        except msgspec.ValidationError as error:
            problem = problem or one_line(str(error))
    raise Malformed(problem or "It holds no valid JSON object")


def _objects(text: str) -> Iterator[object]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                continue
            yield found
