"""The check that the agent never sees.

A verdict's detail goes into later prompts, so nothing here quotes the command or its output. They
are in the folder `holdout` of the iteration's logs.
"""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.errors import CommandFailed
from automaton.loops.definition import Definition, Metric
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.comparing import compare
from automaton.measure.measuring_lock import making_noise
from automaton.measure.metric import seeded
from automaton.measure.pairing import BadBaseline, new_seed
from automaton.measure.reading import METRIC_LINE, decode
from automaton.measure.sequential import Rule, Trend
from automaton.measure.traits import editing_traits, load_traits
from automaton.store.records import Failure
from automaton.store.views import restore
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT


def try_holdout(context: Context, commit: str) -> None:
    """See that the baseline passes, and whether the holdout gives a number."""
    if not context.definition.holdout.command:
        return
    hidden = _secretly(context)
    output = _run(hidden, BASELINE_SLOT, commit)
    if output is None:
        log = hidden.log.folder / "holdout.log"
        raise CommandFailed(f"The holdout fails; its output is in {log}.")
    with editing_traits(context) as traits:
        traits.holdout_has_number = bool(METRIC_LINE.search(output))


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    holdout = context.definition.holdout
    if not holdout.command:
        return found.passes()
    context.log.say("Running the holdout")
    failed = found.rejects(
        "holdout", "It fails the holdout, a check on cases that it has not seen."
    )
    hidden = _secretly(context)
    if brief.baseline.broken or not (holdout.read or load_traits(context).holdout_has_number):
        with making_noise(context):
            return failed if _run(hidden, CANDIDATE_SLOT, found.commit) is None else found.passes()
    must_gain = found.needs_gain(brief.purpose) and found.trend == "better"
    rule = Rule.of(metric := _as_metric(context.definition), None if must_gain else 0, found.again)
    try:
        measured = compare(hidden, metric, brief.baseline.commit, found.commit, rule)
    except BadBaseline:
        detail = f"The holdout gives no number before any change; see {hidden.log.folder}."
        raise Failure("baseline", detail) from None
    except CommandFailed:
        return failed
    return rule_on_holdout(
        measured.finding.trend if measured.clocks == "agrees" else "worse", must_gain, found
    )


def rule_on_holdout(trend: Trend, must_gain: bool, found: Evidence) -> Ruling:
    if must_gain and trend in ("same", "worse"):
        return found.rejects(
            "holdout", "The gain does not carry over to cases that it has not seen."
        )
    if trend == "worse":
        return found.rejects("holdout", "It does worse on cases that it has not seen.")
    return found.passes(undecided=found.undecided + ["the holdout"] * (trend == "open"))


def _as_metric(definition: Definition) -> Metric:
    """It is judged as the loop's metric is, but for where its number comes from."""
    holdout, metric = definition.holdout, definition.metric
    read = holdout.read or "output"
    return structs.replace(
        metric,
        command=holdout.command,
        timeout_seconds=holdout.timeout_seconds,
        read=read,
        exact=metric.exact if read == metric.read else None,
        direction="lower" if read in ("cpu", "wall", "instructions") else metric.direction,
        pattern=None,
        file=None,
        benchmark="*",
        exit_codes=(0,),
    )


def _run(context: Context, slot: str, commit: str) -> str | None:
    """Its output, or None if it fails."""
    holdout = context.definition.holdout
    assert holdout.command
    shell = fresh(context, slot, commit)
    result = shell.run(
        holdout.command, timeout=holdout.timeout_seconds, env=seeded(new_seed()), served=True
    )
    context.log.command("holdout.log", holdout.command, result)
    return decode(result.stdout) if result.ok else None


def _secretly(context: Context) -> Context:
    """A context that says nothing, logs apart, and whose workspaces hold the holdout's files."""
    restore(context.loop)
    folder = context.loop.folder
    names = context.definition.holdout.files
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts or not Path(name).name:
            problem = "is not a path inside the loop's folder"
        elif not (folder / name).exists():
            problem = "does not exist"
        else:
            continue
        raise Failure(
            "setup",
            f"Entry {names.index(name) + 1} of holdout.files {problem}.\nPut the file in {folder}, "
            f"name it relative to that, and approve with {context.loop.command('trust-loop')}.",
        )
    return replace(
        context.logging_to(context.log.folder / "holdout", lambda _: None), brought=names
    )
