"""No sandbox: commands get a scrubbed environment and a private home, and nothing more."""

from collections.abc import Sequence

from automaton.system.sandbox.policy import Policy


class Unconfined:
    name = "none"
    mounts = False
    contains = False

    def problem(self) -> str | None:
        return None

    def warning(self) -> str:
        return "Commands can read and write all that you can."

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        return list(argv)
