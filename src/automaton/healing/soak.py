"""The soak: running the project for a while, and finding work in what it prints."""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from automaton.errors import AutomatonError
from automaton.healing.diagnosis import classify, signature
from automaton.healing.failure_summary import headline, task_text, title
from automaton.healing.supervising.service import Catcher
from automaton.healing.traces import LINE_LIMIT, read_trace
from automaton.languages.protocol import Trace
from automaton.loops.budget import require_budget
from automaton.loops.definition import FailureRule
from automaton.measure.pairing import new_seed
from automaton.queue.gating import keep_up
from automaton.queue.unmerged import is_full
from automaton.store.tasks import add_task, all_tasks, next_task
from automaton.system import files
from automaton.system.text import counted, duration, plain
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare

Severity = Literal["crash", "bug", "timeout", "error", "warning"]
_WORST_FIRST: tuple[Severity, ...] = ("crash", "bug", "timeout", "error", "warning")
_LEVEL = re.compile(
    r"\b(?P<caps>FATAL|CRITICAL|SEVERE|ERROR|WARN(?:ING)?)\b"
    r"""|(?i:(?:^|\[|level["']?\s*[=:]\s*["']?)"""
    r"""(?P<any>fatal|critical|error|warn(?:ing)?)(?:[]:"']| \w+=))"""
    r"|\b\w+(?P<python>Warning): "
)
_MOST_FINDINGS = 200
_MOST_TASKS = 3
"""For one finding, however often it outlives a fix."""
_PAUSE_SECONDS = 1


@dataclass
class Finding:
    key: str
    severity: Severity
    trace: Trace
    times: int = 0

    @property
    def words(self) -> str:
        return f"{self.severity}, {counted(self.times, 'time')}: {headline(self.trace, 200)}"


@dataclass
class _Listener:
    """Takes the lines of both streams, which come in threads of their own."""

    rules: Sequence[FailureRule]
    found: dict[str, Finding] = field(default_factory=dict)
    catchers: tuple[Catcher, Catcher] = field(default_factory=lambda: (Catcher(), Catcher()))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def hear(self, stream: int, line: str) -> None:
        line = plain(line[:LINE_LIMIT])
        with self.lock:
            if text := self.catchers[stream].feed(line, time.monotonic()):
                self.note(text, "error")
            if level := _LEVEL.search(line):
                word = str(level["caps"] or level["any"] or level["python"]).lower()
                self.note(line, "warning" if word.startswith("warn") else "error")

    def end(self, failure: str | None) -> None:
        """`failure` is how the run ended, if it crashed."""
        traces = list(filter(None, (catcher.flush() for catcher in self.catchers)))
        if failure:
            self.note(traces.pop() if traces else failure, "crash")
        for text in traces:
            self.note(text, "error")

    def note(self, text: str, severity: Severity) -> None:
        trace = read_trace(text)
        if any(
            r.kind in ("other", "feature-gap") and re.search(r.pattern, text) for r in self.rules
        ):
            return
        if severity == "error" and (kind := classify(text, trace, self.rules)) in (
            "bug",
            "timeout",
        ):
            severity = "bug" if kind == "bug" else "timeout"
        key = f"soak-{signature('bug', trace, '')}"
        if key in self.found or len(self.found) < _MOST_FINDINGS or severity == "crash":
            finding = self.found.setdefault(key, Finding(key, severity, trace))
            finding.severity = min(finding.severity, severity, key=_WORST_FIRST.index)
            finding.times += 1


def soak(
    context: Context, commit: str, command: str, seconds: float, until_crash: bool = False
) -> list[Finding]:
    """The worst and most frequent first. A command that ends early is started again."""
    context.log.running(f"Soaking for {duration(seconds)}", command)
    shell, listener = (
        prepare(context, BASELINE_SLOT, commit),
        _Listener(context.definition.failures.rules),
    )
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        result = shell.run(
            command,
            timeout=left,
            env={"AUTOMATON_SEED": str(new_seed()), "PYTHONUNBUFFERED": "1"},
            on_line=lambda line: listener.hear(0, line),
            on_error_line=lambda line: listener.hear(1, line),
            served=True,
        )
        context.log.command("soak.log", command, result)
        if result.code in (126, 127):
            raise AutomatonError(
                f"The soak's command `{command}` {result.explain()}",
                "It runs in a checkout of the loop's branch. Name a program that is on PATH or "
                "is committed.",
            )
        crashed = not (result.ok or result.timed_out)
        listener.end(f"It {result.explain()}" if crashed else None)
        if crashed and until_crash:
            break
        context.scope.sleep(min(_PAUSE_SECONDS, end - time.monotonic()))
    found = listener.found.values()
    return sorted(found, key=lambda each: (_WORST_FIRST.index(each.severity), -each.times))


def soak_for_work(context: Context) -> str | None:
    """File the top finding as a task. Returns what was looked at, if there was none."""
    loop, definition = context.loop, context.definition
    if not definition.soak.command or next_task(loop) or is_full(loop, definition):
        return None
    if not definition.agent.is_free:
        require_budget(loop, definition, time.time())
    seconds, context = 60 * definition.soak.minutes, context.logging_to(loop.logs("soak"))
    files.remove(context.log.folder)
    found = soak(context, keep_up(context)[0], definition.soak.command, seconds, until_crash=True)
    tasks = all_tasks(loop)
    for finding in found:
        earlier = [task for task in tasks if task.key == finding.key]
        if len(earlier) < _MOST_TASKS and all(task.status == "done" for task in earlier):
            subject = title(
                finding.trace, f"A{'n' * (finding.severity == 'error')} {finding.severity}"
            )
            what = f"{subject}, seen {counted(finding.times, 'time')} while soak.command ran."
            roots = [loop.project, loop.workspaces / BASELINE_SLOT / "tree"]
            task = add_task(
                loop, task_text(what, finding.trace, "", roots), "failure", key=finding.key
            )
            context.log.say(f"The soak's top finding is task {task.id}: {finding.words}")
            return None
    return f"a soak of {duration(seconds)}, with no new finding"
