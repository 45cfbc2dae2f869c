"""Reading the JSON report of Jest, whose form Vitest shares. Pure."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from automaton.languages.protocol import Case, CaseStatus

_ENDED: dict[str, CaseStatus] = {"passed": "passed", "failed": "failed"}


class _Test(Struct, rename="camel"):
    full_name: str
    status: str


class _File(Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_Test]


class _Report(Struct, rename="camel"):
    test_results: list[_File]


def in_jest_report(content: bytes, root: str) -> Iterator[Case]:
    """A file that fails outside any test, as when it cannot be loaded, stands for itself."""
    for file in msgspec.json.decode(content, type=_Report).test_results:
        path, tests = file.name.replace("\\", "/").removeprefix(f"{root}/"), file.assertion_results
        for test in tests:
            name = " ".join(test.full_name.split())
            yield Case(f"{path}::{name}", _ENDED.get(test.status, "skipped"))
        if file.status == "failed" and all(test.status != "failed" for test in tests):
            yield Case(path, "failed")
