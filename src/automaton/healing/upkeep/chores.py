"""A self-improvement loop's tick does the first of these that has anything to do."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from automaton.errors import AutomatonError, OutOfTime
from automaton.healing.reporting import queue_crash
from automaton.healing.upkeep.advising import Other, effect_of, find_waste
from automaton.healing.upkeep.failings import find_failings
from automaton.healing.upkeep.housekeeping import free_caches, revive_schedule
from automaton.iteration.own import exam
from automaton.iteration.own.offering import KIND, offer_template
from automaton.iteration.own.proposals import outdated, propose, withdraw
from automaton.iteration.own.recording import EXAM, write_down
from automaton.loops.own import is_own
from automaton.reports.scores import describe_scores
from automaton.store.loop import Loop
from automaton.store.records import Iteration, Verdict
from automaton.store.register import registered
from automaton.store.tasks import add_task, all_tasks, next_task
from automaton.store.upkeep import LAST_EXAM, UPKEEP, Exam, save_remedy
from automaton.system.secrets import redact
from automaton.system.text import counted
from automaton.workspaces.context import Context

_MOST_FAILINGS = 20
"""Open at once. With a free agent nothing works them off."""


def do_a_chore(context: Context, run: str | None) -> Iteration | None:
    """None leaves the tick to an ordinary iteration, on a task or on Automaton's source."""
    loop = context.loop
    try:
        if done := look_after_others(loop, context.definition.schedule.interval_seconds, run):
            return done
    except (AutomatonError, OSError, OutOfTime):
        raise
    # A bug here would else end every tick before an agent could be given the task to mend it.
    except Exception as error:
        task = queue_crash(redact("".join(traceback.format_exception(error))))
        context.log.warn(f"The look at other loops crashed. That is task {task and task.id}.")
    with suppress(AutomatonError):
        if offer := offer_template(loop, run):
            return offer
    task = None if context.definition.agent.is_free else next_task(loop)
    if exam.is_due(context) and not (task and task.source in ("failure", "user")):
        return _examine(context, run)
    return None


def look_after_others(loop: Loop, interval: float, run: str | None = None) -> Iteration | None:
    now, known = time.time(), loop.store.read(UPKEEP)
    others = [
        Other(each, [remedy for remedy in known.remedies if remedy.loop == each], now)
        for each in registered()
        if not is_own(each)
    ]
    with loop.store.editing(UPKEEP) as upkeep:
        upkeep.last_look, upkeep.loops = now, len(others)
    for remedy in known.remedies:
        with suppress(AutomatonError, OSError):
            if remedy.stage == "held" and (why := outdated(remedy)):
                withdraw(loop, remedy, why)
    look = _Look(loop, run, was_awake=not known.last_look or now - known.last_look < 1.5 * interval)
    steps = (look.effect, look.schedule, look.waste, look.caches, look.failing)
    return next(_results(steps, others), None)


def _results(
    steps: tuple[Callable[[Other], Iteration | None], ...], others: list[Other]
) -> Iterator[Iteration]:
    """A damaged loop shows in the status, and must not keep the others from being looked at."""
    for step in steps:
        for other in others:
            with suppress(AutomatonError, OSError):
                if done := step(other):
                    yield done


