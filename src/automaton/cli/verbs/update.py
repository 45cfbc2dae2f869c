from importlib.metadata import metadata

import click

from automaton import paths
from automaton.cli.options import json_option
from automaton.cli.output import progress, report
from automaton.cli.working import at_work
from automaton.errors import AutomatonError
from automaton.install.releases import Installation, Release
from automaton.install.self_made import release_self_made
from automaton.install.updating import update
from automaton.loops.loop import own_loop
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import is_trusted
from automaton.system.files import Busy

_EXTRAS = sorted(set(metadata("automaton-loops").get_all("Provides-Extra") or ()) - {"dev"})


@click.command()
@click.option("--extra", "extras", type=click.Choice(_EXTRAS), multiple=True, help="Add an extra.")
@json_option
def command(extras: tuple[str, ...], as_json: bool) -> None:
    """Build the newest Automaton, test it, and switch to it."""
    installation = Installation(paths.installation())
    if not installation.current():
        raise AutomatonError(
            "This Automaton was not installed by install.sh.",
            "Update it, and add extras such as automaton-loops[apprise], as you installed it.",
        )
    done = update(installation, progress, extras=extras)
    new = done.release if done.changed else _self_made()
    commit = (new or done.release).commit
    text = f"Updated to {commit[:12]}." if new else f"Up to date, at {commit[:12]}."
    report(as_json, {"commit": commit, "changed": new is not None}, text)


def _self_made() -> Release | None:
    loop = own_loop()
    if not loop.definition_file.exists() or not is_trusted(loop, load_definition(loop)):
        return None
    try:
        with at_work(loop, wait=0) as context:
            return release_self_made(context)
    except Busy:
        return None
