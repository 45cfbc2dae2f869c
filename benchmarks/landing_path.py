"""How much of Automaton runs for one warm, trivial landing. The counts do not depend on timing.

    python benchmarks/landing_path.py

It counts the package that this Python imports, so another checkout's Python measures that one.
"""

import inspect
import json
import sys
import threading
from collections import Counter
from itertools import dropwhile
from pathlib import Path
from types import CodeType, FrameType

from scratch import scratch

GATE = "true gate"
SETTINGS = {
    "agent.command": "echo $(($(cat value) - 1)) > value",
    "gates": [GATE],
    "metric.command": "cat value",
    "metric.exact": True,
}
# From Python 3.12 on these have no frame, and the counts should not depend on the version.
INLINED = ("<listcomp>", "<dictcomp>", "<setcomp>")


class Trace:
    """The package's functions that are called in any thread, and the git commands that start."""

    def __init__(self, package: Path) -> None:
        self.prefix = f"{package}/"
        self.called: set[str] = set()
        self.git: list[str] = []
        self.to_the_gate: list[str] = []

    def is_function(self, code: CodeType) -> bool:
        """The bodies of modules and classes are not."""
        return (
            code.co_filename.startswith(self.prefix)
            and bool(code.co_flags & inspect.CO_OPTIMIZED)
            and code.co_name not in INLINED
        )

    def name(self, code: CodeType) -> str:
        return f"{code.co_filename.removeprefix(self.prefix)}:{code.co_qualname}"

    def see(self, frame: FrameType, event: str, _: object) -> None:
        if event != "call" or not self.is_function(code := frame.f_code):
            return
        self.called.add(self.name(code))
        if code.co_name == "run_git":
            words = frame.f_locals["arguments"]
            self.git.append(next(w for w in words if not w.startswith("-") and "=" not in w))
        if code.co_qualname == "Shell.run" and GATE in str(frame.f_locals["command"]):
            stack = (each.frame.f_code for each in reversed(inspect.stack(0)))
            names = map(self.name, filter(self.is_function, stack))
            self.to_the_gate = list(dropwhile(lambda name: name != "tick.py:tick", names))

    def summary(self) -> str:
        named = [name for name in self.called if not name.endswith(">")]
        verbs = ", ".join(f"{count} {verb}" for verb, count in Counter(self.git).most_common())
        return (
            f"files: {len({name.partition(':')[0] for name in self.called})}\n"
            f"functions: {len(self.called)}, of which {len(named)} have a name\n"
            f"git calls: {len(self.git)} ({verbs})\n"
            f"calls from the tick to the gate: {len(self.to_the_gate) - 1}\n  "
        ) + "\n  ".join(self.to_the_gate)


def traced_tick(output: Path) -> None:
    import automaton.__main__

    trace = Trace(Path(automaton.__main__.__file__).parent)
    sys.argv[1:] = ["--tick", "bench", "--json"]
    threading.setprofile(trace.see)
    sys.setprofile(trace.see)
    automaton.__main__.main()
    sys.setprofile(None)
    output.write_text(trace.summary())


def main() -> None:
    with scratch() as place:
        place.commit({"value": "100\n"})
        place.create("bench", SETTINGS)
        for _ in range(2):
            place.iterate("bench")
        output = place.folder / "counts"
        record = json.loads(place.run(sys.executable, str(Path(__file__).resolve()), str(output)))
        if record["outcome"] != "landed":
            sys.exit(f"The tick did not land: {record}")
        print(output.read_text())


if __name__ == "__main__":
    if sys.argv[1:]:
        traced_tick(Path(sys.argv[1]))
    else:
        main()
