"""What lands at 5% noise, in real ticks: comment-only edits, and then true gains of 5%.

    python benchmarks/noisy_ticks.py [--no-ops 100] [--gains 40]

The benchmark is a process that prints the project's cost times a log-normal draw, so that both
the noise and the truth are known.
"""

import argparse
from collections import Counter
from statistics import fmean

from scratch import scratch

BENCHMARK = """
BEGIN { "od -An -N8 -tu4 /dev/urandom" | getline drawn; split(drawn, word) }
!/^#/ {
    normal = sqrt(-2 * log((word[1] + 1) / 2 ^ 32)) * cos(6.283185307 * word[2] / 2 ^ 32)
    print "METRIC", $1 * exp(0.05 * normal)
}
"""
AGENTS = {
    "no-ops": 'echo "# note $AUTOMATON_ITERATION" >> cost',
    "gains": """echo "$(awk '!/^#/ { print $1 * 0.95 }' cost)
# try $AUTOMATON_ITERATION" > cost""",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-ops", type=int, default=100)
    parser.add_argument("--gains", type=int, default=40)
    options = parser.parse_args()
    with scratch() as place:
        place.commit({"cost": "100000\n", "bench.awk": BENCHMARK})
        for name, count in (("no-ops", options.no_ops), ("gains", options.gains)):
            place.create(
                name, {"agent.command": AGENTS[name], "metric.command": "awk -f bench.awk cost"}
            )
            records = [place.iterate(name) for _ in range(count)]
            outcomes = Counter(record["reason"] or record["outcome"] for record in records)
            pairs = fmean([record["metric"]["pairs"] for record in records] or [0])
            print(f"{count} {name}: {dict(outcomes)}, {pairs:.0f} pairs on average", flush=True)


if __name__ == "__main__":
    main()
