"""Three measures of Automaton's own source, as a command that runs in a checkout of it.

    python -I -m automaton.iteration.own.measures NAME [BAR]

It lists where there is most to gain, and then the value. With a BAR, it fails unless the value is
lower. It is the live release's code that runs, whatever the checkout holds.
"""

import json
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from automaton import paths
from automaton.measure.meters.complexity import complexity
from automaton.measure.meters.project import NO_LIMIT
from automaton.measure.meters.suite import watch
from automaton.system import process
from automaton.system.git.running import run_git

QUICK_TESTS = 'PYTHONPATH=src "$AUTOMATON_PYTHON" -m pytest --quick -q'
_OF_THE_MACHINE = "automaton/system/survivors.py"
"""Its work grows with the number of processes that happen to be running."""
Reading = tuple[float, list[tuple[str, str]]]
"""The value, and the places to work on: each a file, with what is to be done there."""


def _complexity() -> Reading:
    *lines, total = complexity("10")
    found = filter(
        None, (re.fullmatch(r"- (\S+):\d+ (\S+) has complexity (\d+)", x) for x in lines)
    )
    return float(total.split()[-1]), [
        (each[1], f"Simplify `{each[2]}`, whose cyclomatic complexity is {each[3]}, toward 10.")
        for each in found
    ]


def _untested() -> Reading:
    """The statements that no quick test runs which passes and reaches an assertion."""
    notes = watch(QUICK_TESTS, "checking")
    statements = next(note["statements"] for note in notes if "statements" in note)
    checking = (note for note in notes if note.get("passed") and note["asserted"])
    ran = {(name, line) for note in checking for name, line in note["ran"]}
    missed = Counter(n for n, lines in statements.items() for line in lines if (n, line) not in ran)
    return missed.total(), [
        (
            name,
            f"Add tests, marked `pytest.mark.quick`, that check what it does. No quick test runs "
            f"{count} of its statements. Call the code in the test's own process.",
        )
        for name, count in missed.most_common()
    ]


def _instructions() -> Reading:
    """Python's instructions in one warm tick that lands a change, its imports included."""
    source = Path("src").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (project := home / "project").mkdir()
        (project / "value").write_bytes(b"9\n")
        variables = {name: value for name, value in os.environ.items() if "AUTOMATON" not in name}
        variables |= {name: str(home / name) for name in paths.pinned()}
        variables |= {"HOME": scratch, "PYTHONPATH": str(source), "PYTHONHASHSEED": "0"}
        identity = ("-c", "user.name=Automaton", "-c", "user.email=automaton@localhost")
        for arguments in (["init"], ["add", "value"], [*identity, "commit", "-m", "Start"]):
            run_git(project, *arguments)

        def python(*arguments: str) -> str:
            argv = [sys.executable, "-P", "-X", f"pycache_prefix={home / 'bytecode'}", *arguments]
            result = process.run(argv, cwd=project, env=variables, timeout=NO_LIMIT)
            if not result.ok:
                sys.exit(f"The tick {result.explain()}")
            return result.out

        settings = (
            "agent.command=echo $(($(cat value) - 1)) > value",
            *("gates=true", "metric.command=cat value", "metric.exact=true", "sandbox.mode=off"),
        )
        python(
            "-m", "automaton", "--create-loop", "m", "--trust", *(f"--set={s}" for s in settings)
        )
        python("-m", "automaton", "--tick", "m")
        counter = Path(__file__).with_name("counting.py")
        python(str(counter), str(source), str(home / "counts"), "--tick", "m")
        if run_git(project, "show", "automaton/m:value").out.strip() != "7":
            sys.exit("The ticks did not land their changes.")
        counts = Counter[str](json.loads((home / "counts").read_bytes()))
    del counts[_OF_THE_MACHINE]
    return counts.total(), [
        (
            f"src/{name}",
            f"Make a tick cheaper. Of its {counts.total():,} Python instructions, {count:,} run in "
            "this file, or in the libraries that it calls and imports.",
        )
        for name, count in counts.most_common()
        if name and count > counts.total() / 100
    ]


MEASURES: dict[str, Callable[[], Reading]] = {
    "complexity": _complexity,
    "untested": _untested,
    "instructions": _instructions,
}


def main(name: str, bar: str | None = None) -> None:
    value, places = MEASURES[name]()
    if bar is None:
        print(json.dumps([value, places]))
    elif value >= float(bar):
        sys.exit(f"The measure `{name}` is {value:,.0f}, and has to be below {float(bar):,.0f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
