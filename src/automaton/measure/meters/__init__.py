"""The metrics and guards that templates bring. Each runs as a command, in the sandbox."""

import importlib
import sys

from automaton.errors import AutomatonError
from automaton.system.text import plain

# Only the one that is asked for is imported: a guard runs on every iteration.
METERS = {
    "complexity": "complexity",
    "coverage": "coverage",
    "escapes": "escapes",
    "failing-tests": "outcomes",
    "mutation": "mutation",
    "profile": "benchmark",
    "public-names": "interface",
    "results": "benchmark",
    "size": "size",
    "tests-run": "outcomes",
    "type-errors": "type_errors",
}


def main(arguments: list[str]) -> int:
    try:
        if not arguments or arguments[0] not in METERS:
            raise AutomatonError("There is no such meter.", f"Name one of {', '.join(METERS)}.")
        name, *rest = arguments
        module = importlib.import_module(f"automaton.measure.meters.{METERS[name]}")
        meter = getattr(module, name.replace("-", "_"))
        if len(rest) > meter.__code__.co_argcount:
            raise AutomatonError(f"{name} got too many words.", "Put a command in quotes.")
        lines = list(meter(*rest))
    except AutomatonError as error:
        print(error, file=sys.stderr)
        return 2
    sys.stdout.buffer.write("".join(f"{plain(line)}\n" for line in lines).encode())
    return 0