@dataclass(frozen=True)
class _Look:
    loop: Loop
    run: str | None
    was_awake: bool

    def effect(self, other: Other) -> Iteration | None:
        for remedy in other.remedies:
            if remedy.stage == "made" and remedy.kind != KIND and (got := effect_of(other, remedy)):
                helped, figures = got
                remedy.stage, number = "helped" if helped else "useless", remedy.iteration
                verdict = "helped" if helped else "did not help"
                undo = "" if helped else f"\nUndo it with {self.loop.command('drop', number)}."
                with self.loop.store.transaction():
                    save_remedy(self.loop, remedy)
                    return self._tell(
                        f"{other.title}: iteration {number} {verdict}. {figures}.{undo}"
                    )
        return None

    def schedule(self, other: Other) -> Iteration | None:
        if not other.loop.definition_file.exists():
            return None
        if not (found := revive_schedule(other, self.was_awake)):
            return None
        with self.loop.store.transaction():
            record = self._tell(found[1])
            found[0].iteration = record.iteration or 0
            save_remedy(self.loop, found[0])
        return record

    def waste(self, other: Other) -> Iteration | None:
        found = other.loop.definition_file.exists() and find_waste(other)
        return propose(self.loop, *found, self.run) if found else None

    def caches(self, other: Other) -> Iteration | None:
        return self._tell(words) if (words := free_caches(other)) else None

    def failing(self, other: Other) -> Iteration | None:
        for failing in find_failings(other):
            tasks = all_tasks(self.loop)
            has_room = sum(task.status == "open" for task in tasks) < _MOST_FAILINGS
            # The log goes on showing a failing after its fix, so a task that is done counts too.
            if has_room and all(task.key != failing.key for task in tasks):
                with self.loop.store.transaction():
                    task = add_task(self.loop, failing.task, "failure", key=failing.key)
                    return self._tell(f"{other.title}: {failing.headline} That is task {task.id}.")
        return None

    def _tell(self, words: str) -> Iteration:
        return write_down(self.loop, Verdict("no-change", detail=words), run=self.run)


def _examine(context: Context, run: str | None) -> Iteration:
    loop, started = context.loop, datetime.now(UTC)
    context.log.say("Sitting the exam")
    try:
        result = exam.sit(context)
    except (AutomatonError, OSError) as error:
        result = Exam(problem=str(AutomatonError.of(error)))
    except OutOfTime:
        result = Exam(problem="It used up limits.iteration_seconds.")
    with loop.store.transaction():
        if result.problem:
            verdict = Verdict("failed", "setup", f"The exam could not be sat. {result.problem}")
        else:
            scored = [each for each in result.scores if each.value is not None]
            lines = [_headline(context, result), *describe_scores(scored)]
            verdict = Verdict("no-change", detail="\n".join([*lines, *_file_tasks(loop, result)]))
        record = write_down(loop, verdict, EXAM, run, started)
        exam.remember(context, result)
    return record


def _headline(context: Context, result: Exam) -> str:
    values = [each.value for each in result.scores if each.value is not None]
    target = context.definition.evaluation.target or "the sample"
    if not values:
        return f"The exam on {target} has no score, as the free agent found nothing to change."
    return (
        f"The exam on {target}: {sum(values) // len(values)} of 100, "
        f"with {counted(result.landed, 'change')} landed."
    )


def _file_tasks(loop: Loop, result: Exam) -> Iterator[str]:
    for each in result.scores:
        if each.value is not None and each.value < exam.PASS_MARK:
            text = (
                f"Automaton scores {each.value} of 100 for {each.dimension} in its exam, in which "
                f"a free `lint` loop works on a small project. {each.evidence} "
                "Find the cause in Automaton, and mend it."
            )
            task = add_task(loop, text, "failure", key=f"exam-{each.dimension}")
            yield f"The score for {each.dimension} is low. That is task {task.id}."


def looked_at(context: Context) -> str:
    """For a tick that found nothing to do."""
    loop, every = context.loop, context.definition.evaluation.every
    parts = [f"{counted(loop.store.read(UPKEEP).loops, 'other loop')}, with no new waste"]
    waiting = sum(task.status == "open" for task in all_tasks(loop))
    parts.append(
        f"its own failings, with {counted(waiting, 'task')} waiting for a coding agent"
        if waiting and context.definition.agent.is_free
        else "its own failings, with none to mend"
    )
    if every and (last := loop.store.read(LAST_EXAM)).exam:
        parts.append(f"the exam, which is due again after iteration {last.after + every}")
    return "; ".join([*parts, "its own source"])
