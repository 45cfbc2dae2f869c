"""Seeing that an installation has its self-improvement loop, unless the user has opted out."""

from automaton.errors import AutomatonError
from automaton.install.releases import Installation
from automaton.iteration.own.offering import note_template
from automaton.loops import lifecycle, trust
from automaton.loops.loop_json import load_definition
from automaton.loops.own import TEMPLATE
from automaton.loops.templates import find_template
from automaton.schedulers.schedule import choose_scheduler, install_schedule
from automaton.store.loop import Loop, own_loop
from automaton.store.register import entry_in
from automaton.store.views import restore


def wish_for_loop(installation: Installation) -> str:
    """`wanted`, `declined` or `deleted`. Earlier releases noted only that they made the loop."""
    if wish := installation.wish():
        return wish
    if own_loop().definition_file.exists() or entry_in(own_loop().private):
        return "wanted"
    return "deleted" if (installation.releases / "loop-created").exists() else "declined"


def provide_loop(installation: Installation) -> None:
    """A failure is a warning, and the next update goes on from there."""
    try:
        if wish_for_loop(installation) == "wanted":
            installation.note_wish("wanted")
            _provide(installation, own_loop())
    except (AutomatonError, OSError) as error:
        print(f"Warning: the self-improvement loop is not fully set up. {AutomatonError.of(error)}")


def _provide(installation: Installation, loop: Loop) -> None:
    """Each step is taken once for each folder, so a loop that the user has unscheduled stays so."""
    created, put_on = (installation.releases / f"loop-{step}" for step in ("created", "scheduled"))
    if not loop.definition_file.exists():
        for step in (created, put_on):
            step.unlink(missing_ok=True)
        restore(loop)
        if not loop.definition_file.exists():
            lifecycle.create_loop(loop.name, loop.project, find_template(TEMPLATE), [])
            note_template(loop)
        print(f"Set up the self-improvement loop in {loop.folder}.")
    if not created.exists():
        if not trust.was_ever_approved(loop):
            trust.approve(loop, load_definition(loop))
        created.touch()
    if not put_on.exists():
        interval = load_definition(loop).schedule.interval_seconds
        for warning in install_schedule(loop, choose_scheduler(loop, None), interval):
            print(f"Warning: {warning}")
        put_on.touch()


def note_choice(loop: Loop, wish: str) -> None:
    """The user has created or deleted `loop`. If it is the installer's, updates keep to that."""
    installation = Installation(loop.project)
    if loop == own_loop() and installation.current():
        installation.note_wish(wish)
        for step in ("created", "scheduled"):
            (installation.releases / f"loop-{step}").touch()
