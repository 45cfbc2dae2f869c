"""The ways to put code out of a tool's sight, counted so that a guard can refuse more of them."""

import re
from collections.abc import Iterator

from automaton.errors import AutomatonError
from automaton.languages import SOURCE_SUFFIXES, is_test
from automaton.measure.meters.packing import packed, runners
from automaton.measure.meters.project import project_files, read, reading

# One escape that covers a whole file must not be had for giving up one that covers a line.
_SWEEPING = 1000
_KINDS = {
    "lint": {
        r"(?i)#\s*(ruff|flake8)\s*:\s*(noqa|disable|file-ignore)|pylint:\s*skip-file": _SWEEPING,
        r"eslint-disable(?!-)|#!\[allow\(": _SWEEPING,
        r"(?i)#\s*noqa\b(?!\s*:)": 10,
        r"(?i)#\s*(noqa\s*:|ruff\s*:\s*ignore|pylint:\s*disable)(?P<list>[^#\n]*)": 1,
        r"eslint-disable-|//\s*nolint|#\[allow\(|NOLINT": 1,
    },
    "types": {
        r"(?m)^#\s*(mypy:|type:\s*ignore)|@ts-nocheck": _SWEEPING,
        r"(?m)\b(Any|cast|TYPE_CHECKING|no_type_check)\s+as\b|=\s*(\w+\.)?Any\s*$": _SWEEPING,
        r"\btype \w+ = any\b": _SWEEPING,
        r"\bno_type_check\b|\bnot\s+(\w+\.)?(TYPE_CHECKING|MYPY)\b": 100,
        r"#\s*(type|pyright):\s*ignore|@ts-(ignore|expect-error)": 1,
        r"\bAny\b(?! +(?!else\b)[a-z])|\bcast\(|([:<|,]|\bas|=>)\s*any\b(?!\(| \w)": 1,
        r"\bas unknown as\b": 1,
    },
    "strings": {},
}
# Stored loops count `lint`, so what the other linters take as a suppression has a kind of its own.
_KINDS["linters"] = _KINDS["lint"] | {
    r"biome-ignore-(all|start)|/\*\s*eslint\s|#!\[(expect\(|cfg_attr\(.*allow\()": _SWEEPING,
    r"NOLINTBEGIN": _SWEEPING,
    r"@(java\.lang\.)?SuppressWarnings\b|//\s*lint:(file-)?ignore": 10,
    r"(?m)^//go:build\b|\bnot\(clippy\)": _SWEEPING,
    r"biome-ignore\s|/\*\s*(globals?|exported)\s|#\[(expect\(|cfg_attr\(.*allow\()": 1,
}
# For the languages that have no parser here.
_RUNS_TEXT = re.compile(
    r"(?<![\w.])(exec|eval)\b(?! +[a-z])|\b(instance_eval|class_eval|module_eval|create_function)\b"
    r"|\b(Kernel|binding|builtins)\.(eval|exec)\b"
)


def escapes(kind: str = "") -> Iterator[str]:
    if kind not in _KINDS:
        raise AutomatonError(f"{kind!r} is no kind of escape.", f"Name one of {', '.join(_KINDS)}.")
    names = [name for name in project_files() if name.endswith((*SOURCE_SUFFIXES, ".pyi"))]
    counts = {name: weigh(kind, name, read(name)) for name in names}
    return reading((f"{name}: {n}" for name, n in counts.items() if n), sum(counts.values()))


def weigh(kind: str, name: str, text: str) -> int:
    """Code in a string is out of every tool's sight, so each kind counts the ways to run it."""
    if is_test(name):
        return _suppressions(kind, text)
    ways = runners(name, text)
    hidden = _SWEEPING * (len(_RUNS_TEXT.findall(text)) if ways is None else ways)
    return hidden + (packed(name, text) if kind == "strings" else _suppressions(kind, text))


def _suppressions(kind: str, text: str) -> int:
    """A comment that lists several rules counts once for each."""
    return sum(
        weight
        * max(1, len(re.findall(r"\b[A-Z]+\d+|\w+-[\w-]+", found.groupdict().get("list", ""))))
        for pattern, weight in _KINDS[kind].items()
        for found in re.finditer(pattern, text)
    )
