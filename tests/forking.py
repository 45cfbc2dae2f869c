"""Running the command in a process of its own without paying for its imports each time.

Imports are half of what a command costs, and the tests run thousands. So each is forked from a
server that has done nothing but import.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_VERBS = "setup tick status history run deciding".split()
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *(
            __name__,
            "automaton.cli.main",
            "automaton.agents.command",
            "filelock",
            "jinja2.sandbox",
            "psutil",
        ),
        *(f"automaton.cli.verbs.{verb}" for verb in _VERBS),
    ]
)


def run_forked(arguments, cwd, stdin, env):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_text(stdin)
        child = _SERVER.Process(target=_command, args=(arguments, cwd, env, streams))
        child.start()
        child.join(600)
        if child.is_alive():
            child.kill()
        out, err = (stream.read_text() for stream in streams[1:])
        return subprocess.CompletedProcess(arguments, child.exitcode, out, err)


def _command(arguments, cwd, env, streams):
    from automaton.__main__ import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None
    for number, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
        with path.open(mode) as stream:
            os.dup2(stream.fileno(), number)
    sys.stdin = os.fdopen(0)
    sys.argv = ["automaton", *arguments]
    sys.exit(main())
