"""The sandboxes, best first, and the choice between them."""

from automaton.errors import AutomatonError
from automaton.system.sandbox.bubblewrap import Bubblewrap
from automaton.system.sandbox.policy import Sandbox
from automaton.system.sandbox.unconfined import Unconfined

SANDBOXES: tuple[Sandbox, ...] = (Bubblewrap(),)


def choose_sandbox(mode: str) -> tuple[Sandbox, str | None]:
    """The sandbox for `sandbox.mode`, and a warning when that is none."""
    if mode == "off":
        return Unconfined(), "The sandbox is off: commands can read and write all that you can."
    problems = []
    for sandbox in SANDBOXES:
        if (problem := sandbox.problem()) is None:
            return sandbox, None
        problems.append(problem)
    cause = f"No sandbox works here: {'; '.join(problems)}."
    if mode == "required":
        raise AutomatonError(cause, "Install bubblewrap, or set sandbox.mode to auto.")
    return Unconfined(), f"{cause} Commands can read and write all that you can."
