"""Choosing a test's sandbox as a machine would, by what works on it, and judging in-process."""

import os
from pathlib import Path

import msgspec
import pytest

from automaton.iteration.admission import open_context
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.repository import open_repository
from automaton.system.sandbox.landlock import Landlock
from automaton.system.scope import Scope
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


def context_for(project, sandbox="none", **keys):
    """What a tick would work with, for a loop with these keys of `loop.json`."""
    keys = {"name": "demo", "base": "main", "sandbox": {"mode": use_sandbox(sandbox)}, **keys}
    loop = Loop("demo", project.path)
    loop.private.mkdir(parents=True, exist_ok=True)
    project.write({".automaton/.gitignore": "*\n"})
    context = open_context(loop, msgspec.convert(keys, Definition), Scope(loop.private), print)
    context.repo.tip("main")
    return context


def committed(context, project, files):
    """A new commit on the base, which the private repository has too."""
    project.commit(files)
    return context.repo.tip("main")


def private_repository(project):
    repo = open_repository(Loop("demo", project.path))
    repo.tip("main")
    return repo
