import click

from automaton.cli.main import load_verb, verb_names
from automaton.cli.output import show


@click.command()
def command() -> None:
    """List the verbs."""
    page = click.HelpFormatter()
    page.write_usage("automaton", "--VERB [NAME] [OPTIONS]")
    page.write_paragraph()
    page.write_text("Improves a git repository while you are away, and lands only what is proven.")
    with page.section("To start"):
        page.write_text("automaton --create-loop tidy --from-template lint")
    with page.section("Verbs (each has its own --help, and works without its dashes)"):
        page.write_dl([(f"--{n}", load_verb(n).get_short_help_str(200)) for n in verb_names()])
    show(page.getvalue().rstrip())
