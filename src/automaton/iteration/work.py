"""Whether there is anything to do, and what: the metric, a task, or new tasks from the planner."""

from msgspec import Struct

from automaton.agents.calls.calling import call_agent, require_agent
from automaton.agents.prompts.answers import take_remarks
from automaton.agents.prompts.rendering import render_role
from automaton.agents.protocol import Call
from automaton.checks.baseline.establishing import establish
from automaton.checks.baseline.isolation_check import check_isolation
from automaton.checks.check import Baseline, Brief
from automaton.checks.proof import check_before
from automaton.checks.sealing.rules import Seals
from automaton.iteration.facts import prompt_facts
from automaton.loops.due import BAD_TRIES
from automaton.loops.own import is_own
from automaton.queue import journal
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.notes import mark_tried, next_idea, notebook
from automaton.store.records import Ended, Failure, Skip, Verdict
from automaton.store.state import STATE, change_status, load_state
from automaton.store.tasks import Task, add_task, all_tasks, drop_task, has_foreign_check, next_task
from automaton.system.text import fingerprint, one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import agent_slot, prepare

_OTHER_WORK = "It works again when that changes. `automaton --list-templates` shows other loops."


def choose_task(context: Context, baseline: str, run: str | None) -> Task | None:
    """The task to work on, or None to work on the metric. Raises `Skip` if there is neither."""
    loop, definition = context.loop, context.definition
    idle = ["The loop has no metric, and no task that its agent can take."]
    if (next_task(loop) or definition.backlog) and not definition.agent.is_free:
        while task := next_task(loop):
            if task.source == "planner":
                # It was planned on a baseline that passed, so it is no repair of one that fails.
                establish(context, baseline)
            if not (why := _pointless(context, task, baseline)):
                return task
            drop_task(loop, task.id, why)
            idle.append(f"Task {task.id} was dropped. {why}")
            context.log.warn(idle[-1])
        if definition.backlog:
            return refill(context, baseline, run)
    if not definition.metric.command:
        raise Skip("nothing-to-do", "\n".join(idle))
    return _own_task(context, baseline)


def _own_task(context: Context, commit: str) -> Task | None:
    """With a coding agent, a self-improvement loop goes on where its metric has no more to give.

    Those tasks rewrite working code, so they need the checks for the same behaviour.
    """
    loop, definition = context.loop, context.definition
    if definition.agent.is_free or not (definition.same_behaviour.enabled and is_own(loop)):
        return None
    from automaton.iteration.own.source import task_from_measures

    require_agent(loop, definition)
    baseline = establish(context, commit)
    if baseline.value and load_state(loop).stall < BAD_TRIES:
        return None
    return task_from_measures(context, baseline)


def _pointless(context: Context, task: Task, baseline: str) -> str | None:
    """Why no work on the task could land, if that can be known before paying for any."""
    if has_foreign_check(context.loop, task):
        return "Its check was not given to this loop with --add-task. Add the task again."
    if task.check and check_before(context, task.check, baseline) is None:
        return "Its check passes before any change: it is done already, or needs a stricter check."
    return None


def require_room(context: Context, baseline: Baseline) -> None:
    """Raise `Skip` if no work on the metric could beat this baseline."""
    metric = context.definition.metric
    if context.definition.metric.has_reached(baseline.value):
        change_status(context.loop, "running", "done")
        raise Skip("done", "The metric has reached its target.")
    if metric.is_at_floor(baseline.value):
        raise Skip("nothing-to-do", f"The count is already zero. {_OTHER_WORK}")
    if load_state(context.loop).exhausted == f"{baseline.commit} {context.digest}":
        paid = context.loop.command("configure-loop", "--set", "agent.name=NAME")
        raise Skip(
            "nothing-to-do",
            "The free agent has nothing left to try until the code changes. "
            f"A coding agent may get further: {paid}.",
        )


def mark_exhausted(loop: Loop, baseline: Baseline, digest: str) -> None:
    with loop.store.editing(STATE) as state:
        state.exhausted = f"{baseline.commit} {digest}"


