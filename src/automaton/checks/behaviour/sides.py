"""The baseline and the candidate, each ready to run generated programs."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import msgspec

from automaton.checks.behaviour.recording import Recording, install, sources
from automaton.languages.replaying.protocol import Answer, Line, Order, Outline, Replayer
from automaton.measure.benchmark_workspace import fresh
from automaton.system.process import Result
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT, CONTROL_SLOT
from automaton.workspaces.shell import Shell

_START_SECONDS = 60
# The paths of a side's checkout, home and temporary folder differ from the other's in this part.
_SLOTS = re.compile(f"{BASELINE_SLOT}|{CANDIDATE_SLOT}|{CONTROL_SLOT}".encode())


def shut_in(shell: Shell) -> Shell:
    """For calls that nobody wrote: whatever the loop's own commands may reach, these may not."""
    return replace(shell, network=False, writable=())


class Batch(NamedTuple):
    programs: Sequence[list[Line]]
    seconds: float
    patience: float
    seed: int
    alone: bool = False


class Side:
    def __init__(
        self,
        context: Context,
        replayer: Replayer,
        recording: Recording,
        slot: str,
        commit: str,
        changed: list[str],
    ) -> None:
        self._context, self._replayer, self._commit = context, replayer, commit
        self._shell = shut_in(fresh(context, slot, commit))
        paths = sources(context, replayer, commit)
        self.changed = [path for path in changed if path in paths]
        self._folder = install(replayer, self._shell, self.changed)
        self._interpreter = str(self._shell.root / recording.interpreter)
        self._order = Order(
            root=str(self._shell.root),
            sources=paths,
            import_path=recording.import_path,
            changed=self.changed,
        )
        self.watched: list[str] = []
        self.loaded: set[str] = set()
        """The spots that loading the project has run."""

    def outlines(self, files: Sequence[tuple[str, bytes]]) -> list[Outline | None]:
        def run(argv: Sequence[str], stdin: bytes) -> Result:
            return self._shell.run(argv, timeout=_START_SECONDS, stdin=stdin)

        return self._replayer.outlines(files, self._interpreter, self._folder, run)

    def run(self, batch: Batch) -> list[Answer]:
        """An answer for each of the first programs. One that ends the process is the last."""
        lines = {line.source: line for program in batch.programs for line in program}
        order = msgspec.structs.replace(
            self._order,
            watched=self.watched,
            imports=[line.source for line in lines.values() if self._replayer.is_import(line)],
            programs=list(batch.programs),
            alone=batch.alone,
            patience=batch.patience,
            seconds=batch.seconds,
        )
        argv, variables = self._replayer.runner(self._interpreter, self._folder, batch.seed)
        timeout = _START_SECONDS + batch.seconds + 4 * batch.patience
        result = self._shell.run(
            argv, timeout=timeout, env=variables, stdin=msgspec.json.encode(order)
        )
        answers: list[Answer] = []
        with suppress(ValueError, RecursionError):
            for line in _SLOTS.sub(b"judge", result.stdout).splitlines()[: len(batch.programs) + 1]:
                answers.append(msgspec.json.decode(line, type=Answer))
        self.loaded.update(answers[0].hits if answers else ())
        if not result.ok:
            words = (
                f"On {self._commit[:12]} a batch ended with {result.code}.\n{result.err[-2000:]}"
            )
            self._context.log.write("replay.log", words)
        is_cut_short = len(answers) < 2 or not result.ok
        return [*answers[1:], *[Answer(unfinished=True)] * is_cut_short][: len(batch.programs)]


def on_both(before: Side, after: Side, batch: Batch) -> list[tuple[Answer, Answer]]:
    with ThreadPoolExecutor(1) as thread:
        theirs = thread.submit(after.run, batch)
        return list(zip(before.run(batch), theirs.result(), strict=False))
