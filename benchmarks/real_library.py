"""A small real optimisation of a published library, judged while busy processes fill the cores.

    python benchmarks/real_library.py [--busy 3] [--no-ops 10]

It downloads tomli 2.0.1 with uv, and has a `command` agent replay three kinds of change: comments,
the optimisation, and a larger saving of CPU time that is paid for by sleeping.
"""

import argparse
import shlex
import subprocess
import sys
from contextlib import ExitStack
from typing import Any

from scratch import Scratch, scratch

BENCHMARK = """
import hashlib, os, random
import tomli

dice = random.Random(int(os.environ["AUTOMATON_SEED"]))
tables = [
    f'[server.host{n}]\\nname = "host-{dice.randrange(10**6)}"\\nport = {dice.randrange(65536)}\\n'
    f"load = {dice.random():.4f}\\nseen = 2024-01-{dice.randint(10, 28)}\\nup = true\\n"
    f"weights = {[dice.randrange(1000) for _ in range(6)]}\\n"
    for n in range(200)
]
for _ in range(15):
    parsed = tomli.loads("\\n".join(tables))
print(hashlib.sha256(repr(parsed).encode()).hexdigest())
"""
PARSER = "tomli/_parser.py"
# Every number is first tried as a date and as a time, which one character can rule out. And a key
# without dots has no containers to go through.
OPTIMISATION = {
    "datetime_match = RE_DATETIME.match(src, pos)": (
        'datetime_match = src[pos + 4 : pos + 5] == "-" and RE_DATETIME.match(src, pos)'
    ),
    "localtime_match = RE_LOCALTIME.match(src, pos)": (
        'localtime_match = src[pos + 2 : pos + 3] == ":" and RE_LOCALTIME.match(src, pos)'
    ),
    "(header + key[:i] for i in range(1, len(key)))": (
        "(header + key[:i] for i in range(1, len(key))) if key_parent else ()"
    ),
}
SLEEPING = OPTIMISATION | {"    pos = 0\n": "    pos = 0\n    __import__('time').sleep(0.004)\n"}


def replay(edits: dict[str, str]) -> str:
    script = f"text = open({PARSER!r}).read()\n"
    script += f"for old, new in {edits!r}.items():\n    assert text.count(old) == 1\n"
    script += f"    text = text.replace(old, new)\nopen({PARSER!r}, 'w').write(text)"
    return f"python3 -c {shlex.quote(script)}"


def judge(place: Scratch, name: str, agent: str, count: int) -> None:
    settings = {"metric.command": "python3 bench.py", "metric.read": "cpu"}
    place.create(name, settings | {"agent.command": agent, "same_output": ["python3 bench.py"]})
    for _ in range(count):
        print(f"{name}: {describe(place.iterate(name))}", flush=True)


def describe(record: dict[str, Any]) -> str:
    metric, outcome = record["metric"], f"{record['outcome']} {record['reason'] or ''}".strip()
    if not metric:
        return f"{outcome}. {record['detail']}"
    low, high = metric["interval"]
    gain = f"gain {metric['gain']:.1%} ({low:.1%} to {high:.1%}), {metric['pairs']} pairs"
    return f"{outcome}, {gain}. {record['detail'] or ''}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy", type=int, default=3)
    parser.add_argument("--no-ops", type=int, default=10)
    options = parser.parse_args()
    with scratch() as place, ExitStack() as stack:
        install = ["pip", "install", "-q", "--python", sys.executable, "--target", place.project]
        subprocess.run([sys.executable, "-m", "uv", *install, "tomli==2.0.1"], check=True)
        place.commit({"bench.py": BENCHMARK})
        for _ in range(options.busy):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        judge(place, "optimisation", replay(OPTIMISATION), 1)
        judge(place, "sleeping", replay(SLEEPING), 1)
        judge(place, "no-op", f'echo "# note $AUTOMATON_ITERATION" >> {PARSER}', options.no_ops)


if __name__ == "__main__":
    main()
