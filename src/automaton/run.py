"""A run, top to bottom: iterations back to back under one budget."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count, product
from string import ascii_lowercase

from automaton.errors import AutomatonError, Interrupted
from automaton.forges.delivery import deliver
from automaton.iteration.admission import admit, open_context
from automaton.loops import stopping
from automaton.loops.loop_json import load_definition
from automaton.loops.stopping import Stop
from automaton.preflight import preflight
from automaton.reports.plan import Plan, plan_of
from automaton.store.calls import calls_since
from automaton.store.log import of_run
from automaton.store.loop import Loop
from automaton.store.records import Ended, Iteration, sum_costs
from automaton.store.repository import open_repository
from automaton.store.runs import Budget, Run, last_run, runs, save_run
from automaton.store.state import JOURNAL, TIMING, change_status, load_state
from automaton.store.views import restore
from automaton.system.git.private import PrivateRepo
from automaton.system.scope import Scope, request_stop
from automaton.system.text import duration
from automaton.tick import step
from automaton.workspaces.context import Say


def resumable(loop: Loop) -> Run:
    """The last run, if it has budget left. To resume it is to lift the pause that stopped it."""
    run = last_run(loop)
    if not run or (stop := stopping.spent(_recounted(loop, run))):
        why = f"Run {run.id} is over. {stop.detail}" if run and stop else "There was no run yet."
        raise AutomatonError(why, f"Start one with {loop.command('run', '--for', '2h')}.")
    change_status(loop, "paused", "running")
    return run


def _recounted(loop: Loop, run: Run) -> Run:
    """A kill may have come between the log's last line and the run's own count."""
    if not run.ended and (records := of_run(loop, run)):
        run.iterations, run.landed, run.cost = 0, 0, None
        for record in records:
            _count(run, record)
        _count_healer(loop, run, records, run.started.timestamp())
    return run


def prepare(loop: Loop, scope: Scope, say: Say) -> tuple[str, Plan]:
    """The pre-flight. Returns the baseline and the plan, or raises what is in the way."""
    definition = load_definition(loop)
    try:
        _admit(loop)
        context = open_context(loop, definition, scope, say)
        commit, rehearsal = preflight(context)
    except Ended as ended:
        cause = f"The run cannot start ({ended.verdict.reason})."
        raise AutomatonError(cause, ended.verdict.detail or "") from None
    return commit, plan_of(context, commit, rehearsal)


def _admit(loop: Loop) -> None:
    """A usage limit is waited out by the run itself, so it is no reason not to start."""
    try:
        admit(loop, load_definition(loop), "manual", time.time())
    except Ended as ended:
        if ended.verdict.reason not in stopping.PASSING:
            raise


def begin(loop: Loop, commit: str, budget: Budget) -> Run:
    repo, now = open_repository(loop), datetime.now(UTC)
    run = Run(
        id=new_run_id(loop, repo),
        started=now,
        first_commit=commit,
        last_commit=commit,
        budget=budget,
    )
    tag(loop, repo, run, "start", commit)
    save_run(loop, run)
    return run


def carry_out(
    loop: Loop, scope: Scope, run: Run, say: Say, tell: Callable[[Run, Iteration], None]
) -> Run:
    """Iterate until there is a reason to stop. `tell` gets each iteration as it ends."""
    import psutil

    run.ended = run.reason = run.detail = None
    run.process = (os.getpid(), psutil.Process().create_time())
    save_run(loop, run)
    started = time.monotonic() - run.seconds
    stop = Stop("failures", "An error ended it.")
    try:
        with _cut_off(loop, run) as overdue:
            stop = _iterate(loop, scope, run, started, say, tell)
    except Interrupted:
        stop = Stop("interrupted", f"It was stopped. Go on with {loop.command('run', '--resume')}.")
        if overdue.is_set():
            stop = Stop("time", "Its time was up, and its last iteration was cut short.")
    finally:
        run.seconds = round(time.monotonic() - started, 2)
        _end(loop, run, stop)
    restore(loop)
    deliver(loop, load_definition(loop), scope, say)
    return run


def _iterate(
    loop: Loop,
    scope: Scope,
    run: Run,
    started: float,
    say: Say,
    tell: Callable[[Run, Iteration], None],
) -> Stop:
    idle, before = 0, run.iterations
    while True:
        known, began = loop.store.read(JOURNAL).last_iteration, time.time()
        record = step(loop, scope, "manual", say, run.id)
        run.seconds = time.monotonic() - started
        _count(run, record, is_new=(record.iteration or 0) > known)
        _count_healer(loop, run, [record], began)
        save_run(loop, run)
        tell(run, record)
        scope.check()
        state, wait = load_state(loop), loop.store.read(TIMING).wait_until - time.time()
        # A loop that sets its own limit is halted by it, which stops the run too.
        has_limit = load_definition(loop).limits.consecutive_failures
        failures = 0 if has_limit else min(state.failures, run.iterations - before)
        if stop := stopping.after(run, record, state, wait, failures):
            return stop
        idle = idle + 1 if stopping.is_idle(record) else 0
        _rest(loop, scope, stopping.rest(run, record, wait, idle), say)
        run.seconds = time.monotonic() - started
        if stop := stopping.spent(run):
            return stop


def _rest(loop: Loop, scope: Scope, seconds: float, say: Say) -> None:
    if seconds >= 1:
        say(f"Waiting for {duration(seconds)}")
    until = time.time() + seconds
    while (left := until - time.time()) > 0 and load_state(loop).status == "running":
        scope.sleep(min(left, 5))


def _count(run: Run, record: Iteration, is_new: bool = True) -> None:
    """An iteration that was held as inconclusive comes back under its number, with its old cost."""
    if is_new:
        run.cost = sum_costs([run.cost, record.cost])
    if is_new and record.outcome != "interrupted":
        run.iterations += 1
    if record.outcome == "landed" and record.commit:
        run.landed += 1
        run.last_commit = record.commit
    if record.outcome == "rolled-back" and record.run == run.id and not is_new:
        run.landed = max(0, run.landed - 1)


def _count_healer(loop: Loop, run: Run, records: list[Iteration], since: float) -> None:
    """The healer looks when an iteration has ended, so its cost is not in the record."""
    numbers = {record.iteration for record in records}
    looks = (call for call in calls_since(loop, since) if call.role == "healer")
    run.cost = sum_costs([run.cost, *(call.cost for call in looks if call.iteration in numbers)])


@contextmanager
def _cut_off(loop: Loop, run: Run) -> Iterator[threading.Event]:
    """Interrupt an iteration that goes on for too long after the run's time is up."""
    overdue = threading.Event()
    if run.budget.seconds is None:
        yield overdue
        return

    def cut() -> None:
        overdue.set()
        request_stop(loop.private)

    timer = threading.Timer(stopping.time_left(run) + stopping.grace(run.budget.seconds), cut)
    timer.start()
    try:
        yield overdue
    finally:
        timer.cancel()


