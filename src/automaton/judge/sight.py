"""Proof that the gates and the metric look at the workspace's code.

With an editable install, tests pass on broken code because they import the user's checkout. So,
once for each definition, the source is broken on purpose to see who notices.
"""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from automaton.judge.baseline import Baseline
from automaton.judge.gates import check_gate
from automaton.judge.metric import measure
from automaton.judge.seals import Seals
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.definition import Gate
from automaton.loops.discovery import SOURCE_SUFFIXES
from automaton.loops.records import Failure, Rejection
from automaton.loops.tally import reached
from automaton.loops.workspaces import CANDIDATE_SLOT, prepare, rebuild_for_each_commit
from automaton.system import dependencies
from automaton.system.files import read_untrusted
from automaton.system.repo import Change
from automaton.system.shell import Shell

_RUBBLE = b")]} Automaton broke this file to see who notices {[(\n"
_MOST_FILES = 5000
_MOST_LANGUAGES = 4
_TRACER = Path(__file__).with_name("tracer")
_LOSES_IMPORT_PATH = re.compile(r"PYTHONPATH=|\benv -i|(?i:python)\S* +-[A-Za-z]*[EI]")
Probe = Callable[[Shell], bool]


class Sight(store.Stored):
    circumstances: str
    warnings: list[str]


def prove_sight(context: Context, baseline: Baseline, seals: Seals) -> list[str]:
    """Warnings about commands that ignore the source. One that runs the checkout is a failure."""
    path, packages = context.loop.private / "sight.json", dependencies.stamp(context.repo.root)
    circumstances = f"{context.circumstances} {packages}"
    known = store.read_cache(path, Sight)
    if known and known.circumstances == circumstances:
        return known.warnings
    context.say("Breaking the source in a scratch workspace, to see that the commands notice")
    quiet = replace(context.logging_to(context.logs / "sight"), say=lambda _: None)
    probes = _probes(quiet, baseline)
    source = _source(context, baseline.commit, seals)
    if context.definition.setup:
        _learn_whether_setup_builds(quiet, baseline.commit, source, probes)
    broken = _broken(context, baseline.commit, source)
    blind = _blind(quiet, broken, probes) if source else []
    for name in () if context.sandbox.mounts else blind:
        _refuse_untraced(quiet, name, probes[name], broken)
    if not context.sandbox.mounts and any(packages):
        # A command can stumble over the rubble before it gets to what it takes from the checkout.
        _blind(quiet, baseline.commit, probes)
    _refuse_copy(context, baseline, blind)
    if (metric := _metric_title(context)) in blind and _has_excuse(quiet, baseline, source):
        blind.remove(metric)
    warnings = [f"{name} did not notice when the source was broken on purpose." for name in blind]
    store.write(path, Sight(circumstances, warnings))
    return warnings


def _title(gate: Gate) -> str:
    return f"The gate `{gate.command}`"


def _metric_title(context: Context) -> str:
    return f"The metric `{context.definition.metric.command}`"


def _has_excuse(context: Context, baseline: Baseline, source: list[str]) -> bool:
    """A count of faults may be zero on rubble too, or come to the baseline's by chance."""
    if reached(context.definition, baseline.value):
        return True
    if not context.definition.metric.is_exact:
        return False
    title, more = _metric_title(context), _broken(context, baseline.commit, source, times=3)
    return not _blind(context, more, {title: _probes(context, baseline)[title]})


def _probes(context: Context, baseline: Baseline) -> dict[str, Probe]:
    """For each command, a function that says whether it behaves as it does on the baseline."""
    metric = context.definition.metric

    def same_gate(gate: Gate, number: int, shell: Shell) -> bool:
        check_gate(context, shell, gate, number, baseline.gates)
        return True

    def same_metric(shell: Shell) -> bool:
        return measure(context, shell, metric) == baseline.value or not metric.is_exact

    probes: dict[str, Probe] = {
        _title(gate): partial(same_gate, gate, number)
        for number, gate in enumerate(context.definition.all_gates)
    }
    return probes | ({_metric_title(context): same_metric} if metric.command else {})


def _source(context: Context, commit: str, seals: Seals) -> list[str]:
    editable = [path for path in context.repo.files(commit) if seals.may_change(path)]
    source = [path for path in editable if PurePosixPath(path).suffix in SOURCE_SUFFIXES]
    return (source or editable)[:_MOST_FILES]


def _broken(context: Context, commit: str, paths: list[str], times: int = 1) -> str:
    """A commit, on no branch, in which `paths` are rubble."""
    blob = context.repo.git("hash-object", "-w", "--stdin", stdin=_RUBBLE * times).out.strip()
    return context.repo.variant(commit, add=[Change(path, "M", "100644", blob) for path in paths])


