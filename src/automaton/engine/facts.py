"""All that an agent is told: the variables of a prompt's template."""

from automaton.agents.prompt import clip
from automaton.agents.recollection import REMEMBERED, recollect
from automaton.engine.brief import Brief
from automaton.judge.proof import check_before, has_tests
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.lessons import lessons
from automaton.loops.log import history
from automaton.loops.notes import standing_notes
from automaton.loops.workspaces import BASELINE_SLOT, prepare
from automaton.system.files import locked

_PROFILE_LIMIT = 8000


class _Profile(store.Stored):
    circumstances: list[str]
    text: str


def prompt_facts(
    context: Context, brief: Brief, steering: str = "", idea: str = ""
) -> dict[str, object]:
    loop, task, baseline = context.loop, brief.task, brief.baseline
    return {
        "iteration": brief.iteration,
        "task": task,
        "check_output": task and task.check and check_before(context, task.check, baseline.commit),
        "has_tests": bool(task) and has_tests(context, baseline.commit),
        "broken": baseline.broken,
        "value": baseline.value,
        "scripts": brief.seals.scripts,
        "profile": "" if task else profile(context, baseline.commit),
        "steering": steering,
        "idea": idea,
        "notes": standing_notes(loop),
        "lessons": lessons(loop),
        "tries": recollect(history(loop, last=2 * REMEMBERED), brief.task_id),
    }


def profile(context: Context, commit: str) -> str:
    """What `profile` prints on the baseline. It is advice, so its failure stops nothing."""
    if not (command := context.definition.profile):
        return ""
    path, circumstances = context.loop.private / "profile.json", [context.digest, commit]
    # Candidates that work side by side wait for the first one's profile.
    with locked(path.with_suffix(".lock"), wait=context.definition.limits.iteration_seconds):
        known = store.read_cache(path, _Profile)
        if known and known.circumstances == circumstances:
            return known.text
        context.say_running("Profiling", command)
        shell, metric = prepare(context, BASELINE_SLOT, commit), context.definition.metric
        result = shell.run(command, timeout=metric.timeout_seconds, env={"AUTOMATON_SEED": "1"})
        context.log_command("profile.log", command, result)
        # Linters exit 1 when they have something to say.
        if result.timed_out or not (result.ok or result.out.strip()):
            context.say(f"The profile {result.explain()}")
            return f"There is no profile, as its command {result.explain()}"
        text = clip(result.out + result.err, _PROFILE_LIMIT)
        store.write(path, _Profile(circumstances, text))
        return text
