"""How to start Automaton itself, from a stub or from a layer that may not import a tick."""

import os
import sys


def own_command() -> list[str]:
    """An installation's launcher outlives each release, so it is preferred where it started us."""
    if launcher := os.environ.get("AUTOMATON_LAUNCHER"):
        return [launcher]
    # -P keeps the current folder, which may be a project, off the import path.
    return [sys.executable, "-P", "-m", "automaton"]
