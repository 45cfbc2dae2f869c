"""Reading what a test runner reports, test by test. Pure."""

import re
from collections.abc import Container
from typing import TYPE_CHECKING

from automaton.languages import LANGUAGES
from automaton.languages.protocol import Case, CaseStatus

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


_TAP_POINT = re.compile(r"(\s*)(not )?ok\b *(\d*) *(?:- *)?(.*?)(?:(?<!\\)#\s*(.*))?")
_TAP_FRAME = re.compile(r"(?m)^\s*(TAP version \d+|1\.\.\d+)")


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


def _status(case: "Element") -> CaseStatus:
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


def _tap_status(point: re.Match[str]) -> CaseStatus:
    if (point[5] or "").upper().startswith(("SKIP", "TODO")):
        return "skipped"
    return "failed" if point[2] else "passed"


def _nest(found: list[tuple[int, Case]], indent: int, parent: str) -> None:
    index = len(found) - 1
    while index >= 0 and found[index][0] > indent:
        child = found[index][1]
        found[index] = (indent, child._replace(name=f"{parent} > {child.name}"))
        index -= 1


def in_output(text: str, named: Container[str] = ()) -> list[Case]:
    """The tests in a command's output, but for those of the runners in `named`."""
    return in_tap(text) + [c for language in LANGUAGES for c in language.read_tests(text, named)]
