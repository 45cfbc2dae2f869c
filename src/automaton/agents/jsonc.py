"""JSON as people write it in settings files. Pure."""

import re

STRING = r'"(?:[^"\\]|\\.)*"'

_COMMENT = re.compile(rf"({STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"({STRING})|,(?=\s*[}}\]])")


def as_json(text: str) -> str:
    """Comments and trailing commas become spaces, so every position, in an error too, holds."""
    for extra in (_COMMENT, _LAST_COMMA):
        text = extra.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return text
