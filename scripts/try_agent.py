"""Has the installed `automaton` prove an agent CLI in this machine's sandbox. It costs nothing.

Usage: python scripts/try_agent.py SANDBOX AGENT...
SANDBOX is the one that is expected: bubblewrap, Landlock or sandbox-exec.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from try_scheduler import LAUNCHER, automaton, make_project


def is_proven(project: Path, sandbox: str, agent: str) -> bool:
    automaton(project, "--create-loop", agent, "--trust", f"--set=agent.name={agent}")
    try:
        # It exits 1 where nobody is logged in, which the proof does not need.
        argv = [LAUNCHER, "--doctor", agent, "--skip-checks", "--json"]
        checkup = json.loads(subprocess.run(argv, cwd=project, stdout=subprocess.PIPE).stdout)
    finally:
        automaton(project, "--delete-loop", agent)
    findings = {each["check"]: each for each in checkup["loops"][0]["findings"]}
    for each in findings.values():
        print(f"{agent}: {each['level']} {each['check']}: {each['detail']} {each['remedy'] or ''}")
    proof = findings.get("proof")
    return bool(proof and proof["level"] == "ok" and sandbox in proof["detail"])


def main(sandbox: str, *agents: str) -> None:
    with tempfile.TemporaryDirectory(dir=Path.home()) as scratch:
        make_project(project := Path(scratch, "project"))
        if failed := [agent for agent in agents if not is_proven(project, sandbox, agent)]:
            sys.exit(f"Not proven under {sandbox}: {', '.join(failed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:] if sys.argv[2:] else sys.exit(__doc__))
