"""Looking at what a loop has done."""

import re
import time
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from automaton.cli.options import json_option, project_option, takes_loop
from automaton.cli.output import report, show, warn
from automaton.reports.evidence import changed_files, diff_of, find_candidate, log_names
from automaton.reports.following import Follower, Said
from automaton.reports.iterations import render_in_full, render_log
from automaton.reports.scores import describe_scores, score
from automaton.store.log import find_iteration, history, of_run
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.runs import last_run
from automaton.store.tasks import all_tasks
from automaton.system.text import counted

_PAUSE_SECONDS = 0.25
_SHOWN_FIRST = 10


@click.command("log")
@takes_loop
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the latest N.")
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Show the agent at work, until Ctrl-C. With --json, one object on each line.",
)
@json_option
def log_verb(loop: Loop, last: int | None, follow: bool, as_json: bool) -> None:
    """List a loop's iterations."""
    if follow:
        _follow(loop, last or _SHOWN_FIRST, as_json)
        return
    entries = history(loop, last)
    text = render_log(entries) or f"No iterations yet. Try {loop.command('tick')}."
    report(as_json, {"iterations": entries}, text)


def _follow(loop: Loop, last: int, as_json: bool) -> None:
    follower = Follower(loop, last)
    warn(f"Following {loop.name}. Ctrl-C ends this, and leaves the loop running.")
    while loop.definition_file.exists():
        for event in follower.news():
            if as_json:
                click.echo(msgspec.json.encode(event))
            else:
                show(_log_line(event))
        time.sleep(_PAUSE_SECONDS)
    warn(f"{loop.name} was deleted.")


def _log_line(event: Said | Iteration) -> str:
    if isinstance(event, Iteration):
        return render_log([event])
    return f"{event.iteration:>4}  {f'{event.speaker} ' if event.speaker else ''}| {event.line}"


def _choice(_: click.Context, __: click.Parameter, given: str) -> tuple[int, int | None]:
    if not (parts := re.fullmatch(r"\s*([+-]?\d+)(?:\.(\d+))?\s*", given)):
        raise click.BadParameter(f"{given!r} names no iteration. Write 3, or 3.2 for a candidate.")
    return int(parts[1]), int(parts[2]) if parts[2] else None


@click.command("show")
@takes_loop
@click.argument("choice", callback=_choice, metavar="N[.M]")
@json_option
def show_verb(loop: Loop, choice: tuple[int, int | None], as_json: bool) -> None:
    """Show iteration N, or its candidate M: the verdict, the diff and where the logs are."""
    number, candidate = choice
    entry, title = find_iteration(loop, number), f"Iteration {number}"
    if candidate is not None:
        entry, title = find_candidate(loop, entry, candidate), f"Candidate {number}.{candidate}"
    diff, names = diff_of(loop, entry), log_names(loop, number, candidate)
    more = {"diff": diff, "logs": [str(loop.logs(number) / name) for name in names]}
    text = render_in_full(loop, entry, title, names, changed_files(loop, entry), diff)
    report(as_json, msgspec.to_builtins(entry) | more | {"candidate": candidate}, text)


@click.command("scores")
@takes_loop
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="The latest N iterations.")
@json_option
def scores_verb(loop: Loop, last: int | None, as_json: bool) -> None:
    """Score a loop's last run on ten dimensions, or all its iterations if it has had no run."""
    run = None if last else last_run(loop)
    entries = of_run(loop, run) if run else history(loop, last)
    scores = score(entries, all_tasks(loop))
    title = f"{loop.name}, {counted(len(entries), 'iteration')}" + (
        f" of run {run.id}" if run else ""
    )
    result = {"run": run and run.id, "iterations": len(entries), "scores": scores}
    report(as_json, result, "\n  ".join([title, *describe_scores(scores)]))


@click.command("dashboard")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The default is any free one."
)
@click.option("--open", "browse", is_flag=True, help="Open it in your browser.")
@project_option
@json_option
def dashboard_verb(port: int, browse: bool, project: Path | None, as_json: bool) -> None:
    """Serve live pages for all loops, to this machine only, until Ctrl-C."""
    from automaton.reports.dashboard.server import open_dashboard

    server, url = open_dashboard(project, port)
    report(as_json, {"url": url}, url)
    warn("Whoever has this address can merge and roll back. Ctrl-C ends the dashboard.")
    if browse:
        click.launch(url)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
