"""What the command says of itself."""

import click

from automaton import __version__
from automaton.cli.main import load_verb, verb_names
from automaton.cli.options import json_option
from automaton.cli.output import report, show

_GROUPS = {
    "Set up a loop": "create-loop list-templates configure-loop trust-loop install-schedule "
    "uninstall-schedule delete-loop",
    "Run it": "tick run pause-loop resume-loop stop-loop",
    "See what happened": "status log show report dashboard scores remeasure",
    "Take or refuse its work": "apply drop rollback",
    "For a team": "judge share-loop",
    "Steer it": "add-task tasks drop-task add-idea add-note notes drop-note",
    "Tune a model": "snapshot-data restore-data",
    "Heal a service": "supervise report-failure report-success failures heal",
    "Upkeep": "doctor tour notify completion update uninstall version help",
}

_USUAL = [
    ("automaton --create-loop tidy", "Make a loop called tidy in this project."),
    ("automaton --tick tidy", "Have it try one change now."),
    ("automaton", "See what happened, and what needs you."),
    ("automaton --show tidy 1", "Read its first change."),
    ("automaton --apply tidy", "Merge its work into your branch."),
    ("automaton --judge", "Judge your own change, with no loop."),
]


def _grouped(names: list[str]) -> dict[str, list[str]]:
    """A verb that is in no group is listed all the same."""
    groups = {title: [n for n in verbs.split() if n in names] for title, verbs in _GROUPS.items()}
    groups["More"] = sorted(set(names).difference(*groups.values()))
    return {title: found for title, found in groups.items() if found}


@click.command("help")
def help_verb() -> None:
    """List the verbs."""
    page = click.HelpFormatter()
    page.write_usage("automaton", "--VERB [NAME] [OPTIONS]")
    page.write_paragraph()
    page.write_text("Improves a git repository while you are away, and lands only what is proven.")
    with page.section("Most people need only these"):
        page.write_dl(_USUAL, col_max=40)
    for title, names in _grouped(verb_names()).items():
        with page.section(title):
            page.write_dl([(f"--{n:<18}", load_verb(n).get_short_help_str(200)) for n in names])
    page.write_paragraph()
    page.write_text("Each verb has its own --help, and works without its dashes.")
    show(page.getvalue().rstrip())


@click.command("version")
@json_option
def version_verb(as_json: bool) -> None:
    """Print Automaton's version."""
    report(as_json, {"version": __version__}, f"automaton {__version__}")
