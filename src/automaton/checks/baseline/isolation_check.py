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

from automaton.checks.check import Baseline
from automaton.checks.sealing.rules import Seals
from automaton.errors import CommandFailed
from automaton.languages import LANGUAGES, SOURCE_SUFFIXES, packages_stamp
from automaton.languages.python import editable_folders, is_installed_as_copy
from automaton.loops.definition import Definition, Gate
from automaton.measure.gates.running import Leeway, run_gates
from automaton.measure.metric import measure
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS
from automaton.store.records import Failure
from automaton.system.files import read_untrusted
from automaton.system.git.private import PrivateRepo
from automaton.system.git.repo import Change
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import CANDIDATE_SLOT, prepare, rebuild_for_each_commit
from automaton.workspaces.shell import Shell

_RUBBLE = b")]} Automaton broke this file to see who notices {[(\n"
_MOST_FILES = 5000
_MOST_LANGUAGES = 4
_LOSES_IMPORT_PATH = re.compile(r"PYTHONPATH=|\benv -i|(?i:python)\S* +-[A-Za-z]*[EI]")
Probe = Callable[[Shell], bool]


_WARNINGS = Cache("isolation", list[str])


def check_isolation(context: Context, baseline: Baseline, seals: Seals) -> list[str]:
    """Warnings about commands that ignore the source. One that runs the checkout is a failure."""
    store, packages = (
        context.loop.store,
        packages_stamp(context.repo.root, context.definition.folder),
    )
    if (known := store.cached(_WARNINGS, context.circumstances, packages)) is not None:
        return known
    context.log.say("Breaking the source in a scratch workspace, to see that the commands notice")
    quiet = context.logging_to(context.log.folder / "sight", lambda _: None)
    probes = _probes(quiet, baseline)
    source = _source(context.repo, baseline.commit, seals)
    if context.definition.setup:
        _learn_whether_setup_builds(quiet, baseline.commit, source, probes)
    broken = _broken(context.repo, baseline.commit, source)
    blind = _blind(quiet, broken, probes) if source else []
    for name in () if context.sandbox.mounts else blind:
        _refuse_untraced(quiet, name, probes[name], broken)
    if not context.sandbox.mounts and any(packages):
        # A command can stumble over the rubble before it gets to what it takes from the checkout.
        _blind(quiet, baseline.commit, probes)
    _refuse_copy(context.definition, context.repo, baseline, blind)
    if (metric := _metric_title(context.definition)) in blind and _has_excuse(
        quiet, baseline, source
    ):
        blind.remove(metric)
    warnings = [f"{name} did not notice when the source was broken on purpose." for name in blind]
    store.cache(_WARNINGS, warnings, context.circumstances, packages)
    return warnings


def _title(gate: Gate) -> str:
    return f"The gate `{gate.command}`"


def _metric_title(definition: Definition) -> str:
    return f"The metric `{definition.metric.command}`"


def _has_excuse(context: Context, baseline: Baseline, source: list[str]) -> bool:
    """A count of faults may be zero on rubble too, or come to the baseline's by chance."""
    if context.definition.metric.has_reached(baseline.value):
        return True
    if not context.definition.metric.is_exact:
        return False
    title = _metric_title(context.definition)
    # A linter may count one fault for a file that it cannot parse, however long that is.
    others = (_broken(context.repo, baseline.commit, source, times) for times in (3, 0))
    probe = {title: _probes(context, baseline)[title]}
    return not all(_blind(context, other, probe) for other in others)


def _probes(context: Context, baseline: Baseline) -> dict[str, Probe]:
    """For each command, a function that says whether it behaves as it does on the baseline."""
    metric = context.definition.metric

    leeway = Leeway(renamed=context.loop.store.read(DOUBTS).renamed)

    def same_gate(number: int, shell: Shell) -> bool:
        run = run_gates(context.definition, context.log, shell, baseline.gates, number, leeway)
        # To pass under other names is not to notice anything.
        return not run.failure or bool(run.renamed)

    def same_metric(shell: Shell) -> bool:
        return measure(context, shell, metric) == baseline.value or not metric.is_exact

    probes: dict[str, Probe] = {
        _title(gate): partial(same_gate, number)
        for number, gate in enumerate(context.definition.all_gates)
    }
    return probes | ({_metric_title(context.definition): same_metric} if metric.command else {})


