#!/usr/bin/env python3
"""The `automaton` command under another name: it takes every verb, and else shows the status."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

folders = [str(Path.home() / ".local" / "bin"), *os.get_exec_path()]
command = shutil.which("automaton", path=os.pathsep.join(folders))
if not command:
    sys.exit("Automaton is not installed. Run `sh install.sh` first.")

words = sys.argv[1:]
if all(word.partition("=")[0] in ("--json", "--project") for word in words if word[:1] == "-"):
    # What is left is either a verb without its dashes, or the name of a loop.
    table = Path(__file__).resolve().parents[1] / "src/automaton/cli/verbs/__init__.py"
    verbs = " ".join(runpy.run_path(str(table))["VERBS"].values()).split()
    if not set(words) & set(verbs):
        words.insert(0, "--status")

if sys.platform == "win32":
    sys.exit(subprocess.call([command, *words]))
os.execv(command, [command, *words])
