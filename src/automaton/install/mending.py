"""Run by a release once it is live: rewrites what earlier releases wrote, where that differs."""

import json
import re
from contextlib import suppress
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.install.leftovers import leftovers
from automaton.install.own_loop import provide_loop
from automaton.install.releases import Installation, write_launcher
from automaton.install.skill import installed_skills, write_skill
from automaton.iteration.own.offering import offer_template
from automaton.loops import trust
from automaton.loops.lifecycle import configure_loop, end_tick
from automaton.loops.loop_json import load_definition
from automaton.loops.own import is_own
from automaton.loops.templates import find_template
from automaton.schedulers.schedule import mend_schedule
from automaton.store.loop import Loop
from automaton.store.register import registered
from automaton.store.state import JOURNAL
from automaton.system.files import Busy

_SOURCE = "/src/automaton/"


def main() -> None:
    write_launcher(installation := Installation(paths.installation()))
    for loop in registered():
        try:
            _mend(loop)
        except (AutomatonError, OSError) as error:
            print(f"Warning: {loop.name} was left as it is. {error}")
        for place in leftovers(loop):
            print(f"No longer used, and yours to delete: {place}")
    provide_loop(installation)
    try:
        write_skill(installed_skills())
    except OSError as error:
        print(f"Warning: the skill was left as it is. {AutomatonError.of(error)}")


def _mend(loop: Loop) -> None:
    is_here = loop.project == paths.installation() and loop.definition_file.exists()
    if is_here and loop.store.refusal:
        # An earlier release's tick blocks the new seals, and the next must not go without.
        print(f"Stopping the tick of {loop.name}")
        end_tick(loop)
    mend_schedule(loop)
    if is_here:
        _follow_moved_source(loop)
    if is_here and is_own(loop):
        _offer(loop)


def _offer(loop: Loop) -> None:
    """If a tick is at work, or was cut off, the next one makes the offer."""
    with suppress(Busy), loop.locked():
        if not loop.store.read(JOURNAL).in_flight and (offer := offer_template(loop)):
            show, take = (loop.command(verb, offer.iteration) for verb in ("show", "apply"))
            print(
                f"There is a newer definition for {loop.name}, which keeps your own settings. "
                f"Read it with {show}, and take it with {take}."
            )


def _follow_moved_source(loop: Loop) -> None:
    """The seals on Automaton's own source name its files, which a release may have moved."""
    definition, release = load_definition(loop), Path(__file__).parents[1]
    own = [name for name in definition.sealed if re.fullmatch(rf"{_SOURCE}[\w/.]+", name)]
    if moved := [name for name in own if not (release / name.removeprefix(_SOURCE)).exists()]:
        kept = [name for name in definition.sealed if name not in moved]
        sealed = dict.fromkeys([*find_template("self-improvement").read()["sealed"], *kept])
        was_approved = trust.is_trusted(loop, definition)
        definition = configure_loop(loop, [f"sealed={json.dumps(list(sealed))}"])
        if was_approved:
            trust.approve(loop, definition)


if __name__ == "__main__":
    main()
