"""The check that the agent never sees.

A verdict's detail goes into later prompts, so nothing here quotes the command or its output. They
are in the folder `holdout` of the iteration's logs.
"""

from dataclasses import fields, replace
from pathlib import Path

from msgspec import structs

from automaton.judge.comparing import compare
from automaton.judge.metric import seeded
from automaton.judge.pairing import BadBaseline, new_seed
from automaton.judge.quiet import making_noise
from automaton.judge.reading import METRIC_LINE, decode
from automaton.judge.sequential import Rule, Trend
from automaton.judge.station import Bringing, fresh
from automaton.judge.traits import editing_traits, load_traits
from automaton.loops.context import Context
from automaton.loops.definition import Metric
from automaton.loops.records import Failure, Rejection
from automaton.loops.workspaces import BASELINE_SLOT, CANDIDATE_SLOT


def try_holdout(context: Context, commit: str) -> None:
    """See that the baseline passes, and whether the holdout gives a number."""
    if not context.definition.holdout.command:
        return
    hidden = _secretly(context)
    output = _run(hidden, BASELINE_SLOT, commit)
    if output is None:
        log = hidden.logs / "holdout.log"
        raise Rejection("holdout", f"The holdout fails; its output is in {log}.")
    with editing_traits(context) as traits:
        traits.holdout_has_number = bool(METRIC_LINE.search(output))


def ask_holdout(
    context: Context, baseline: str | None, candidate: str, must_gain: bool, again: bool
) -> Trend | None:
    """The trend of its number, if it has one. Raises a `Rejection` if the candidate fails it."""
    holdout = context.definition.holdout
    if not holdout.command:
        return None
    context.say("Running the holdout")
    failed = Rejection("holdout", "It fails the holdout, a check on cases that it has not seen.")
    hidden = _secretly(context)
    if not baseline or not (holdout.read or load_traits(context).holdout_has_number):
        with making_noise(context):
            if _run(hidden, CANDIDATE_SLOT, candidate) is None:
                raise failed
        return None
    metric = _as_metric(context)
    rule = Rule.of(metric, None if must_gain else 0, again)
    try:
        measured = compare(hidden, metric, baseline, candidate, rule)
    except BadBaseline:
        detail = f"The holdout gives no number before any change; see {hidden.logs}."
        raise Failure("baseline", detail) from None
    except Rejection:
        raise failed from None
    return measured.finding.trend if measured.clocks == "agrees" else "worse"


def _as_metric(context: Context) -> Metric:
    """It is judged as the loop's metric is, but for where its number comes from."""
    holdout, metric = context.definition.holdout, context.definition.metric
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
    result = shell.run(holdout.command, timeout=holdout.timeout_seconds, env=seeded(new_seed()))
    context.log_command("holdout.log", holdout.command, result)
    return decode(result.stdout) if result.ok else None


def _secretly(context: Context) -> Context:
    """A context that says nothing, logs apart, and whose workspaces hold the holdout's files."""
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
    quiet = replace(context.logging_to(context.logs / "holdout"), say=lambda _: None)
    facts = {field.name: getattr(quiet, field.name) for field in fields(Context)}
    return Bringing(**facts, brought=tuple(names))
