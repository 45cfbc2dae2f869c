import click

from automaton.cli.approval import not_approved, review
from automaton.cli.options import checks_option, json_option, takes_loop
from automaton.cli.output import has_terminal, report
from automaton.loops.loop import Loop


@click.command()
@takes_loop
@click.option("--yes", "--trust", is_flag=True, help="Do not ask, even on a terminal.")
@checks_option
@json_option
def command(loop: Loop, yes: bool, skip_checks: bool, as_json: bool) -> None:
    """Show a loop's plan and approve its definition."""
    trust = yes or not has_terminal()
    result = review(loop, trust=trust, own=False, checks=not skip_checks, as_json=as_json)
    report(as_json, result, f"Approved {loop.name}." if result.trusted else not_approved(loop))
