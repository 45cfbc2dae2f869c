"""Running programs on both sides of a change, and deciding whether a difference is in behaviour."""

import math
import os
import random
import re
import time
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from automaton.checks.behaviour.challenge.disguises import disguised
from automaton.checks.behaviour.challenge.off_limits import disarmed, private_names
from automaton.checks.behaviour.sides import shut_in
from automaton.errors import CommandFailed
from automaton.languages import is_test
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.measuring_lock import making_noise
from automaton.store.wording import describe_difference
from automaton.system import files
from automaton.system.git.repo import Repo
from automaton.system.process import Result
from automaton.system.text import counted
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import CANDIDATE_SLOT

PROGRAM_SECONDS = 120
_ALL_SECONDS = 600
_SPARE_SECONDS, _SLOWER = 10, 5
_MOST_OUTPUT = 2**20
_DOCUMENTS = (".md", ".rst", ".adoc")
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")


class Difference(NamedTuple):
    program: str
    before: Result
    after: Result

    def describe(self) -> str:
        shown = describe_difference(self.program, _in_words(self.before), _in_words(self.after))
        return f"It passes the tests, but a caller sees a difference.\n{shown}"


class Findings(Struct):
    difference: Difference | None = None
    agreed: int = 0
    """How many programs gave the same on both sides."""
    void: list[str] = []
    """Why each of the others does not count."""


class _Void(Exception):
    """What a program does, for which it does not count."""


class Trial:
    """Every run has a clean checkout at one and the same path, with no git and no network."""

    def __init__(self, context: Context, baseline: str, commit: str) -> None:
        self._context, self.before = context, baseline
        self.after = _without_trimmings(context.repo, baseline, commit)
        self.changes = context.repo.changes(self.before, self.after)

    @cached_property
    def private(self) -> set[str]:
        read = self._context.repo.read
        return private_names(
            (path, read(self.before, path) or b"", read(self.after, path) or b"")
            for path in (change.path for change in self.changes)
        )

    def run(self, programs: Sequence[str]) -> Findings:
        """It stops at the first difference."""
        findings, log = Findings(), self._context.log
        if not (programs and self.changes):
            return findings
        log.say(f"Running {counted(len(programs), 'program')} of the challenger's on both sides")
        with making_noise(self._context):
            deadline = time.monotonic() + _ALL_SECONDS
            for program in programs:
                try:
                    if time.monotonic() > deadline:
                        raise _Void("was not run, for lack of time")
                    if difference := self._examine(program):
                        return Findings(difference)
                    findings.agreed += 1
                except (_Void, CommandFailed) as void:
                    findings.void.append(str(void))
                    log.write("runs.log", f"It does not count: it {void}.")
        return findings

    def _examine(self, program: str) -> Difference | None:
        self._context.log.write("runs.log", f"== A program ==\n{program}")
        if not (difference := self._compare(program)):
            return None
        if (fair := disarmed(program, self.private)) != program:
            self._context.log.write("runs.log", f"== Without what is off limits ==\n{fair}")
            try:
                difference = self._compare(fair)
            except _Void:
                difference = None
            if not difference:
                raise _Void("needs a private name, reflection or a clock")
        self._confirm(difference)
        return difference

    def _compare(self, program: str) -> Difference | None:
        before = self._run(self.before, "before", program, PROGRAM_SECONDS)
        if not before.ok:
            raise _Void("takes too long" if before.timed_out else "fails on the baseline")
        if len(before.stdout) > _MOST_OUTPUT:
            raise _Void("prints too much")
        after = self._run(self.after, "after", program, _patience(before))
        return None if self._agree(before, after) else Difference(program, before, after)

    def _confirm(self, difference: Difference) -> None:
        """Its answer has to follow the code that runs, and not the text, the order or luck."""
        program, before, _ = difference
        repo, sides = self._context.repo, (self.before, self.after)
        unsteady = "does not give the same output twice"
        reads = "depends on the source's text, or on its line numbers"
        plain = [(self.before, "before", True, unsteady), (self.after, "after", False, unsteady)]
        controls = [
            (disguised(repo, *sides), "before, in disguise", True, reads),
            (disguised(repo, *sides[::-1]), "after, in disguise", False, reads),
        ]
        for runs in (plain, controls * 2):
            for commit, label, is_baseline, fault in random.sample(runs, len(runs)):
                result = self._run(commit, label, program, _patience(before))
                if self._agree(before, result) != is_baseline:
                    raise _Void(fault)

    def _run(self, commit: str, label: str, program: str, seconds: float) -> Result:
        shell = shut_in(fresh(self._context, CANDIDATE_SLOT, commit))
        workspace = shell.workspace
        files.remove(workspace.tree / ".git")
        # A checkout writes only the files that differ from the last, which their times would tell.
        for path in (change.path for change in self.changes if workspace.holds(change.path)):
            os.utime(workspace.tree / path, follow_symlinks=False)
        # As a file, since the sandbox shows a command the temporary folders that it names.
        files.write_atomic(script := workspace.exchange / "program.sh", program.encode())
        result = shell.run(["/bin/sh", str(script)], timeout=seconds)
        self._context.log.command("runs.log", label, result)
        return result

    def _agree(self, before: Result, other: Result) -> bool:
        tolerance = self._context.definition.same_behaviour.tolerance
        return other.ok and is_same_output(before.stdout, other.stdout, tolerance)


def is_same_output(one: bytes, other: bytes, tolerance: float) -> bool:
    if one == other or not tolerance:
        return one == other
    mine, theirs = (_NUMBER.split(output.decode("latin-1")) for output in (one, other))
    return mine[::2] == theirs[::2] and all(
        a == b or _is_rounding(a, b, tolerance)
        for a, b in zip(mine[1::2], theirs[1::2], strict=True)
    )


def _is_rounding(one: str, other: str, tolerance: float) -> bool:
    """Two integers have to be equal, and `1` is not `1.0`. Some languages print a float as `1`."""
    integers = sum(text.lstrip("-").isdecimal() for text in (one, other))
    if integers == 2 or (integers and float(one) == float(other)):
        return False
    return math.isclose(float(one), float(other), rel_tol=tolerance)


def _patience(before: Result) -> float:
    return _SPARE_SECONDS + _SLOWER * before.wall


def _without_trimmings(repo: Repo, baseline: str, commit: str) -> str:
    """The candidate with the baseline's tests and documents, which no caller runs."""
    undoing = repo.changes(commit, baseline)
    if not (undone := [c for c in undoing if is_test(c.path) or c.path.endswith(_DOCUMENTS)]):
        return commit
    added = [change.path for change in undone if change.status == "D"]
    return repo.variant(commit, [change for change in undone if change.status != "D"], added)


def _in_words(result: Result) -> str:
    if result.timed_out:
        return "does not finish"
    ending = f"\n[exit {result.code}] {result.err.strip()[-200:]}" if result.code else ""
    return (result.out.removesuffix("\n") + ending).removeprefix("\n") or "nothing"