def begin_work(context: Context, baseline: str, task: Task | None, run: str | None) -> int:
    """The iteration's number."""
    draft = journal.begin(
        context.loop,
        baseline=baseline,
        purpose=task.source if task else "metric",
        task=task.id if task else None,
        run=run,
        definition=context.digest[:12],
        warnings=context.log.warnings,
    )
    return draft.iteration or 0


MOST_PLANNED = 5
MOST_HELD = 5
"""Planning more while this many wait for review would only pay for more that waits."""
_SHOWN_TASKS = 40
_TURNS = 25


class _DrySpell(Struct):
    circumstances: str = ""


_DRY_SPELL = Document("local/dry-spell", _DrySpell)


class _NothingPlanned(Ended):
    """The planner was paid for, so this is an iteration and not a skipped tick."""

    outcome = "no-change"

    def __init__(self, detail: str) -> None:
        super().__init__("", detail)
        self.verdict = Verdict(self.outcome, detail=detail)


def refill(context: Context, commit: str, run: str | None) -> Task | None:
    """The first of some new tasks, or None to work on the metric instead."""
    loop, definition = context.loop, context.definition
    if not definition.goal.strip():
        remedy = loop.command("configure-loop", "--set", "goal=TEXT")
        raise Failure(
            "setup", f"backlog is on, but there is no goal to plan for.\nSet it: {remedy}."
        )
    circumstances = f"{commit} {context.digest} {notebook(loop).last_id}"
    held = sum(task.source == "planner" and task.status == "held" for task in all_tasks(loop))
    idle: Ended
    if held >= MOST_HELD:
        why = f"{held} planned tasks wait for your review. See them with {loop.command('tasks')}."
        idle = Skip("nothing-to-do", why)
    elif loop.store.read(_DRY_SPELL) == _DrySpell(circumstances):
        why = "The planner has no more tasks until the code, the goal or your notes change."
        idle = Skip("nothing-to-do", why)
    else:
        words = _plan(context, commit, run)
        if task := next_task(loop):
            return task
        if not next_idea(loop):
            loop.store.write(_DRY_SPELL, _DrySpell(circumstances))
        idle = _NothingPlanned(f"The planner found no new task. {one_line(words, 300)}".strip())
    if definition.metric.command:
        return None
    raise idle


def _plan(context: Context, commit: str, run: str | None) -> str:
    """Queue the planner's tasks, and return what else it said. What it edits is thrown away."""
    loop = context.loop
    require_agent(context.loop, context.definition)
    baseline, seals = establish(context, commit), Seals.of(context.definition, context.repo, commit)
    check_isolation(context, baseline, seals)
    iteration = begin_work(context, commit, None, run)
    context, idea = context.logging_to(loop.logs(iteration)), next_idea(loop)
    brief = Brief(iteration, baseline, seals, None)
    facts = prompt_facts(context, brief, idea=idea.text if idea else "")
    earlier = [
        f"{task.status}: {one_line(task.text, 160)}" for task in all_tasks(loop)[-_SHOWN_TASKS:]
    ]
    prompt = render_role(
        context.definition, "backlog.md.j2", **facts, earlier=earlier, most=MOST_PLANNED
    )
    shell = prepare(context, agent_slot(1), commit)
    reply = call_agent(Call(context, shell, prompt, iteration, role="planner", max_turns=_TURNS))
    if reply.ended:
        raise reply.ended
    if idea:
        mark_tried(loop, idea, iteration)
    proposed, rest = take_remarks(reply.text, "Task", prompt)
    known = {task.key for task in all_tasks(loop)}
    fresh = {key: text for text in proposed if (key := _key(text)) not in known}
    for key, text in list(fresh.items())[:MOST_PLANNED]:
        add_task(loop, one_line(text, 1000), "planner", key=key)
    return rest


def _key(text: str) -> str:
    letters = "".join(filter(str.isalnum, text.casefold()))
    return f"planner-{fingerprint(letters)}"
