"""As `sitecustomize`, this profiles every Python that a command starts."""

import atexit
import cProfile
import os


def finish() -> None:
    PROFILER.disable()
    PROFILER.dump_stats(f"{FOLDER}/{os.getpid()}.pstats")


FOLDER = os.environ["AUTOMATON_PROBE"]
PROFILER = cProfile.Profile()
atexit.register(finish)
PROFILER.enable()
