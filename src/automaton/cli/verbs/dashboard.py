from contextlib import suppress
from pathlib import Path

import click

from automaton.cli.options import json_option, project_option
from automaton.cli.output import report, warn


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The default is any free one."
)
@click.option("--open", "browse", is_flag=True, help="Open it in your browser.")
@project_option
@json_option
def command(port: int, browse: bool, project: Path | None, as_json: bool) -> None:
    """Serve live pages for all loops, to this machine only, until Ctrl-C."""
    from automaton.reports.dashboard.server import open_dashboard

    server, url = open_dashboard(project, port)
    report(as_json, {"url": url}, url)
    warn("Whoever has this address can merge and roll back. Ctrl-C ends the dashboard.")
    if browse:
        click.launch(url)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
