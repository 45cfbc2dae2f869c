from pathlib import Path

import click
import msgspec

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import emit, end_progress, show, warn
from automaton.cli.working import measuring
from automaton.errors import AutomatonError
from automaton.judge.comparing import compare_commits
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.reports.formats import as_html, as_markdown, as_text
from automaton.reports.layout import UNLIMITED
from automaton.reports.period import Kind, choose_period
from automaton.reports.report import Report, build_report
from automaton.reports.total import Total, remember_total
from automaton.system.text import one_line

_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


@click.command()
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
def command(
    loop: Loop,
    period: Kind | None,
    form: str | None,
    output: Path | None,
    no_measure: bool,
    as_json: bool,
) -> None:
    """Report what a run, a night or the whole loop came to, and what to do next."""
    definition = load_definition(loop)
    report = build_report(loop, definition, choose_period(loop, period))
    if (total := report.total) and not (total.metric or total.problem or no_measure):
        _measure(loop, total)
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


def _measure(loop: Loop, total: Total) -> None:
    """A report that cannot measure says so, and has all the rest."""
    try:
        with measuring(loop) as context:
            context.say(f"Measuring {total.first[:10]} against {total.last[:10]}")
            logged = context.logging_to(loop.logs("total"))
            total.metric = compare_commits(logged, total.first, total.last)
            remember_total(context, total, total.metric)
    except AutomatonError as error:
        total.problem = one_line(error.cause, 400).removesuffix(".")


def _document(report: Report, form: str | None) -> bytes:
    if form in ("html", "markdown"):
        text = as_html(report) if form == "html" else as_markdown(report)
    else:
        text = as_text(report, UNLIMITED)
    return f"{text}\n".encode(errors="replace")
