"""Measuring an inconclusive iteration once more, with no agent call.

The iteration keeps its number and gets a later outcome. Until that is logged it stays held, so a
tick that is killed here loses nothing, and the next one starts again.
"""

from msgspec.structs import replace

from automaton.checks.baseline.establishing import establish
from automaton.checks.check import Brief, Evidence
from automaton.checks.judge import FROM_THE_GATES, judge
from automaton.checks.sealing.rules import Seals
from automaton.queue.candidate_refs import candidate_ref, show
from automaton.queue.gating import keep_up
from automaton.queue.landing import conclude, with_verdict
from automaton.store.log import history
from automaton.store.records import Iteration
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
    found = Evidence(held.commit, words, again=True)
    tree, conflicts = repo.pick(baseline.commit, held.commit, f"{held.commit}^")
    if conflicts:
        ruling = found.rejects("conflict", f"It conflicts with later work in {listing(conflicts)}.")
    else:
        found = replace(found, commit=repo.commit(tree, [baseline.commit], words, sign=False).id)
        seals = Seals.of(context.definition, repo, baseline.commit)
        ruling = judge(context, Brief(held.iteration, baseline, seals, task), found, FROM_THE_GATES)
    if (verdict := ruling.objection) and verdict.outcome == "rejected":
        return with_verdict(held, replace(verdict, detail=f"{AGAIN} {verdict.detail}"))
    record = conclude(context, replace(held, detail=AGAIN), baseline, ruling.evidence, verdict)
    show(loop, repo, {candidate_ref(loop, held.iteration, "again"): str(record.commit)})
    return record


def _waiting(context: Context) -> tuple[Iteration, Task | None] | None:
    """Under another definition its seals may be different, so there it waits for the user."""
    definition = context.definition
    metrics = [metric for metric in (definition.metric, *definition.guards) if metric.command]
    if all(metric.is_exact for metric in metrics) and not definition.holdout.command:
        return None
    for record in history(context.loop, last=_RECENT):
        if (record.outcome, record.reason) != ("held", "inconclusive"):
            continue
        if (record.detail or "").startswith(AGAIN) or record.definition != context.digest[:12]:
            continue
        if record.task is None:
            return record, None
        for task in all_tasks(context.loop):
            if task.id == record.task and task.status == "held":
                return record, task
    return None
