"""Taking from a program what no caller may rely on: private names, reflection and clocks. Pure.

Such words are misspelt, and not refused. A program that has one by chance, as the name of its own
variable or in a case that does not matter, still shows its difference. One that needs it does not.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

_UNEXPORTED = {
    **dict.fromkeys((".c", ".cc", ".cpp"), r"^static\s[\w\s*]*?(\w+)\s*\("),
    ".go": r"^func (?:\([^)]*\) )?([a-z]\w*)",
    ".rs": r"^(?:pub\([\w ]+\) )?(?:(?:const|async|unsafe) )*fn (\w+)",
}
_DEFINED = re.compile(r"(?m)^(?:(?:def|class|function|const|let|var) +(\w+)|(\w+) *(?::.*)?=)")
_EVERY_PROGRAM_HAS = {"main", "init"}
_UNDERSCORED = r"(?<![\w\\$*%})\]])_(?!(?:replace|asdict|fields|make|exit)\b)_?[A-Za-z]\w*+(?<!_)"
_REFLECTION = (
    r"\b(?:getsource\w*|getmembers|__(?:code|dict|globals|closure|annotations|doc)__|co_code"
    r"|(?<!\.)(?:dir|vars)(?=\()|ast\.parse|dis\.\w+|objdump|readelf|setAccessible)"
)
_CLOCKS = (
    r"\b(?:(?:perf_counter|monotonic|process_time)(?:_ns)?|timeit|hrtime|clock_gettime|nanoTime"
    r"|gettimeofday|time\.(?:time|Since)(?=\()|(?:Date|performance|Instant:)[.:]now"
    r"|clock(?=\(\))|date(?= \+%s)|tracemalloc|getsizeof)"
)
_OFF_LIMITS = rf"(?:{_UNDERSCORED}|{_REFLECTION}|{_CLOCKS})\b"
_TIME_LIMIT = re.compile(r"\btimeout +\d[\d.]*s?(?= )")


def private_names(changed: Iterable[tuple[str, bytes, bytes]]) -> set[str]:
    """Of files as a path and two texts: what they do not export, and what the change brings in."""
    names: set[str] = set()
    new: set[str] = set()
    known: set[str] = set()
    for path, *contents in changed:
        before, after = (content.decode(errors="replace") for content in contents)
        if pattern := _UNEXPORTED.get(PurePosixPath(path).suffix):
            names.update(re.findall(pattern, f"{before}\n{after}", re.MULTILINE))
        new.update(map("".join, _DEFINED.findall(after)))
        known.update(re.findall(r"\w+", before))
    return (names | (new - known)) - _EVERY_PROGRAM_HAS


def disarmed(program: str, private: Collection[str]) -> str:
    """`private` names are ordinary words too, so they count only where code would name them."""
    patterns = [_OFF_LIMITS]
    if names := "|".join(map(re.escape, private)):
        patterns.append(rf"\b(?:{names})(?=\()|(?<=[.'\"])(?:{names})\b(?![./])")
        patterns.append(rf"(?:(?<=import )|(?<=, ))(?:{names})(?=,|$)")
    return re.sub("(?m)" + "|".join(patterns), r"\g<0>_", _TIME_LIMIT.sub("env", program))
