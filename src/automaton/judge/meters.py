"""`python -m automaton.judge.meters METER [ARGUMENT...]`. Stored definitions hold this name."""

import sys

from automaton.measure.meters import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
