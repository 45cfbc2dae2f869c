"""Labelled lines in an agent's last message, such as `Lesson: ...`. Pure."""

import re

from automaton.system.text import plain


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
