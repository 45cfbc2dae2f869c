#!/usr/bin/env python3
"""Show where the loops stand: the same as `automaton --status`."""

import shutil
import subprocess
import sys
from pathlib import Path

command = shutil.which("automaton") or str(Path.home() / ".local" / "bin" / "automaton")
if not Path(command).exists():
    sys.exit("Automaton is not installed. Run `sh install.sh` first.")
sys.exit(subprocess.call([command, "--status", *sys.argv[1:]]))
