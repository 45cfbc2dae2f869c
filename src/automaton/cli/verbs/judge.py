"""A verdict on anybody's commit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from automaton.cli.options import json_option, project_option, set_option
from automaton.cli.output import end_progress, progress, report
from automaton.judging.judgement import judge_commit
from automaton.judging.rendering import annotations, as_markdown, as_text
from automaton.workspaces.context import append


@click.command("judge")
@click.argument("revision", metavar="[REV]", required=False)
@click.option("--base", metavar="REV", help="The default is the main branch, else REV's parent.")
@click.option("--loop", metavar="NAME", help="Add this loop's seals, metric and guards.")
@click.option("--same-behaviour", is_flag=True, help="Look for a difference that the tests miss.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@set_option
@project_option
@json_option
def judge_verb(
    revision: str | None,
    base: str | None,
    loop: str | None,
    same_behaviour: bool,
    form: str,
    settings: tuple[str, ...],
    project: Path | None,
    as_json: bool,
) -> int:
    """Judge a commit, or the uncommitted work, by the base's tests. It changes nothing.

    The exit code is 0 if the change passes, else 1.
    """
    here = (project or Path()).expanduser().resolve()
    settings = ("same_behaviour.enabled=true",) * same_behaviour + settings
    with _in_actions() as notes:
        judgement = judge_commit(here, revision, base, loop, settings, progress)
        if form == "markdown" and not as_json:
            end_progress()
            click.echo(as_markdown(judgement), nl=False)
        else:
            report(as_json, judgement, as_text(judgement))
        notes += annotations(judgement)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        append(Path(summary), as_markdown(judgement))
    return 0 if judgement.passed else 1


@contextmanager
def _in_actions() -> Iterator[list[str]]:
    """The runner obeys commands in any output, and the verdict quotes what the tests printed.

    So it is told to obey none until the notes are printed. After an error it stays that way.
    """
    notes: list[str] = []
    word = os.urandom(12).hex() if os.environ.get("GITHUB_ACTIONS") == "true" else None
    if word:
        click.echo(f"::stop-commands::{word}", err=True)
    yield notes
    if word:
        click.echo("\n".join([f"::{word}::", *notes]), err=True)
