"""Looking after the installation."""

import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import metadata
from pathlib import Path

import click

from automaton import paths
from automaton.cli.main import MUST_FIX
from automaton.cli.options import json_option, project_option
from automaton.cli.output import emit, has_terminal, progress, report, show, warn
from automaton.cli.working import at_work
from automaton.errors import AutomatonError, OutOfTime
from automaton.forges.sending import send, service_of
from automaton.install.releases import Installation, Release
from automaton.install.self_made import carry_over, release_self_made
from automaton.install.skill import install_skill
from automaton.install.uninstalling import uninstall
from automaton.install.updating import update
from automaton.loops.config import config_file, load_config, save_setting
from automaton.loops.loop_json import load_definition
from automaton.loops.own import own_loops
from automaton.loops.trust import is_trusted
from automaton.queue.unmerged import count_unmerged
from automaton.store.records import Ended
from automaton.store.register import find_loop, known_loops
from automaton.system.files import Busy
from automaton.tour import tour
from automaton.workspaces.context import Context


@click.command("doctor")
@click.argument("name", required=False)
@project_option
@click.option("--skip-checks", is_flag=True, help="Run no hook, gate or metric.")
@click.option("--probe", is_flag=True, hidden=True)
@json_option
def doctor_verb(
    name: str | None, project: Path | None, skip_checks: bool, probe: bool, as_json: bool
) -> int:
    """Find out why ticks do not come or do not work, and how to mend it."""
    from automaton.install.doctor.checkup import check_up, render_checkup
    from automaton.install.doctor.probe import answer_probe

    loops = [find_loop(name, project)] if name else known_loops(project)
    if probe and name:
        emit(answer_probe(loops[0], progress))
        return 0
    checkup = check_up(loops, not skip_checks, progress)
    report(as_json, checkup, render_checkup(checkup, shutil.get_terminal_size((100, 24)).columns))
    return 0 if checkup.ok else MUST_FIX


@click.command("tour")
@json_option
def tour_verb(as_json: bool) -> None:
    """Watch a cheat get turned away and a real change land, on a sample project. It is free."""
    iterations = tour(warn if as_json else show)
    if as_json:
        emit({"iterations": iterations})


@click.command("notify")
@click.argument("url", required=False)
@click.option("--off", is_flag=True, help="Forget URL, or every address.")
@json_option
def notify_verb(url: str | None, off: bool, as_json: bool) -> None:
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


_PATIENCE_SECONDS = 60
_EXTRAS = sorted(set(metadata("automaton-loops").get_all("Provides-Extra") or ()) - {"dev"})


@click.command("update")
@click.option("--extra", "extras", type=click.Choice(_EXTRAS), multiple=True, help="Add an extra.")
@click.option("--no-loop", is_flag=True, help="Never create the self-improvement loop.")
@click.option("--skill", is_flag=True, help="Only install the skill for your own coding agent.")
@click.option("--carry-over", "carrying", is_flag=True, hidden=True)
@json_option
def update_verb(
    extras: tuple[str, ...], no_loop: bool, skill: bool, carrying: bool, as_json: bool
) -> None:
    """Build the newest Automaton, test it, and switch to it."""
    if skill:
        if extras or no_loop:
            raise click.UsageError("--skill updates nothing else, so it takes no other option.")
        places = list(map(str, install_skill()))
        report(as_json, {"skills": places}, "\n".join(f"The skill is in {p}" for p in places))
        return
    installation = Installation(paths.installation())
    if not installation.current():
        raise AutomatonError(
            "This Automaton was not installed by install.sh.",
            "Update it, and add extras such as automaton-loops[apprise], as you installed it.",
        )
    if carrying:
        _with_own_loops(partial(carry_over, say=show), wait=_PATIENCE_SECONDS)
        return
    done = update(installation, progress, extras=extras, no_loop=no_loop)
    new = done.release if done.changed else None
    if not new:
        with suppress(Busy):
            new = _with_own_loops(release_self_made, wait=0)
    commit = (new or done.release).commit
    text = f"Updated to {commit[:12]}." if new else f"Up to date, at {commit[:12]}."
    report(as_json, {"commit": commit, "changed": new is not None}, text)


def _with_own_loops(release: Callable[[Context], Release | None], wait: float) -> Release | None:
    """The release of the first that has one. Only one loop's changes can be live."""
    for loop in own_loops():
        definition = load_definition(loop)
        if is_trusted(loop, definition) and count_unmerged(loop, definition.base or ""):
            try:
                with at_work(loop, wait) as context:
                    if done := release(context):
                        return done
            except (Ended, OutOfTime) as ended:
                raise AutomatonError(
                    f"The changes of {loop.name} are not live. {ended}", "A later tick tries again."
                ) from None
    return None


@click.command("uninstall")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def uninstall_verb(yes: bool, as_json: bool) -> None:
    """Remove the command, schedules and caches. Every project keeps its history."""
    if not yes and not has_terminal():
        raise AutomatonError("Nothing was removed.", "Confirm with `automaton --uninstall --yes`.")
    if not yes and not click.confirm("Remove Automaton and all of its schedules?", err=True):
        return
    done = uninstall()
    lines = [f"Removed {what}" for what in done.removed]
    lines += [f"Left {path}: {what}" for path, what in done.left.items()]
    report(as_json, done, "\n".join(lines) or "There was nothing to remove.")
