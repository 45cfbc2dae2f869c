"""The options and arguments that many verbs share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from automaton.cli.in_step import in_step
from automaton.store.loop import Loop
from automaton.store.register import find_loop, known_loops
from automaton.store.views import missing

Verb = Callable[..., Any]

project_option = click.option(
    "--project",
    type=click.Path(path_type=Path, readable=False),
    metavar="PATH",
    help="The project. The default is the repository of the current folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set a key of loop.json. KEY is dotted; VALUE is JSON, else text.",
)
trust_option = click.option("--trust", is_flag=True, help="Approve the definition without asking.")
checks_option = click.option(
    "--skip-checks", is_flag=True, help="Leave trying the gates and the metric to the first tick."
)


def takes_loop(verb: Verb) -> Verb:
    """Turn NAME and `--project` into the verb's first parameter, a loop that is there."""

    @functools.wraps(verb)
    def with_loop(name: str, project: Path | None, **options: Any) -> Any:
        with in_step(loop := present(find_loop(name, project))):
            return verb(loop, **options)

    return click.argument("name")(project_option(with_loop))


def present(loop: Loop) -> Loop:
    if not loop.definition_file.exists():
        raise missing(loop)
    return loop


def takes_loops(verb: Verb) -> Verb:
    """The same for NAME or `--all`. A named loop's folder may be gone."""

    @functools.wraps(verb)
    def with_loops(loops: list[Loop], **options: Any) -> Any:
        with in_step(*loops):
            return verb(loops, **options)

    return names_loops(with_loops)


def names_loops(verb: Verb) -> Verb:
    """`takes_loops`, for a verb that fetches a shared loop by itself."""

    @functools.wraps(verb)
    def with_loops(name: str | None, every: bool, project: Path | None, **options: Any) -> Any:
        if every == bool(name):
            raise click.UsageError("Give either a loop's name or --all.")
        if name:
            return verb([find_loop(name, project)], **options)
        return verb(
            [loop for loop in known_loops(project) if loop.definition_file.exists()], **options
        )

    all_option = click.option("--all", "every", is_flag=True, help="Every loop, in place of NAME.")
    return click.argument("name", required=False)(all_option(project_option(with_loops)))
