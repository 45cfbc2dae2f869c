"""Texts that a regular expression may match: where two patterns differ, these tend to show it."""

import re
from collections import deque
from random import Random

_ESCAPE = r"\\(?:x\w\w|u\{\w+\}|u\w{4}|[pP]\{.*?\}|.)"
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^]])*]|\((?:\?(?:<\w+>|<?[=!]|:))?|(?:[*+?]|\{{\d+,?\d*\}})\??|.",
    re.DOTALL,
)
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_CLASSES = {"d": "0179", "w": "aZ_5", "s": " \t\n", "t": "\t", "n": "\n", "r": "\r", "b": ""}
_ANY = "a1 -é"


def samples(pattern: str) -> list[str]:
    """The same for the same pattern. One that is not understood gives texts that do not match."""
    dice, tokens = Random(pattern), _TOKEN.findall(pattern)
    return sorted({_group(deque(tokens), dice)[:200] for _ in range(16)} - {""})


def _group(tokens: deque[str], dice: Random) -> str:
    """Takes the tokens up to its closing bracket."""
    options = [""]
    while tokens and (token := tokens.popleft()) != ")":
        if token == "|":
            options.append("")
            continue
        if token[0] == "(":
            made = [_group(tokens, dice) * (token[-1] not in "=!")] * 4
        else:
            made = [_character(token, dice) for _ in range(4)]
        options[-1] += "".join(made[n % 4] for n in range(_repeats(tokens, dice)))
    return dice.choice(options)


def _repeats(tokens: deque[str], dice: Random) -> int:
    if not tokens or not re.match(r"[*+?]|\{\d", tokens[0]):
        return 1
    token = tokens.popleft()
    bounds = [int(bound) for bound in re.findall(r"\d+", token)]
    least = bounds[0] if bounds else int(token[0] == "+")
    most = 1 if token[0] == "?" else bounds[-1] if bounds and ",}" not in token else least + 3
    return min(least + dice.randrange(4), most, 200)


def _character(token: str, dice: Random) -> str:
    if token in ("^", "$", "[]"):
        return ""
    if token == "." or token.startswith("[^"):
        return dice.choice(_ANY)
    if token[0] == "[" and len(token) > 1:
        token = dice.choice([end for end in dice.choice(_MEMBER.findall(token[1:-1])) if end])
    if token[0] != "\\" or len(token) == 1:
        return token
    if code := re.fullmatch(r"\\[xu]\{?([0-9a-fA-F]{2,5})\}?", token):
        return chr(int(code[1], 16))
    return dice.choice(_CLASSES.get(token[1], _ANY if token[1].isalpha() else token[1]) or [""])
