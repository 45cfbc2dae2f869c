import os
from pathlib import Path

import click

from automaton.cli.completing import SCRIPTS, complete

_SHELLS = ("bash", "zsh", "fish")


@click.command()
@click.argument("shell", type=click.Choice(_SHELLS), required=False)
@click.argument("words", nargs=-1, metavar="")
@click.option("--complete", "completing", is_flag=True, hidden=True)
def command(shell: str | None, words: tuple[str, ...], completing: bool) -> None:
    """Print the script that completes verbs, options and loop names in your shell.

    \b
    bash, in ~/.bashrc:                eval "$(automaton --completion bash)"
    zsh, in ~/.zshrc after compinit:   eval "$(automaton --completion zsh)"
    fish, in config.fish:              automaton --completion fish | source
    """
    if completing:
        for line in complete(list(words) or [""]):
            click.echo(line)
        return
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if shell not in _SHELLS or words:
        raise click.UsageError(f"Name one shell: {', '.join(_SHELLS)}.")
    click.echo((SCRIPTS / f"automaton.{shell}").read_text(encoding="utf-8"), nl=False)
