import click

from automaton.cli.options import json_option, project_option
from automaton.cli.output import report
from automaton.loops.templates import built_in_templates


@click.command()
@project_option
@json_option
def command(project: object, as_json: bool) -> None:
    """List the built-in templates."""
    rows = [(template.name, template.read().get("goal", "")) for template in built_in_templates()]
    page = click.HelpFormatter()
    page.write_dl(rows)
    facts = [{"name": name, "goal": goal} for name, goal in rows]
    report(as_json, {"templates": facts}, page.getvalue().rstrip())
