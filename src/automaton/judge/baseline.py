"""The baseline: known to pass its gates before anything is paid for."""

import re
import sys

from msgspec import field

from automaton.judge.calibrating import calibrate, known_calibration
from automaton.judge.gates import GateFailed, GateReport, run_gates
from automaton.judge.guards import try_guards
from automaton.judge.holdout import try_holdout
from automaton.judge.metric import measure_baseline
from automaton.judge.quiet import making_noise
from automaton.judge.same_output import require_repeatable
from automaton.judge.station import fresh, leftovers
from automaton.judge.traits import editing_traits, load_traits
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.records import Failure, Rejection
from automaton.loops.workspaces import BASELINE_SLOT, prepare
from automaton.system import dependencies, files
from automaton.system.shell import Shell

_LITTER = re.compile(r"(^|/)(__pycache__|\.(pytest|ruff|mypy)_cache)/")


class Baseline(store.Stored):
    commit: str
    gates: GateReport = field(default_factory=GateReport)
    value: float | None = None
    broken: str | None = None
    """Why it fails its gates, which only a task may set out to repair."""


class _Cached(store.Stored):
    circumstances: str
    baseline: Baseline


def establish(context: Context, commit: str, may_be_broken: bool = False) -> Baseline:
    cached = store.read_cache(context.loop.baseline_file, _Cached)
    if cached and (cached.circumstances, cached.baseline.commit) == (_stamp(context), commit):
        return cached.baseline
    context.say(f"Checking the baseline, {commit[:12]}")
    files.remove(context.logs)
    with making_noise(context):
        baseline = _examine(context, commit, may_be_broken)
    if baseline.broken:
        return baseline
    metric = context.definition.metric
    if metric.command and not metric.is_exact and not known_calibration(context):
        calibration = calibrate(context, commit)
        for line in calibration.findings():
            context.say(line)
        context.warnings.extend(calibration.warnings())
        baseline.value = calibration.value
    remember_baseline(context, baseline)
    return baseline


def _examine(context: Context, commit: str, may_be_broken: bool) -> Baseline:
    shell = prepare(context, BASELINE_SLOT, commit)
    try:
        gates = run_gates(context, shell)
        if load_traits(context).needs_gates is None:
            return Baseline(commit, gates, _first_trial(context, commit, shell))
        return Baseline(commit, gates, _trial(context, commit))
    except Rejection as rejection:
        if may_be_broken:
            owed = rejection.standard if isinstance(rejection, GateFailed) else GateReport()
            return Baseline(commit, owed, _value_if_any(context, commit), str(rejection))
        raise _fails(context, rejection) from None


def _trial(context: Context, commit: str) -> float | None:
    """Run every measuring command, so that none is found broken after an agent was paid."""
    value = _value(context, commit)
    require_repeatable(context, commit)
    try_guards(context, commit)
    try_holdout(context, commit)
    return value


def _first_trial(context: Context, commit: str, gated: Shell) -> float | None:
    """Also find out whether the commands use what the gates make, as after `npm run build`.

    Unless they do, they run without it: a test could otherwise fill a cache for the metric.
    """
    metric = context.definition.metric
    made = context.definition.gates and not all(map(_LITTER.search, leftovers(gated)))
    repeatable = metric.command and metric.is_exact and metric.read != "instructions"
    after_gates = measure_baseline(context, gated, metric) if made and repeatable else None
    try:
        value = _trial(context, commit)
        if after_gates in (None, value):
            _note_need(context, False)
            return value
    except Rejection:
        if not made:
            raise
    _note_need(context, True)
    try:
        return _trial(context, commit)
    except BaseException:
        _note_need(context, None)
        raise


def _note_need(context: Context, needs_gates: bool | None) -> None:
    with editing_traits(context) as traits:
        traits.needs_gates = needs_gates


def _value(context: Context, commit: str) -> float | None:
    metric = context.definition.metric
    if not metric.command:
        return None
    return measure_baseline(context, fresh(context, BASELINE_SLOT, commit), metric)


def _value_if_any(context: Context, commit: str) -> float | None:
    """A repair has to leave the metric no worse too, if the broken project has one."""
    try:
        return _value(context, commit)
    except Rejection:
        return None


def remember_baseline(context: Context, baseline: Baseline) -> None:
    store.write(context.loop.baseline_file, _Cached(_stamp(context), baseline))


def _fails(context: Context, rejection: Rejection) -> Failure:
    remedy = "Mend that on the base branch, or change the loop's commands, `setup` or `copy`."
    if (context.repo.root / ".gitmodules").exists():
        remedy += " If it needs a submodule, run `git submodule update --init --recursive`."
    return Failure("baseline", f"The project fails before any change. {rejection}\n{remedy}")


def _stamp(context: Context) -> str:
    """What a result depends on beside the commit: the definition and the installed packages."""
    return f"{context.circumstances} {sys.prefix!a} {dependencies.stamp(context.repo.root)}"
