"""The baseline: known to pass its gates before anything is paid for."""

from msgspec import Struct

from automaton.checks.baseline.advice import remedy_for
from automaton.checks.baseline.isolation_check import check_isolation
from automaton.checks.baseline.surveying import known_survey, stamp, steady_survey
from automaton.checks.behaviour.replay import obstacles
from automaton.checks.check import Baseline
from automaton.checks.guards import try_guards
from automaton.checks.holdout import try_holdout
from automaton.checks.same_output import require_repeatable
from automaton.checks.sealing.rules import Seals
from automaton.checks.standards.tools import missing_tools
from automaton.errors import AutomatonError, CommandFailed
from automaton.languages import CACHES
from automaton.measure.benchmark_workspace import fresh, leftovers
from automaton.measure.calibration import calibrate, calibrated, known_calibration
from automaton.measure.gates.running import GateReport
from automaton.measure.measuring_lock import making_noise
from automaton.measure.metric import measure_baseline
from automaton.measure.traits import editing_traits, load_traits
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS
from automaton.store.records import Failure, Tests
from automaton.system import files
from automaton.system.git.private import PrivateRepo
from automaton.system.names import Names
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT
from automaton.workspaces.shell import Shell

_BASELINE = Cache("baseline", Baseline)


def establish(context: Context, commit: str, may_be_broken: bool = False) -> Baseline:
    if known := known_baseline(context, commit):
        return known
    context.log.say(f"Checking the baseline, {commit[:12]}")
    if not known_survey(context, commit):
        files.remove(context.log.folder)
    with making_noise(context):
        baseline = _examine(context, commit, may_be_broken)
    if baseline.broken:
        return baseline
    metric = context.definition.metric
    if metric.command and not metric.is_exact and not known_calibration(context):
        calibration = calibrate(context, commit)
        for line in calibration.findings():
            context.log.say(line)
        context.log.warn(*calibration.warnings())
        baseline.value = calibration.value
    remember_baseline(context, baseline)
    return baseline


def _examine(context: Context, commit: str, may_be_broken: bool) -> Baseline:
    is_first = load_traits(context).needs_gates is None
    run, shell = steady_survey(context, commit, anew=is_first)
    owed, failure = run.report, run.failure
    if not failure:
        try:
            if is_first and shell:
                return Baseline(commit, run.report, _first_trial(context, commit, shell))
            return Baseline(commit, run.report, _trial(context, commit))
        except CommandFailed as error:
            owed, failure = GateReport(), str(error)
    if may_be_broken:
        return Baseline(commit, owed, _value_if_any(context, commit), failure)
    raise _fails(context.repo, failure)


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
    made = context.definition.gates and not all(map(Names(CACHES).match, leftovers(gated)))
    repeatable = metric.command and metric.is_exact and metric.read != "instructions"
    after_gates = measure_baseline(context, gated, metric) if made and repeatable else None
    try:
        value = _trial(context, commit)
        if after_gates in (None, value):
            _note_need(context, False)
            return value
    except CommandFailed:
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
    except CommandFailed:
        return None


def remember_baseline(context: Context, baseline: Baseline) -> None:
    with context.loop.store.editing(DOUBTS) as doubts:
        doubts.failing = sorted(baseline.gates.failing)
        context.loop.store.cache(_BASELINE, baseline, stamp(context), baseline.commit)


def known_baseline(context: Context, commit: str) -> Baseline | None:
    return context.loop.store.cached(_BASELINE, stamp(context), commit)


def _fails(repo: PrivateRepo, failure: str) -> Failure:
    remedy = remedy_for(failure)
    if (repo.root / ".gitmodules").exists():
        remedy += " If it needs a submodule, run `git submodule update --init --recursive`."
    return Failure("baseline", f"The project fails before any change. {failure}\n{remedy}")


class Rehearsal(Struct, frozen=True, kw_only=True):
    tests: Tests | None = None
    value: float | None = None
    unit: str | None = None
    calibration: list[str] = []
    """How noisy the metric is, what it can prove, and what would help."""
    doubtful_tests: dict[str, list[str]] = {}
    unchecked: list[str] = []
    """Why behaviour will not be compared, in whole or in part."""
    problem: str | None = None
    """What would make every tick fail."""
    warnings: list[str] = []


def rehearse(context: Context, commit: str) -> Rehearsal:
    """Run the gates and the metric on `commit`. The first tick reuses what this finds."""
    try:
        baseline = establish(context, commit)
        seals = Seals.of(context.definition, context.repo, commit)
        warnings = [*check_isolation(context, baseline, seals), *missing_tools(context, commit)]
        calibration = calibrated(context, commit, baseline.value)
        unchecked = obstacles(context, commit, seals.may_change)
    except (Failure, AutomatonError) as problem:
        return Rehearsal(problem=str(problem))
    # The plan shows the context's warnings too, and a first calibration has put its own there.
    unsaid = [warning for warning in calibration.warnings() if warning not in context.log.warnings]
    return Rehearsal(
        tests=baseline.gates.tests,
        doubtful_tests=context.loop.store.read(DOUBTS).named(),
        unchecked=unchecked,
        value=baseline.value,
        unit=calibration.unit,
        calibration=[*calibration.findings(), *calibration.advice()] if calibration.pairs else [],
        warnings=[*warnings, *unsaid],
    )
