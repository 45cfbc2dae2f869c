"""One job, on a Dask worker. It runs the same steps as a tick does, at a seat of the mirror."""

import dataclasses
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from automaton import __version__
from automaton.checks.baseline.establishing import establish
from automaton.checks.check import Brief
from automaton.checks.judge import MEASURING, QUALIFYING, reason_for
from automaton.checks.sealing.rules import Seals
from automaton.errors import AutomatonError, CommandFailed, Interrupted, OutOfTime
from automaton.iteration.admission import open_context
from automaton.iteration.candidate import mend, vet
from automaton.measure.comparing import compare_commits
from automaton.search.arena import enter, parked
from automaton.search.cluster.jobs import Answer, Done, Job, Lacking, Lost
from automaton.search.cluster.mirror import Mirror
from automaton.store.loop import Loop
from automaton.store.money import spent_today
from automaton.store.notes import lessons
from automaton.store.records import Ended, Iteration, Verdict
from automaton.store.state import JOURNAL, TIMING, Journal
from automaton.system.scope import Scope, request_stop
from automaton.workspaces.context import Context


def work(version: str, message: bytes) -> bytes:
    """The function that Dask runs. Both ways it carries plain bytes."""
    import distributed

    worker = str(distributed.get_worker().address)
    if version != __version__:
        detail = (
            f"It has Automaton {__version__}, not {version}.\nInstall the same on every machine."
        )
        answer: Answer = Done(worker=worker, verdict=Verdict("failed", "setup", detail))
    else:
        answer = _answer(msgspec.msgpack.decode(message, type=Job), worker)
    return msgspec.msgpack.encode(answer)


def _answer(job: Job, worker: str) -> Answer:
    with Mirror(job.setting).seat(job, worker) as loop:
        if isinstance(loop, Lacking):
            return loop
        if job.ticket and not _claim(job.ticket):
            return Lost()
        return replace(_do(job, loop), worker=worker)


def _claim(ticket: str) -> bool:
    """Dask runs a dead worker's task again, which would be a call that nobody has booked."""
    import distributed

    used = cast(Any, distributed.Event)(ticket)
    if used.is_set():
        return False
    used.set()
    return True


def _do(job: Job, loop: Loop) -> Done:
    draft = Iteration(iteration=job.setting.iteration, outcome="interrupted")
    loop.store.write(JOURNAL, Journal(job.setting.iteration, draft))
    known, calls = lessons(loop), spent_today(loop, time.time()).calls
    try:
        with Scope(loop.private).active() as scope, _while_wanted(loop), scope.limited(job.seconds):
            done = _step(job, *_open(job, loop, scope))
    except Ended as ended:
        done = Done(verdict=ended.verdict)
    except CommandFailed as failure:
        done = Done(verdict=Verdict("rejected", reason_for(failure), str(failure)))
    except AutomatonError as error:
        done = Done(verdict=Verdict("failed", "setup", str(error)))
    except (Interrupted, OutOfTime):
        done = Done(verdict=Verdict("failed", "timeout", "The worker's job was ended."))
    timing, logs = loop.store.read(TIMING), loop.logs(job.setting.iteration)
    written = (path for path in logs.rglob("*") if path.is_file())
    return replace(
        done,
        cost=(loop.store.read(JOURNAL).in_flight or draft).cost,
        called=spent_today(loop, time.time()).calls != calls,
        wait=(timing.wait_until, timing.wait_reason),
        lessons=[lesson for lesson in lessons(loop) if lesson not in known],
        logs={path.relative_to(logs).as_posix(): path.read_bytes() for path in written},
    )


@contextmanager
def _while_wanted(loop: Loop) -> Iterator[None]:
    """Dask cannot end a running task. It marks one that was cancelled, or whose client is gone."""
    import distributed

    worker, over = distributed.get_worker(), threading.Event()
    task = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        while not over.wait(0.2):
            if task.state == "cancelled":
                request_stop(loop.private)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _open(job: Job, loop: Loop, scope: Scope) -> tuple[Context, Brief]:
    """The baseline is checked and measured here too: no number is compared across machines."""
    setting, definition = job.setting, job.setting.definition
    usd = None if job.usd is None else spent_today(loop, time.time()).usd + job.usd
    definition = replace(
        definition,
        copy=[*definition.copy, *definition.data],
        data=[],
        limits=replace(definition.limits, usd_per_day=usd),
    )
    context = open_context(loop, definition, scope, lambda _: None)
    context = dataclasses.replace(context, digest=setting.digest)
    context.repo.heads(loop.branch)
    context.repo.take({f"refs/job/{number}": name for number, name in enumerate(job.objects)})
    logs = loop.logs(setting.iteration)
    task = setting.task
    baseline = establish(context.logging_to(logs / "baseline"), setting.baseline, task is not None)
    checks = [task.check] if task and task.check else []
    seals = Seals.of(definition, context.repo, setting.baseline, *checks)
    return context.logging_to(logs), Brief(setting.iteration, baseline, seals, task)


def _step(job: Job, context: Context, brief: Brief) -> Done:
    if (candidate := job.candidate) is None:
        candidate = enter(context, brief, job.entry)
    elif job.step == "mend":
        candidate = mend(context, brief, candidate)
    elif job.step == "race":
        commits = (brief.baseline.commit, str(candidate.commit))
        return Done(comparison=compare_commits(context, *commits, job.pairs))
    else:
        both = [*QUALIFYING, *MEASURING]
        checks = {"admit": QUALIFYING, "measure": MEASURING}.get(job.step, both)
        candidate = vet(context, brief, candidate, checks, repair=False)
    is_new = candidate.commit and candidate.commit not in job.objects
    pack = context.repo.pack([str(candidate.commit)], [brief.baseline.commit]) if is_new else b""
    return Done(candidate=parked(candidate), pack=pack)
