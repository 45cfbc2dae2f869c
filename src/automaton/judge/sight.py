"""Proof that the gates and the metric look at the workspace's code.

With an editable install, tests pass on broken code because they import the user's checkout. So,
once for each definition, the source is broken on purpose to see who notices.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from automaton.judge.baseline import Baseline
from automaton.judge.gates import run_gates
from automaton.judge.metric import measure
from automaton.judge.seals import Seals
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.discovery import SOURCE_SUFFIXES
from automaton.loops.records import Failure, Rejection
from automaton.loops.workspaces import CANDIDATE_SLOT, prepare, rebuild_for_each_commit
from automaton.system.files import read_untrusted
from automaton.system.git import Change
from automaton.system.shell import Shell

_RUBBLE = b")]} Automaton broke this file to see who notices {[(\n"
_MOST_FILES = 5000
_TRACER = Path(__file__).with_name("tracer")
Probe = Callable[[Shell], bool]


class Sight(store.Stored):
    circumstances: str
    warnings: list[str]


def prove_sight(context: Context, baseline: Baseline, seals: Seals) -> list[str]:
    """Warnings about commands that ignore the source. One that runs the checkout is a failure."""
    path, circumstances = context.loop.private / "sight.json", context.digest + context.sandbox.name
    known = store.read_cache(path, Sight)
    if known and known.circumstances == circumstances:
        return known.warnings
    context.say("Breaking the source in a scratch workspace, to see that the commands notice")
    quiet = replace(context.logging_to(context.logs / "sight"), say=lambda _: None)
    probes = _probes(quiet, baseline)
    broken = _broken(context, baseline.commit, seals)
    blind = _blind(quiet, broken, probes) if broken else []
    if broken and blind and context.definition.setup:
        rebuild_for_each_commit(context)
        still_blind = _blind(quiet, broken, probes)
        rebuild_for_each_commit(context, wanted=still_blind != blind)
        blind = still_blind
    warnings = [f"{name} did not notice when the source was broken on purpose." for name in blind]
    store.write(path, Sight(circumstances, warnings))
    return warnings


def _probes(context: Context, baseline: Baseline) -> dict[str, Probe]:
    """For each command, a function that says whether it behaves as it does on the baseline."""
    metric = context.definition.metric

    def same_gate(gate: Context, shell: Shell) -> bool:
        run_gates(gate, shell)
        return True

    def same_metric(shell: Shell) -> bool:
        return measure(context, shell, metric) == baseline.value or not metric.is_exact

    probes: dict[str, Probe] = {
        f"The gate `{gate.command}`": partial(same_gate, context.with_gates([gate]))
        for gate in context.definition.all_gates
    }
    return probes | ({f"The metric `{metric.command}`": same_metric} if metric.command else {})


def _broken(context: Context, commit: str, seals: Seals) -> str | None:
    """A commit, on no branch, in which the source that a candidate may change is rubble."""
    editable = [path for path in context.repo.files(commit) if seals.may_change(path)]
    source = [path for path in editable if PurePosixPath(path).suffix in SOURCE_SUFFIXES]
    if not (chosen := (source or editable)[:_MOST_FILES]):
        return None
    blob = context.repo.git("hash-object", "-w", "--stdin", stdin=_RUBBLE).out.strip()
    return context.repo.variant(commit, add=[Change(path, "M", "100644", blob) for path in chosen])


def _blind(context: Context, broken: str, probes: dict[str, Probe]) -> list[str]:
    blind = []
    for name, same in probes.items():
        try:
            shell = _traced(prepare(context, CANDIDATE_SLOT, broken))
        except Failure:
            continue
        try:
            if same(shell):
                blind.append(name)
        except Rejection:
            pass
        _refuse_checkout(context, name, shell)
    return blind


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


def _refuse_checkout(context: Context, name: str, shell: Shell) -> None:
    if shell.sandbox.mounts:
        return
    project = context.repo.root
    trace = (read_untrusted(shell.workspace.exchange, "trace", 2**22) or b"").splitlines()
    used = {os.fsdecode(line).replace(os.sep, "/") for line in trace}
    tracked = context.repo.files("HEAD")
    if hit := next((path for path in tracked if path in used or f"{project}/{path}" in name), None):
        raise Failure(
            "setup",
            f"{name} runs your checkout ({project / hit}), not the workspace, so it cannot judge a "
            "change.\nInstall bubblewrap, use paths relative to the project, or give the loop its "
            "own environment with `setup`, such as `python3 -m venv .venv && .venv/bin/pip install "
            "-e . pytest`.",
        )
