"""The metrics and guards that templates bring. Each runs as a command, in the sandbox."""

import importlib
import inspect
import sys

from automaton.errors import AutomatonError
from automaton.system.text import plain

# Only the one that is asked for is imported: a guard runs on every iteration.
METERS = {
    "complexity": "complexity",
    "coverage": "coverage",
    "escapes": "escapes",
    "failing-tests": "outcomes",
    "lint": "lint",
    "mutants": "mutants",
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
        options = {"own": True} if "--own" in rest else {}
        words = [word for word in rest if word != "--own"]
        try:
            inspect.signature(meter).bind(*words, **options)
        except TypeError:
            raise AutomatonError(
                f"{name} got too many words.", "Put a command in quotes."
            ) from None
        lines = list(meter(*words, **options))
    except AutomatonError as error:
        print(error, file=sys.stderr)
        return 2
    sys.stdout.buffer.write("".join(f"{plain(line)}\n" for line in lines).encode())
    return 0
