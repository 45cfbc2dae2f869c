"""The exam: a release runs a free loop on a throwaway clone, and this code scores that run.

The release that sits it is only ever started as a command, so it has no say in its own marks.
"""

import os
import shutil
import sys
import time
from pathlib import Path

import msgspec

from automaton import paths
from automaton.errors import AutomatonError
from automaton.languages import installed
from automaton.reports.scores import score
from automaton.store.idle import FOLDER_VARIABLE
from automaton.store.records import Iteration
from automaton.store.state import JOURNAL
from automaton.store.upkeep import LAST_EXAM, Exam, LastExam
from automaton.system import files, process
from automaton.system.git.running import run_git
from automaton.system.text import counted, one_line, tail
from automaton.workspaces.context import Context

PASS_MARK = 60
_ITERATIONS = 3
_RETRY_SECONDS = 86400
_NAME = "exam"
_SAMPLE_GATE = '"$AUTOMATON_PYTHON" -m pytest -q'
_IDENTITY = ("-c", "user.name=Automaton", "-c", "user.email=automaton@localhost")


def sit(context: Context, python: Path | str = sys.executable) -> Exam:
    """Have the release that `python` belongs to sit the exam. A bad target raises."""
    files.empty_folder(home := context.loop.workspaces / _NAME)
    try:
        with context.scope.limited(context.definition.limits.iteration_seconds):
            return _Sitting(context, str(python), home.resolve()).exam()
    finally:
        files.remove(home)


def remember(context: Context, exam: Exam, release: Path | str = sys.prefix) -> None:
    store, target = context.loop.store, context.definition.evaluation.target
    after = store.read(JOURNAL).last_iteration
    store.write(LAST_EXAM, LastExam(exam, str(release), target, after, time.time()))


def is_due(context: Context) -> bool:
    store, settings = context.loop.store, context.definition.evaluation
    last = store.read(LAST_EXAM)
    may_be_mended = last.exam and last.exam.problem and time.time() > last.at + _RETRY_SECONDS
    if may_be_mended or (last.release, last.target) != (sys.prefix, settings.target):
        return settings.every > 0
    return 0 < settings.every <= store.read(JOURNAL).last_iteration - last.after


def shortfalls(new: Exam, live: Exam) -> list[str]:
    """Where `new` did worse. A dimension that it gave nothing to judge counts as zero."""
    if new.problem and not live.problem:
        return [f"it cannot sit it ({one_line(new.problem, 300)})"]
    values = {each.dimension: each.value or 0 for each in new.scores}
    found = [
        f"{old.dimension} falls from {old.value} to {values.get(old.dimension, 0)}"
        for old in live.scores
        if values.get(old.dimension, 0) < (old.value or 0)
    ]
    if new.landed < live.landed:
        found.append(f"it lands {counted(new.landed, 'change')} instead of {live.landed}")
    return found


class _Sitting:
    def __init__(self, context: Context, python: str, home: Path) -> None:
        self.context, self.python, self.project = context, python, home / "project"
        self.variables = {name: str(home / name) for name in paths.pinned()} | {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "AUTOMATON_LAUNCHER": "",
            FOLDER_VARIABLE: "",
        }

    def exam(self) -> Exam:
        if target := self.context.definition.evaluation.target:
            self._clone(target)
        else:
            self._copy_sample()
        options = ["--from-template", "lint", "--trust", "--skip-checks", "--set=healer.every=0"]
        options += [] if target else [f"--set=gates={_SAMPLE_GATE}"]
        if not (created := self._command("--create-loop", *options)).ok:
            return Exam(problem=f"Its loop cannot be created. {tail(created.err, 600)}")
        entries: list[Iteration] = []
        for _ in range(_ITERATIONS):
            result = self._command("--tick")
            try:
                record = msgspec.json.decode(result.stdout, type=Iteration)
            except ValueError:
                return Exam(problem=f"A tick {result.explain()}")
            if record.reason == "baseline" and target:
                return Exam(problem=record.detail)
            if record.outcome in ("skipped", "no-change") and (entries or target):
                # It has run out of findings, which is no fault. Fewer landings show if it is one.
                break
            entries.append(record)
        return Exam(scores=score(entries), landed=self._landed())

    def _command(self, verb: str, *options: str) -> process.Result:
        argv = [self.python, "-I", "-m", "automaton", verb, _NAME, *options, "--json"]
        return process.run(
            argv,
            cwd=self.project,
            env=os.environ | self.variables,
            timeout=self.context.definition.limits.iteration_seconds,
            scope=self.context.scope,
        )

    def _landed(self) -> int:
        """As git tells it."""
        span = f"HEAD..automaton/{_NAME}"
        return int(run_git(self.project, "rev-list", "--count", span, check=False).out or 0)

    def _clone(self, target: str) -> None:
        folder = self.context.loop.project / Path(target).expanduser()
        source = folder.resolve().as_uri() if folder.is_dir() else target
        options = ("--quiet", "--depth=1", "--template=", "--", source, str(self.project))
        if not (cloned := run_git(self.project.parent, "clone", *options, check=False)).ok:
            fix = self.context.loop.command("configure-loop", "--set", "evaluation.target=null")
            raise AutomatonError(
                f"evaluation.target, {target}, cannot be cloned: {tail(cloned.err, 400)}",
                f"Name a repository's folder or address, or go back to the sample with {fix}.",
            )
        run_git(self.project, "checkout", "--quiet", "-B", "examined", env=self.variables)
        # Workspaces get these read-only, as they would in the project itself.
        environments = installed(folder, [], "") if folder.is_dir() else []
        for name in (name for name in environments if not (self.project / name).exists()):
            if (self.project / name).parent.is_dir():
                files.link_folder(self.project / name, (folder / name).resolve())

    def _copy_sample(self) -> None:
        """The tour's project and two more modules, whose names keep linters away until now."""
        templates = paths.templates_dir()
        shutil.copytree(templates / "tour", self.project, ignore=shutil.ignore_patterns("__*"))
        for path in (templates / _NAME).rglob("*.sample"):
            shutil.copy(path, self.project / path.relative_to(templates / _NAME).with_suffix(""))
        for arguments in (["init", "--template="], ["add", "."], [*_IDENTITY, "commit", "-mStart"]):
            run_git(self.project, *arguments, env=self.variables)
