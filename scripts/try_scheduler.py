"""Has a real scheduler land a change in a scratch project, with the installed `automaton`.

Usage: python scripts/try_scheduler.py cron|systemd|launchd|schtasks

It adds one unit to your scheduler, waits up to five minutes, and removes the unit again.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAUNCHER = (
    Path.home() / ".local/bin" / ("automaton.cmd" if sys.platform == "win32" else "automaton")
)
SETTINGS = ("agent.command=echo 1 > value", "metric.command=cat value", "metric.exact=true")


def automaton(project: Path, *arguments: str) -> dict:
    argv = [LAUNCHER, *arguments, "--json"]
    result = subprocess.run(argv, cwd=project, stdout=subprocess.PIPE, timeout=600)
    if result.returncode:
        sys.exit(f"{arguments[0]} exited {result.returncode}:\n{result.stdout!a}")
    return json.loads(result.stdout)


def make_project(project: Path) -> None:
    project.mkdir()
    (project / "value").write_bytes(b"2\n")
    identity = ("-c", "user.name=Trial", "-c", "user.email=trial@localhost")
    for arguments in (["init"], ["add", "value"], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *arguments], cwd=project, check=True, capture_output=True)


def first_iteration(project: Path) -> dict | None:
    for _ in range(60):
        if iterations := automaton(project, "--log", "trial")["iterations"]:
            return iterations[0]
        time.sleep(5)
    return None


def main(scheduler: str) -> None:
    with tempfile.TemporaryDirectory(dir=Path.home(), ignore_cleanup_errors=True) as scratch:
        project = Path(scratch, "100% café")
        make_project(project)
        automaton(project, "--create-loop", "trial", "--trust", *(f"--set={s}" for s in SETTINGS))
        try:
            choice = ("--scheduler", scheduler, "--interval", "60")
            automaton(project, "--install-schedule", "trial", *choice)
            iteration = first_iteration(project)
            checkup = automaton(project, "--doctor", "trial")
        finally:
            automaton(project, "--delete-loop", "trial")
    if not iteration or iteration["outcome"] != "landed":
        sys.exit(f"Nothing landed: {iteration!a}")
    if checkup["loops"][0]["seen_from"] != scheduler:
        sys.exit(f"The doctor's probe did not run under {scheduler}: {checkup!a}")
    print(f"{scheduler} fired a tick, and it landed.")


if __name__ == "__main__":
    main(*sys.argv[1:2] or sys.exit(__doc__))
