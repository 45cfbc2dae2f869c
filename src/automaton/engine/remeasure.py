"""Measuring an inconclusive iteration once more, with no agent call.

The iteration keeps its number and gets a later outcome. Until that is logged it stays held, so a
tick that is killed here loses nothing, and the next one starts again.
"""

from msgspec.structs import replace

from automaton.engine.base_branch import follow_base, refuse_checked_out
from automaton.engine.hooks import run_message_hooks
from automaton.engine.landing import heed_signer, land_if_earned
from automaton.engine.message import with_evidence
from automaton.judge.baseline import Baseline, establish
from automaton.judge.judging import qualify, weigh
from automaton.loops.audit import file_commit
from automaton.loops.context import Context
from automaton.loops.log import history
from automaton.loops.records import Iteration, Rejection, Verdict
from automaton.loops.tasks import Task, all_tasks
from automaton.system.secrets import redact
from automaton.system.text import listing, plain

AGAIN = "Measured again."
_RECENT = 5


def remeasure(context: Context) -> Iteration | None:
    """The later outcome of an iteration that waits for one, for the caller to log."""
    if not (waiting := _waiting(context)):
        return None
    held, task = waiting
    refuse_checked_out(context)
    baseline = establish(context, follow_base(context), may_be_broken=task is not None)
    context.say(f"Measuring iteration {held.iteration} again")
    context = context.logging_to(context.loop.logs(held.iteration or 0))
    if (samples := context.logs / "samples.json").exists():
        samples.replace(context.logs / "samples-first.json")
    try:
        return _judge(context, held, baseline, task)
    except Rejection as rejection:
        return _with_verdict(held, rejection.verdict)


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


def _judge(context: Context, held: Iteration, baseline: Baseline, task: Task | None) -> Iteration:
    candidate = qualify(context, baseline, task, _on_baseline(context, held, baseline.commit))
    verdict = weigh(context, baseline, task, candidate, again=True)
    if verdict.outcome == "rejected":
        return _with_verdict(held, verdict)
    record = _with_verdict(replace(held, baseline=baseline.commit), verdict)
    record = _with_new_evidence(context, record, candidate.commit)
    return land_if_earned(context, record, baseline, candidate.gates)


def _on_baseline(context: Context, held: Iteration, baseline: str) -> str:
    assert held.commit
    if held.baseline == baseline:
        return held.commit
    tree, conflicts = context.repo.merge(baseline, held.commit)
    if conflicts:
        raise Rejection("conflict", f"It conflicts with later work in {listing(conflicts)}.")
    return context.repo.commit(tree, [baseline], "To be measured again", sign=False).id


def _with_verdict(held: Iteration, verdict: Verdict) -> Iteration:
    verdict = replace(verdict, detail=f"{AGAIN} {redact(plain(verdict.detail or ''))}".strip())
    candidates = [
        replace(known, verdict=verdict) if known.commit == held.commit else known
        for known in held.candidates
    ]
    return replace(
        held,
        outcome=verdict.outcome,
        reason=verdict.reason,
        detail=verdict.detail,
        metric=verdict.metric or held.metric,
        tests=verdict.tests or held.tests,
        candidates=candidates,
    )


def _with_new_evidence(context: Context, record: Iteration, judged: str) -> Iteration:
    """The judged tree under the held commit's words, with the numbers of this measurement."""
    assert record.commit and record.baseline
    repo, loop = context.repo, context.loop
    old = repo.message(record.commit)
    paragraphs = old.split("\n\n")
    words = "\n\n".join(part for part in paragraphs if "\nAutomaton-Iteration: " not in part)
    message = with_evidence(words, loop.name, record)
    message = run_message_hooks(context, record.baseline, judged, message)
    commit = repo.commit(repo.tree(judged), [record.baseline], message)
    file_commit(repo, loop, record.iteration or 0, "again", commit.id)
    return heed_signer(context, replace(record, commit=commit.id), commit)
