"""A small library with tests, and a loop whose agent makes one given edit to it."""

import shlex
from textwrap import dedent

from tests.support import Project

PYTEST = '"$AUTOMATON_PYTHON" -m pytest -q -p no:cacheprovider'
_REPLACE = """
import sys
path, old, new = sys.argv[1:]
text = open(path).read()
open(path, "w").write(text.replace(old, new, 1))
"""


def replacing(old, new, path="lib.py"):
    return shlex.join(["python3", "-c", _REPLACE, path, old, new])


def library(tmp_path, source, test, files=None):
    """`test` is the body of its one test."""
    body = "".join(f"    {line}\n" for line in dedent(test).strip().splitlines())
    tests = f"import pytest\nfrom lib import *\n\n\ndef test_it(tmp_path):\n{body}"
    usual = {"lib.py": dedent(source), "test_lib.py": tests, "value": "10\n"}
    return Project(tmp_path / "project", usual | (files or {}))


def edit(project, old, new, seconds=120, path="lib.py", **values):
    """The search ends at the first difference, so only a test that expects none needs `seconds`."""
    work = f"{replacing(old, new, path)}; echo $(($(cat value) - 1)) > value"
    usual = {"gates": [PYTEST], "same_behaviour": {"enabled": True, "max_seconds": seconds}}
    project.loop(f'[ "$AUTOMATON_ROLE" = work ] || exit 0; {work}', **usual | values)
    return project


def shown_program(record):
    """The program in a rejection, and what it is said to give before and after."""
    program, _, outputs = record["detail"].partition("shows it:\n")[2].partition("\nBefore: ")
    before, _, after = outputs.partition("\nAfter:  ")
    return dedent(program), before, after.partition("\nIt was not repaired")[0]
