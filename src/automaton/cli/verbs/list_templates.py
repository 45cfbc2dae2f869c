from pathlib import Path

import click

from automaton.cli.options import json_option, project_option
from automaton.cli.output import report
from automaton.loops.templates import Template, built_in_templates, find_template


@click.command()
@click.argument("name", required=False)
@project_option
@json_option
def command(name: str | None, project: Path | None, as_json: bool) -> None:
    """List the built-in templates.

    With a NAME, also say how that template's metric could be gamed, and what prevents it.
    """
    templates = [find_template(name)] if name else built_in_templates()
    page = click.HelpFormatter()
    page.write_dl([(template.name, _summary(template)) for template in templates])
    if name and (gaming := templates[0].about.gaming):
        with page.section("How it could be gamed, and what prevents it"):
            page.write_dl([("-", line) for line in gaming], col_spacing=1)
    report(as_json, {"templates": list(map(_facts, templates))}, page.getvalue().rstrip())


def _summary(template: Template) -> str:
    # Gates are found in the project, where it has tests.
    needs = [key for key in template.about.needs if key != "gates"]
    options = [f"Needs --set {key}=VALUE." for key in needs]
    return " ".join([str(template.read().get("goal", "")), *options])


def _facts(template: Template) -> dict[str, object]:
    about, goal = template.about, template.read().get("goal", "")
    return {"name": template.name, "goal": goal, "needs": list(about.needs), "gaming": about.gaming}
