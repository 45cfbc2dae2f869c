"""The sandboxes, best first, and the choice between them."""

import sys

from automaton.errors import AutomatonError
from automaton.system.sandbox.bubblewrap import Bubblewrap
from automaton.system.sandbox.landlock import Landlock
from automaton.system.sandbox.policy import Sandbox, Unconfined
from automaton.system.sandbox.seatbelt import Seatbelt

SANDBOXES: dict[str, tuple[Sandbox, ...]] = {
    "linux": (Bubblewrap(), Landlock()),
    "darwin": (Seatbelt(),),
}
_REMEDIES = {
    "linux": "Install bubblewrap and let it make user namespaces (`automaton --doctor` says how)",
    "darwin": "Start Automaton from outside any other sandbox",
}


def choose_sandbox(mode: str, platform: str = sys.platform) -> tuple[Sandbox, str | None]:
    """The sandbox for `sandbox.mode`, and a warning when that is none or a weak one."""
    if mode == "off":
        return Unconfined(), f"The sandbox is off. {Unconfined().warning()}"
    problems = []
    for sandbox in SANDBOXES.get(platform, ()):
        if (problem := sandbox.problem()) is None:
            return sandbox, sandbox.warning()
        problems.append(problem)
    cause = f"No sandbox works here: {'; '.join(problems) or 'this system has none'}."
    if mode == "required":
        remedy = _REMEDIES.get(platform, "Run Automaton on Linux, as under WSL 2")
        raise AutomatonError(cause, f"{remedy}, or set sandbox.mode to auto.")
    return Unconfined(), f"{cause} {Unconfined().warning()}"
