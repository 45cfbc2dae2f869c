"""Run by a release once it is live: rewrites what earlier releases wrote, where that differs."""

import json
import re
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.install.releases import Installation, write_launcher
from automaton.loops import trust
from automaton.loops.lifecycle import configure_loop, end_tick
from automaton.loops.loop_json import load_definition
from automaton.loops.templates import find_template
from automaton.schedulers.schedule import mend_schedule
from automaton.store.loop import Loop
from automaton.store.register import registered

_SOURCE = "/src/automaton/"


def main() -> None:
    write_launcher(Installation(paths.installation()))
    for loop in registered():
        try:
            is_own = loop.project == paths.installation() and loop.definition_file.exists()
            if is_own and loop.store.refusal:
                # An earlier release's tick blocks the new seals, and the next must not go without.
                print(f"Stopping the tick of {loop.name}")
                end_tick(loop)
            mend_schedule(loop)
            if is_own:
                _follow_moved_source(loop)
        except (AutomatonError, OSError) as error:
            print(f"Warning: {loop.name} was left as it is. {error}")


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
