"""Reading what a test runner reports, test by test. Pure."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Status = Literal["passed", "skipped", "failed"]
STATUSES: tuple[Status, ...] = ("passed", "skipped", "failed")


class Case(NamedTuple):
    name: str
    status: Status


_TAP_POINT = re.compile(r"(\s*)(not )?ok\b *(\d*) *(?:- *)?(.*?)(?:(?<!\\)#\s*(.*))?")
_TAP_FRAME = re.compile(r"(?m)^\s*(TAP version \d+|1\.\.\d+)")
_NODE_LINE = re.compile(r"(?m)^\s*([✔✖﹣⚠]) (.*) \([\d.]+ms\)( # .*)?$")
_NAMED_LINES = (
    re.compile(r"(?m)^test (?P<name>\S+).* \.\.\. (?P<word>ok|FAILED|ignored)\b"),  # cargo
    re.compile(r"(?m)^\s*--- (?P<word>PASS|FAIL|SKIP): (?P<name>\S+)"),  # go test -v
    re.compile(r"(?m)^(?P<word>ok|FAIL) *\t(?P<name>\S+)\t"),  # go test
)
_WORDS: dict[str, Status] = {
    **dict.fromkeys(("ok", "PASS", "✔", "passed", "passing"), "passed"),
    **dict.fromkeys(("ignored", "SKIP", "﹣", "⚠", "skipped", "pending", "todo"), "skipped"),
    **dict.fromkeys(("FAILED", "FAIL", "✖", "failed", "failing"), "failed"),
}
_TOTALS = {
    "jest or vitest": re.compile(r"(?m)^\s*Tests:? +(\d+ \w+.*)$"),
    "mocha": re.compile(r"(?m)^ +(\d+ (?:passing|pending|failing))\b"),
    "pytest": re.compile(r"(?m)^[= ]*((?:\d+ \w+,? )+)in [\d.]+s\b"),
}
_UNITTEST = re.compile(r"(?m)^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)$")
_MOST_COUNTED = 1_000_000


def in_junit(content: bytes) -> list[Case]:
    """Raises a `ValueError` if it is not XML."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"is not XML: {error}") from None
    return [
        Case("::".join(filter(None, (case.get("classname"), case.get("name")))), _status(case))
        for case in root.iter("testcase")
    ]


def _status(case: "Element") -> Status:
    tags = {child.tag for child in case}
    if "skipped" in tags or case.get("status") in ("notrun", "skipped", "disabled"):
        return "skipped"
    return "failed" if tags & {"failure", "error"} else "passed"


def in_tap(text: str) -> list[Case]:
    """Subtests come before their parent, whose name is put in front of theirs."""
    framed = _TAP_FRAME.search(text)
    found: list[tuple[int, Case]] = []
    in_details = False
    for line in text.splitlines():
        if in_details or re.fullmatch(r"\s+---", line):
            in_details = line.strip() != "..."
            if line.strip() == "type: 'suite'" and found:
                found.pop()
        elif (point := _TAP_POINT.fullmatch(line)) and (framed or point[3]):
            indent, name = len(point[1]), point[4].strip()
            _nest(found, indent, name)
            found.append((indent, Case(name or "(unnamed)", _tap_status(point))))
    return [case for _, case in found]


def _tap_status(point: re.Match[str]) -> Status:
    if (point[5] or "").upper().startswith(("SKIP", "TODO")):
        return "skipped"
    return "failed" if point[2] else "passed"


def _nest(found: list[tuple[int, Case]], indent: int, parent: str) -> None:
    index = len(found) - 1
    while index >= 0 and found[index][0] > indent:
        child = found[index][1]
        found[index] = (indent, child._replace(name=f"{parent} > {child.name}"))
        index -= 1


def in_output(text: str, with_pytest: bool = True) -> list[Case]:
    """The tests in a command's output. Of a runner that prints only totals, they share one name."""
    cases = in_tap(text)
    if re.search(r"(?m)^\u2139 tests \d+$", text):
        lines = _NODE_LINE.findall(text.partition("✖ failing tests:")[0])
        cases += [Case(name, "skipped" if note else _WORDS[mark]) for mark, name, note in lines]
    for pattern in _NAMED_LINES:
        cases += [Case(line["name"], _WORDS[line["word"]]) for line in pattern.finditer(text)]
    for runner, status, count in _totals(text):
        if with_pytest or runner != "pytest":
            cases += [Case(f"a test of {runner}", status)] * min(count, _MOST_COUNTED - len(cases))
    return cases


def _totals(text: str) -> Iterator[tuple[str, Status, int]]:
    for runner, pattern in _TOTALS.items():
        for count, word in re.findall(r"(\d{1,9}) (\w+)", " ".join(pattern.findall(text))):
            if word in _WORDS:
                yield runner, _WORDS[word], int(count)
    for ran, notes in _UNITTEST.findall(text):
        skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d{1,9})", notes)))
        failed = sum(map(int, re.findall(r"(?<!expected )(?:failures|errors)=(\d{1,9})", notes)))
        yield "unittest", "passed", int(ran[:9]) - skipped - failed
        yield "unittest", "skipped", skipped
        yield "unittest", "failed", failed
