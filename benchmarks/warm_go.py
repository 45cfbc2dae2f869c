"""A warm tick on a Go module of one function, beside the user's own test run after the same edit.

Usage: .venv/bin/python benchmarks/warm_go.py [ROUNDS], with `go` on PATH.
"""

import statistics
import sys
import time
from collections.abc import Callable

from scratch import scratch

FILES = {
    "go.mod": "module demo\n",
    "a.go": "package demo\n\nfunc A() int { return 1 }\n",
    "a_test.go": 'package demo\n\nimport "testing"\n\n'
    "func TestA(t *testing.T) { if A() != 1 { t.Fail() } }\n",
    "value": "1000\n",
}
EDIT = 'n=$(($(cat value) - 1)); echo $n > value; echo "func F$n() int { return $n }" >> a.go'


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main(rounds: int) -> None:
    with scratch() as place:
        place.commit(FILES)
        settings = {"agent.command": EDIT, "gates": ["go test ./..."], "limits.waiting": 1000}
        place.create("go", settings | {"metric.command": "cat value", "metric.exact": True})

        def tick() -> None:
            assert place.iterate("go")["outcome"] == "landed"

        def own() -> None:
            place.run("sh", "-c", f"cd ../own; {EDIT}; go test ./...")

        place.run("git", "clone", "-q", ".", "../own")
        tick()
        own()
        pairs = [(timed(own), timed(tick)) for _ in range(rounds)]
    users, ticks = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
    print(f"The user's own run: {users:.2f} s")
    print(f"A warm tick:        {ticks:.2f} s, against a target of {1.5 * users + 1:.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
