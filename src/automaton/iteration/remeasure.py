"""Judging an inconclusive or unchallenged iteration once more. No agent works on it again.

The iteration keeps its number and gets a later outcome. Until that is logged it stays held, so a
tick that is killed here loses nothing, and the next one starts again.
"""

from msgspec.structs import replace

from automaton.agents.calls.calling import require_agent, require_no_wait
from automaton.checks.baseline.establishing import establish
from automaton.checks.behaviour.challenge.challenger import UNCHALLENGED
from automaton.checks.check import Brief, Evidence
from automaton.checks.judge import FROM_THE_GATES, judge
from automaton.checks.sealing.rules import Seals
from automaton.queue.candidate_refs import candidate_ref, show
from automaton.queue.gating import keep_up
from automaton.queue.landing import conclude, with_verdict
from automaton.store.log import history
from automaton.store.records import Cost, Ended, Iteration, sum_costs
from automaton.store.tasks import Task, all_tasks
from automaton.system.text import listing
from automaton.workspaces.context import Context

AGAIN = "Measured again."
_RECENT = 5


def remeasure(context: Context) -> Iteration | None:
    """The later outcome of an iteration that waits for one, for the caller to log."""
    if not (waiting := _waiting(context)):
        return None
    (held, task), loop, repo = waiting, context.loop, context.repo
    assert held.commit and held.iteration
    baseline = establish(context, keep_up(context)[0], may_be_broken=task is not None)
    context.log.say(f"Measuring iteration {held.iteration} again")
    context = context.logging_to(loop.logs(held.iteration))
    if (samples := context.log.folder / "samples.json").exists():
        samples.replace(context.log.folder / "samples-first.json")
    paragraphs = repo.message(held.commit).split("\n\n")
    words = "\n\n".join(part for part in paragraphs if "\nAutomaton-Iteration: " not in part)
    found = Evidence(held.commit, words, again=held.reason != UNCHALLENGED)
    tree, conflicts = repo.pick(baseline.commit, held.commit, f"{held.commit}^")
    if conflicts:
        ruling = found.rejects("conflict", f"It conflicts with later work in {listing(conflicts)}.")
    else:
        found = replace(found, commit=repo.commit(tree, [baseline.commit], words, sign=False).id)
        seals = Seals.of(context.definition, repo, baseline.commit)
        ruling = judge(context, Brief(held.iteration, baseline, seals, task), found, FROM_THE_GATES)
    paid = _charged(held, ruling.evidence.cost)
    if (verdict := ruling.objection) and verdict.outcome == "rejected":
        return with_verdict(paid, replace(verdict, detail=f"{AGAIN} {verdict.detail}"))
    record = conclude(context, replace(paid, detail=AGAIN), baseline, ruling.evidence, verdict)
    show(loop, repo, {candidate_ref(loop, held.iteration, "again"): str(record.commit)})
    return record


def _charged(record: Iteration, cost: Cost | None) -> Iteration:
    candidates = [
        replace(each, cost=sum_costs([each.cost, cost]))
        if (each.commit, each.verdict.outcome) == (record.commit, "held")
        else each
        for each in record.candidates
    ]
    return replace(record, cost=sum_costs([record.cost, cost]), candidates=candidates)


def _can_ask(context: Context) -> bool:
    try:
        require_agent(context.loop, context.definition)
        require_no_wait(context.loop)
    except Ended:
        return False
    return True


def _waiting(context: Context) -> tuple[Iteration, Task | None] | None:
    """Under another definition its seals may be different, so there it waits for the user."""
    definition = context.definition
    metrics = [metric for metric in (definition.metric, *definition.guards) if metric.command]
    is_noisy = definition.holdout.command or not all(metric.is_exact for metric in metrics)
    if not (is_noisy or definition.has_challenger):
        return None
    for record in history(context.loop, last=_RECENT):
        if record.outcome != "held" or record.reason not in ("inconclusive", UNCHALLENGED):
            continue
        if (record.detail or "").startswith(AGAIN) or record.definition != context.digest[:12]:
            continue
        # There is one more try, and a cap or a limit must not use it up.
        if definition.has_challenger and not _can_ask(context):
            return None
        if record.task is None:
            return record, None
        for task in all_tasks(context.loop):
            if task.id == record.task and task.status == "held":
                return record, task
    return None
