import sys

import click

from automaton.cli.options import json_option
from automaton.cli.output import progress, report
from automaton.errors import AutomatonError
from automaton.loops.config import config_file, load_config, save_setting
from automaton.outbound.sending import send, service_of


@click.command()
@click.argument("url", required=False)
@click.option("--off", is_flag=True, help="Forget URL, or every address.")
@json_option
def command(url: str | None, off: bool, as_json: bool) -> None:
    """Send notifications to an apprise URL, or try the addresses that are set.

    A new address is kept once a test message has got through. With - it is read from stdin, which
    keeps it out of your shell's history.
    """
    urls = load_config().notify.urls
    url = url and (sys.stdin.readline() if url == "-" else url).strip()
    if off:
        if url and url not in urls:
            raise AutomatonError("That address is not set.", f"See which are in {config_file()}.")
        urls = [known for known in urls if url and known != url]
    elif not (url or urls):
        raise AutomatonError(
            "No address is set, so nothing is sent.",
            "Give one, as in `automaton --notify ntfy://TOPIC`.",
        )
    else:
        for address in [url] if url else urls:
            progress(f"Sending a test message to {service_of(address)}")
            send(address, "Automaton", "Notifications arrive here.", "info")
        urls = list(dict.fromkeys([*urls, *filter(None, [url])]))
    save_setting("notify", "urls", urls)
    services = [service_of(address) for address in urls]
    text = f"Notifications go to {', '.join(services)}" if urls else "Notifications are off."
    report(as_json, {"services": services}, text)
