"""The planner, which turns an open-ended goal into small tasks whenever the queue is empty."""

from automaton.agents.answers import take_remarks
from automaton.agents.calling import call_agent, require_agent
from automaton.agents.prompt import render_role
from automaton.agents.protocol import Call
from automaton.engine import journal
from automaton.engine.brief import Brief
from automaton.engine.facts import prompt_facts
from automaton.judge.baseline import establish
from automaton.judge.seals import Seals
from automaton.judge.sight import prove_sight
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.notes import mark_tried, next_idea, notebook
from automaton.loops.records import Ended, Failure, Skip, Verdict
from automaton.loops.tasks import Task, add_task, all_tasks, next_task
from automaton.loops.workspaces import agent_slot, prepare
from automaton.system.text import fingerprint, one_line

MOST_PLANNED = 5
MOST_HELD = 5
"""Planning more while this many wait for review would only pay for more that waits."""
_SHOWN_TASKS = 40
_TURNS = 25


class _DrySpell(store.Stored):
    circumstances: str


class _NothingPlanned(Ended):
    """The planner was paid for, so this is an iteration and not a skipped tick."""

    outcome = "no-change"

    def __init__(self, detail: str) -> None:
        super().__init__("", detail)
        self.verdict = Verdict(self.outcome, detail=detail)


def refill(context: Context, commit: str) -> Task | None:
    """The first of some new tasks, or None to work on the metric instead."""
    loop, definition = context.loop, context.definition
    if not definition.goal.strip():
        remedy = loop.command("configure-loop", "--set", "goal=TEXT")
        raise Failure(
            "setup", f"backlog is on, but there is no goal to plan for.\nSet it: {remedy}."
        )
    path = loop.private / "backlog.json"
    circumstances = f"{commit} {context.digest} {notebook(loop).last_id}"
    held = sum(task.source == "planner" and task.status == "held" for task in all_tasks(loop))
    idle: Ended
    if held >= MOST_HELD:
        why = f"{held} planned tasks wait for your review. See them with {loop.command('tasks')}."
        idle = Skip("nothing-to-do", why)
    elif store.read_cache(path, _DrySpell) == _DrySpell(circumstances):
        why = "The planner has no more tasks until the code, the goal or your notes change."
        idle = Skip("nothing-to-do", why)
    else:
        words = _plan(context, commit)
        if task := next_task(loop):
            return task
        if not next_idea(loop):
            store.write(path, _DrySpell(circumstances))
        idle = _NothingPlanned(f"The planner found no new task. {one_line(words, 300)}".strip())
    if definition.metric.command:
        return None
    raise idle


def _plan(context: Context, commit: str) -> str:
    """Queue the planner's tasks, and return what else it said. What it edits is thrown away."""
    loop = context.loop
    require_agent(context)
    baseline, seals = establish(context, commit), Seals.of(context.definition, context.repo, commit)
    prove_sight(context, baseline, seals)
    iteration = journal.begin_work(context, commit, None).iteration or 0
    context, idea = context.logging_to(loop.logs(iteration)), next_idea(loop)
    brief = Brief(iteration, baseline, seals, None)
    facts = prompt_facts(context, brief, idea=idea.text if idea else "")
    earlier = [
        f"{task.status}: {one_line(task.text, 160)}" for task in all_tasks(loop)[-_SHOWN_TASKS:]
    ]
    prompt = render_role(context, "backlog.md.j2", **facts, earlier=earlier, most=MOST_PLANNED)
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
