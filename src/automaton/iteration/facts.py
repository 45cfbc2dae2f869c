"""All that an agent is told: the variables of a prompt's template."""

from automaton.agents.prompts.rendering import clip
from automaton.checks.check import Brief
from automaton.checks.proof import check_before, has_tests
from automaton.iteration.own.source import reviewed_seals
from automaton.loops.neighbours import neighbours
from automaton.store.database import Cache
from automaton.store.log import history, standing_landings
from automaton.store.notes import lessons, standing_notes
from automaton.store.records import Candidate, Iteration, Verdict
from automaton.store.refusals import REFUSALS
from automaton.store.wording import describe_metric, describe_outcome, subject
from automaton.system.files import locked
from automaton.system.text import listing, one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare

_PROFILE_LIMIT = 8000


_PROFILE = Cache("profile", str)


def prompt_facts(
    context: Context,
    brief: Brief,
    steering: str = "",
    idea: str = "",
    redo: Iteration | None = None,
) -> dict[str, object]:
    loop, task, baseline = context.loop, brief.task, brief.baseline
    others = neighbours(loop, context.definition.base)
    return {
        "iteration": brief.iteration,
        "task": task,
        "check_output": task and task.check and check_before(context, task.check, baseline.commit),
        "has_tests": bool(task) and has_tests(context.repo, baseline.commit),
        "broken": baseline.broken,
        "value": baseline.value,
        "scripts": brief.seals.scripts,
        "reviewed": reviewed_seals(context, brief),
        "profile": "" if task else profile(context, baseline.commit),
        "steering": steering,
        "idea": idea,
        "failing": [name.partition(" ")[2] for name in baseline.gates.failing],
        "redo": redo and _with_patch(context, redo),
        "refused": [
            each.subject
            for other in (*others, loop)
            for each in other.store.read(REFUSALS).refused[-REMEMBERED:]
        ],
        "elsewhere": [
            _title(entry) for other in others for entry in standing_landings(other, REMEMBERED)
        ],
        "notes": standing_notes(loop),
        "lessons": lessons(loop),
        "tries": recollect(history(loop, last=2 * REMEMBERED), brief.task_id),
    }


def _title(entry: Iteration) -> str:
    return f"{one_line(subject(entry), 80)} [{one_line(listing(entry.files, 3), 120)}]"


def _with_patch(context: Context, lost: Iteration) -> str:
    assert lost.baseline and lost.commit
    repo = context.repo
    patch = b"" if repo.absent([lost.commit]) else repo.patch(lost.baseline, lost.commit)
    return f"{lost.summary}\n\n{clip(lost.detail or '', 1500)}\n\n{patch.decode(errors='replace')}"


def profile(context: Context, commit: str) -> str:
    """What `profile` prints on the baseline. It is advice, so its failure stops nothing."""
    if not (command := context.definition.profile):
        return ""
    # Candidates that work side by side wait for the first one's profile.
    with locked(context.loop.lock("profile"), wait=context.definition.limits.iteration_seconds):
        if (known := context.loop.store.cached(_PROFILE, context.digest, commit)) is not None:
            return known
        context.log.running("Profiling", command)
        shell, metric = prepare(context, BASELINE_SLOT, commit), context.definition.metric
        result = shell.run(
            command, timeout=metric.timeout_seconds, env={"AUTOMATON_SEED": "1"}, served=True
        )
        context.log.command("profile.log", command, result)
        # Linters exit 1 when they have something to say.
        if result.timed_out or not (result.ok or result.out.strip()):
            context.log.say(f"The profile {result.explain()}")
            return f"There is no profile, as its command {result.explain()}"
        text = clip(result.out + result.err, _PROFILE_LIMIT)
        context.loop.store.cache(_PROFILE, text, context.digest, commit)
        return text


REMEMBERED = 30
_IN_FULL = 3
_RIVALS = 4


def recollect(past: list[Iteration], task: int | None) -> list[str]:
    """One entry for each try, oldest first. The latest for the same job tell their reason whole."""
    tries = [entry for entry in past if entry.commit or entry.outcome == "no-change"][-REMEMBERED:]
    setbacks = [entry for entry in tries if entry.task == task and entry.outcome != "landed"]
    return [_entry(entry, entry in setbacks[-_IN_FULL:]) for entry in tries]


def _entry(entry: Iteration, in_full: bool) -> str:
    verdict = Verdict(entry.outcome, entry.reason, entry.detail, entry.metric)
    job = f" (task {entry.task})" if entry.task else ""
    lines = [f"Iteration {entry.iteration}{job}, {_headline(verdict, entry)}"]
    # A failed tick's words are about the machine, and may quote the holdout as its own do.
    if entry.detail and entry.reason != "holdout" and entry.outcome not in ("failed", "landed"):
        lines.append(clip(entry.detail, 2000) if in_full else one_line(entry.detail, 160))
    if in_full:
        rivals = [c for c in entry.candidates if c.commit and c.verdict.outcome == "rejected"]
        others = [c for c in rivals if (c.summary, c.files) != (entry.summary, entry.files)]
        lines += [f"Beside it, {_headline(rival.verdict, rival)}" for rival in others[:_RIVALS]]
    return "\n    ".join(lines)


def _headline(verdict: Verdict, change: Iteration | Candidate) -> str:
    outcome = describe_outcome(verdict)
    files = f" [{one_line(listing(change.files, 3), 120)}]" if change.files else ""
    metric = f"; {describe_metric(verdict.metric)}" if verdict.metric else ""
    subject = change.summary.partition("\n")[0]
    return f"{outcome}: {one_line(subject, 80)}{files}{metric}"