def _learn_whether_setup_builds(
    context: Context, commit: str, source: list[str], probes: dict[str, Probe]
) -> None:
    """If commands see a change only after `setup` ran again, it has to run for each commit.

    Languages are broken one at a time: Python that is seen would cover for C that is not.
    """
    rebuild_for_each_commit(context, wanted=False)
    suffixes = Counter(PurePosixPath(path).suffix for path in source)
    for suffix, _ in suffixes.most_common(_MOST_LANGUAGES):
        paths = [path for path in source if PurePosixPath(path).suffix == suffix]
        broken = _broken(context, commit, paths)
        prepare(context, CANDIDATE_SLOT, commit)
        if blind := _blind(context, broken, probes):
            rebuild_for_each_commit(context)
            if _blind(context, broken, {name: probes[name] for name in blind}) != blind:
                return
            rebuild_for_each_commit(context, wanted=False)
    # What `setup` leaves here is reused for candidates, so it must not stem from rubble.
    prepare(context, CANDIDATE_SLOT, commit)


def _blind(context: Context, commit: str, probes: dict[str, Probe]) -> list[str]:
    """The commands that behave on `commit` as they do on the baseline."""
    blind = []
    for name, same in probes.items():
        try:
            shell = _traced(prepare(context, CANDIDATE_SLOT, commit))
        except Failure:
            continue
        if _holds(same, shell):
            blind.append(name)
        if not shell.sandbox.mounts:
            _refuse_checkout(context, name, shell)
    return blind


def _holds(same: Probe, shell: Shell) -> bool:
    try:
        return same(shell)
    except Rejection:
        return False


def _traced(shell: Shell) -> Shell:
    """Where the checkout is within reach, have Python and node report any use of it."""
    if shell.sandbox.mounts:
        return shell
    import_path = filter(None, (str(_TRACER), shell.variables().get("PYTHONPATH")))
    project = shell.workspace.repo.root
    variables = {
        "PYTHONPATH": os.pathsep.join(import_path),
        "NODE_OPTIONS": f'--require "{(_TRACER / "tracer.cjs").as_posix()}"',
        "AUTOMATON_TRACE_PROJECT": f"{project}{os.sep}",
        "AUTOMATON_TRACE_FILE": str(shell.workspace.exchange / "trace"),
    }
    return replace(shell, extra=variables)


def _refuse_copy(context: Context, baseline: Baseline, blind: list[str]) -> None:
    """Tests that pass on rubble, beside an installed copy of the project, are testing that copy."""
    for number, gate in enumerate(context.definition.all_gates):
        tested = _title(gate) in blind and baseline.gates.passed_in(number)
        if tested and dependencies.is_installed_as_copy(context.repo.root):
            raise Failure(
                "setup",
                f"{_title(gate)} tests the copy of the project that is installed in its virtual "
                "environment, so it cannot judge a change.\nInstall it with `pip install -e .`.",
            )


def _refuse_checkout(context: Context, name: str, shell: Shell) -> None:
    project = context.repo.root
    trace = (read_untrusted(shell.workspace.exchange, "trace", 2**22) or b"").splitlines()
    used = {os.fsdecode(line).replace(os.sep, "/") for line in trace}
    tracked = context.repo.files("HEAD")
    if hit := next((path for path in tracked if path in used or f"{project}/{path}" in name), None):
        raise _runs_checkout(name, project / hit)


def _refuse_untraced(context: Context, name: str, same: Probe, broken: str) -> None:
    """For a blind command that no tracer followed: another language, or a replaced PYTHONPATH."""
    project, shell = context.repo.root, prepare(context, CANDIDATE_SLOT, broken)
    if shell.sandbox.name != "none":
        source = {project / path.partition("/")[0] for path in context.repo.files("HEAD")}
        if not _holds(same, replace(shell, hidden=sorted(source))):
            raise _runs_checkout(name, project)
    elif _LOSES_IMPORT_PATH.search(name) and any(dependencies.editable_folders(project)):
        raise _runs_checkout(name, project)


def _runs_checkout(name: str, place: Path) -> Failure:
    return Failure(
        "setup",
        f"{name} runs your checkout ({place}), not the workspace, so it cannot judge a change.\n"
        "Install bubblewrap, use paths relative to the project, or give the loop its own "
        "environment with `setup`, such as `python3 -m venv .venv && .venv/bin/pip install -e . "
        "pytest`.",
    )
