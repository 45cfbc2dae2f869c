"""The loops that improve Automaton itself: the installer's, and any made from its template."""

from automaton import paths
from automaton.store.loop import Loop, loops_folder, own_loop
from automaton.store.state import load_state

TEMPLATE = "self-improvement"


def is_own(loop: Loop) -> bool:
    """A loop's folder keeps its template's `about.json`, whatever the loop is called."""
    if loop.project != paths.installation():
        return False
    from automaton.loops.templates import about, find_template

    return loop == own_loop() or about(loop.folder).is_for == find_template(TEMPLATE).about.is_for


def own_loops() -> list[Loop]:
    """Those that are running come first, and among them the installer's."""
    files = sorted(loops_folder(paths.installation()).glob("*/loop.json"))
    loops = filter(is_own, (Loop(file.parent.name, paths.installation()) for file in files))
    return sorted(loops, key=lambda one: (load_state(one).status != "running", one != own_loop()))
