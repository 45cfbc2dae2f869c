"""The reports that measure afresh."""

from pathlib import Path

import click
import msgspec

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import emit, end_progress, report, show, warn
from automaton.cli.working import measuring
from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.measure.comparing import compare_commits
from automaton.reports.formats import as_html, as_markdown, as_text
from automaton.reports.layout import UNLIMITED, Sheet
from automaton.reports.period import Kind, choose_period
from automaton.reports.report import Report, build_report
from automaton.reports.result import remember_total, result_of
from automaton.reports.trend import Sides
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.store.wording import describe_metric
from automaton.system.text import one_line

_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


@click.command("report")
@takes_loop
@click.option(
    "--period",
    type=click.Choice(["run", "night", "all"]),
    help="The default is the last run if nothing has happened since, else the last night.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "html"]),
    help="The default is what the name of FILE says, else text.",
)
@click.option("--output", type=click.Path(path_type=Path), metavar="FILE", help="Write it here.")
@click.option("--no-measure", is_flag=True, help="Do not measure first against last.")
@json_option
def report_verb(
    loop: Loop,
    period: Kind | None,
    form: str | None,
    output: Path | None,
    no_measure: bool,
    as_json: bool,
) -> None:
    """Report what a run, a night or the whole loop came to, and what to do next."""
    definition = load_definition(loop)
    chosen = choose_period(loop, period)
    result, problem = result_of(loop, definition, chosen.entries), None
    if (total := result.total) and not (total.metric or total.problem or no_measure):
        problem = _measure(loop, result.sides)
    report = build_report(loop, definition, chosen)
    if report.total and problem:
        report.total.problem = problem
    output = None if output == Path("-") else output
    if output:
        form = form or _BY_SUFFIX.get(output.suffix.lower())
        output.expanduser().write_bytes(_document(report, form))
    if as_json:
        emit(msgspec.to_builtins(report) | {"output": output and str(output)})
    elif output:
        warn(f"Wrote {output}.")
    elif form in (None, "text"):
        show(as_text(report))
    else:
        end_progress()
        click.echo(_document(report, form), nl=False)


def _measure(loop: Loop, sides: Sides) -> str | None:
    """Returns why it cannot. The report then says so, and has all the rest."""
    try:
        with measuring(loop) as context:
            context.log.say(f"Measuring {sides.first[:10]} against {sides.last[:10]}")
            logged = context.logging_to(loop.logs("total"))
            metric = compare_commits(logged, sides.first, sides.last)
            remember_total(loop, context.digest, sides, metric)
    except AutomatonError as error:
        return one_line(error.cause, 400).removesuffix(".")
    return None


def _document(report: Report, form: str | None) -> bytes:
    if form in ("html", "markdown"):
        text = as_html(report) if form == "html" else as_markdown(report)
    else:
        text = as_text(report, UNLIMITED)
    return f"{text}\n".encode(errors="replace")


@click.command("remeasure")
@takes_loop
@click.argument("number", type=int, metavar="N")
@json_option
def remeasure_verb(loop: Loop, number: int, as_json: bool) -> None:
    """Measure iteration N against its baseline again. Its outcome stays as it is."""
    definition, entry = load_definition(loop), find_iteration(loop, number)
    if not (entry.baseline and entry.commit and entry.metric and definition.metric.command):
        raise AutomatonError(
            f"Iteration {number} has no measurement to repeat.",
            f"See what became of it with {loop.command('show', number)}.",
        )
    with measuring(loop) as context:
        context.log.say(f"Measuring {entry.baseline[:10]} against {entry.commit[:10]}")
        logged = context.logging_to(loop.logs("remeasured"))
        metric = compare_commits(logged, entry.baseline, entry.commit)
    sheet = Sheet(label_width=6)
    sheet.line((f"Iteration {number} of {loop.name}", "bold"))
    sheet.fact("Then", describe_metric(entry.metric))
    sheet.fact("Now", describe_metric(metric))
    report(as_json, {"iteration": number, "recorded": entry.metric, "metric": metric}, sheet.done())