def _end(loop: Loop, run: Run, stop: Stop) -> None:
    repo = open_repository(loop)
    run.last_commit = repo.tip(loop.branch) or run.last_commit
    run.ended, run.reason, run.detail, run.process = datetime.now(UTC), *stop, None
    tag(loop, repo, run, "end", run.last_commit)
    save_run(loop, run)


def _letters() -> Iterator[str]:
    """setuptools-scm and its kin would take the nearest tag with a digit in it for a version."""
    return ("".join(word) for size in count(1) for word in product(ascii_lowercase, repeat=size))


def _prefix(loop: Loop) -> str:
    return f"{loop.branch}/run-"


def new_run_id(loop: Loop, repo: PrivateRepo) -> str:
    """One after the latest, which may be known only by the tags of a loop that was deleted."""
    tags = repo.project.ask("tag", "--list", "--no-column", f"{_prefix(loop)}*").split()
    used = {tag.removeprefix(_prefix(loop)).partition("/")[0] for tag in tags}
    used |= {run.id for run in runs(loop)}
    return next(letters for letters in _letters() if letters not in used)


def tag(loop: Loop, repo: PrivateRepo, run: Run, moment: str, commit: str) -> None:
    """No tag ever moves, so a run that was resumed ends at `end-b`, then at `end-c`."""
    stem = f"{_prefix(loop)}{run.id}/{moment}"
    names = (stem if letters == "a" else f"{stem}-{letters}" for letters in _letters())
    name = next(name for name in names if not repo.project.resolve(f"refs/tags/{name}"))
    repo.publish({f"refs/tags/{name}": commit}, repo.tip(loop.branch))
    run.tags.append(name)