def _source(repo: PrivateRepo, commit: str, seals: Seals) -> list[str]:
    editable = [path for path in repo.files(commit) if seals.may_change(path)]
    source = [path for path in editable if PurePosixPath(path).suffix in SOURCE_SUFFIXES]
    return (source or editable)[:_MOST_FILES]


def _broken(repo: PrivateRepo, commit: str, paths: list[str], times: int = 1) -> str:
    """A commit, on no branch, in which `paths` are rubble."""
    blob = repo.git("hash-object", "-w", "--stdin", stdin=_RUBBLE * times).out.strip()
    return repo.variant(commit, add=[Change(path, "M", "100644", blob) for path in paths])


def _learn_whether_setup_builds(
    context: Context, commit: str, source: list[str], probes: dict[str, Probe]
) -> None:
    """If commands see a change only after `setup` ran again, it has to run for each commit.

    Languages are broken one at a time: Python that is seen would cover for C that is not.
    """
    rebuild_for_each_commit(context.loop, context.digest, wanted=False)
    suffixes = Counter(PurePosixPath(path).suffix for path in source)
    for suffix, _ in suffixes.most_common(_MOST_LANGUAGES):
        paths = [path for path in source if PurePosixPath(path).suffix == suffix]
        broken = _broken(context.repo, commit, paths)
        prepare(context, CANDIDATE_SLOT, commit)
        if blind := _blind(context, broken, probes):
            rebuild_for_each_commit(context.loop, context.digest)
            if _blind(context, broken, {name: probes[name] for name in blind}) != blind:
                return
            rebuild_for_each_commit(context.loop, context.digest, wanted=False)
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
            _refuse_checkout(context.repo, name, shell)
    return blind


def _holds(same: Probe, shell: Shell) -> bool:
    try:
        return same(shell)
    except CommandFailed:
        return False


def _traced(shell: Shell) -> Shell:
    """Where the checkout is within reach, have interpreters report any use of it."""
    if shell.sandbox.mounts:
        return shell
    variables = shell.variables(shell.network) | {
        "AUTOMATON_TRACE_PROJECT": f"{shell.workspace.repo.root}{os.sep}",
        "AUTOMATON_TRACE_FILE": str(shell.workspace.exchange / "trace"),
    }
    for language in LANGUAGES:
        language.trace_loading(variables)
    return replace(shell, extra=variables)


def _refuse_copy(
    definition: Definition, repo: PrivateRepo, baseline: Baseline, blind: list[str]
) -> None:
    """Tests that pass on rubble, beside an installed copy of the project, are testing that copy."""
    for number, gate in enumerate(definition.all_gates):
        tested = _title(gate) in blind and baseline.gates.passed_in(number)
        if tested and is_installed_as_copy(repo.root):
            raise Failure(
                "setup",
                f"{_title(gate)} tests the copy of the project that is installed in its virtual "
                "environment, so it cannot judge a change.\nInstall it with `pip install -e .`.",
            )


def _refuse_checkout(repo: PrivateRepo, name: str, shell: Shell) -> None:
    project = repo.root
    trace = (read_untrusted(shell.workspace.exchange, "trace", 2**22) or b"").splitlines()
    used = {os.fsdecode(line).replace(os.sep, "/") for line in trace}
    tracked = repo.project.files("HEAD")
    if hit := next((path for path in tracked if path in used or f"{project}/{path}" in name), None):
        raise _runs_checkout(name, project / hit)


def _refuse_untraced(context: Context, name: str, same: Probe, broken: str) -> None:
    """For a blind command that no tracer followed: another language, or a replaced PYTHONPATH."""
    project, shell = context.repo.root, prepare(context, CANDIDATE_SLOT, broken)
    if shell.sandbox.name != "none":
        source = {project / path.partition("/")[0] for path in context.repo.project.files("HEAD")}
        if not _holds(same, replace(shell, hidden=[*shell.hidden, *sorted(source)])):
            raise _runs_checkout(name, project)
    elif _LOSES_IMPORT_PATH.search(name) and any(editable_folders(project)):
        raise _runs_checkout(name, project)


def _runs_checkout(name: str, place: Path) -> Failure:
    return Failure(
        "setup",
        f"{name} runs your checkout ({place}), not the workspace, so it cannot judge a change.\n"
        "Install bubblewrap, use paths relative to the project, or give the loop its own "
        "environment with `setup`, such as `python3 -m venv .venv && .venv/bin/pip install -e . "
        "pytest`.",
    )
