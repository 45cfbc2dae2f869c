"""Work on Automaton's own source: tasks from its measures, and what a task may do to its seals."""

import math

import msgspec
from msgspec.structs import replace

from automaton.checks.check import Baseline, Brief
from automaton.checks.sealing.rules import Seals
from automaton.loops.own import is_own
from automaton.store.database import Cache
from automaton.store.tasks import Task, add_task, all_tasks
from automaton.system.text import fingerprint
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare

_COMMAND = '"$AUTOMATON_PYTHON" -I -m automaton.iteration.own.measures'
_LEAST_GAINS = {"complexity": 0, "untested": 0, "instructions": 0.01}
"""A tick's count of instructions varies a little with how long its processes take."""
_KEY = "own-"
_SECONDS = 900
_MOST_HELD = 5
_BARREN = Cache("barren-measures", bool, kept=len(_LEAST_GAINS))


def task_from_measures(context: Context, baseline: Baseline) -> Task | None:
    """The measures take turns. Each task's check is that its measure has got better."""
    loop, commit = context.loop, baseline.commit
    own = [task for task in all_tasks(loop) if (task.key or "").startswith(_KEY)]
    if sum(task.status == "held" for task in own) >= _MOST_HELD:
        return None
    tried = {task.key for task in own if task.status != "done"}
    seals, names = Seals.of(context.definition, context.repo, commit), list(_LEAST_GAINS)
    for name in (names[(len(own) + turn) % len(names)] for turn in range(len(names))):
        if loop.store.cached(_BARREN, context.digest, commit, name):
            continue
        value, places = _read(context, commit, name)
        for path, advice in places:
            key = f"{_KEY}{name}-{fingerprint(path)}"
            # Tests may be added for sealed code too.
            is_open = seals.in_scope(path) and (name == "untested" or seals.may_change(path))
            if is_open and key not in tried:
                check = f"{_COMMAND} {name} {math.floor(value * (1 - _LEAST_GAINS[name]))}"
                return add_task(loop, f"In {path}: {advice}", "planner", check, key)
        loop.store.cache(_BARREN, True, context.digest, commit, name)
    return None


def _read(context: Context, commit: str, name: str) -> tuple[float, list[tuple[str, str]]]:
    context.log.say(f"Measuring Automaton's source: {name}")
    result = prepare(context, BASELINE_SLOT, commit).run(f"{_COMMAND} {name}", timeout=_SECONDS)
    try:
        return msgspec.json.decode(result.stdout, type=tuple[float, list[tuple[str, str]]])
    except ValueError:
        context.log.warn(f"The measure `{name}` {result.explain()}")
        return 0, []


def reviewed_seals(context: Context, brief: Brief) -> list[str]:
    """The seals on Automaton's source that this task may break, at the price of a review.

    A fault does not keep to the open code, and rejecting its fix three times would mend nothing.
    """
    if not (brief.task and brief.task.source in ("failure", "user") and is_own(context.loop)):
        return []
    return [name for name in context.definition.sealed if name.startswith("/src/")]


def opened(context: Context, brief: Brief) -> Brief:
    """The brief without those seals."""
    if not (lifted := reviewed_seals(context, brief)):
        return brief
    rest = [name for name in context.definition.sealed if name not in lifted]
    definition = replace(context.definition, sealed=rest)
    check = [brief.task.check] if brief.task and brief.task.check else []
    seals = Seals.of(definition, context.repo, brief.baseline.commit, *check)
    return replace(brief, seals=seals)
