"""Choosing the sandbox for a test, the way a machine would: by what works on it."""

import os
from pathlib import Path

import pytest

from automaton.system.sandbox.landlock import Landlock
from tests.support import require


def use_sandbox(name):
    """Make `auto` choose `name`. Returns the value for `sandbox.mode`."""
    if name == "bubblewrap":
        require("bwrap")
    elif name == "Landlock":
        if problem := Landlock().problem():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)
        forbid_bubblewrap()
    return "off" if name == "none" else "required"


def forbid_bubblewrap():
    program = Path.home() / "bin" / "bwrap"
    program.write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2\nexit 1\n")
    program.chmod(0o755)
