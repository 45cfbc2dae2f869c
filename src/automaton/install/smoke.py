"""A release's smoke test: every module loads, and the command lands a change in a scratch home."""

import importlib
import json
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

import automaton
from automaton import paths
from automaton.system import process
from automaton.system.git.running import run_git

_AGENT = "echo 1 > value"
_METRIC = "read -r value < value; echo $value"


def main() -> None:
    for module in pkgutil.walk_packages(automaton.__path__, "automaton."):
        importlib.import_module(module.name)
    # This also caches their bytecode, which the installer skips and a sandbox could not write.
    importlib.import_module("pytest")
    with tempfile.TemporaryDirectory() as scratch:
        _land_a_change(Path(scratch).resolve())


def _land_a_change(home: Path) -> None:
    project = home / "project"
    project.mkdir()
    (project / "value").write_bytes(b"2\n")
    private = {name: str(home / name) for name in paths.pinned()}
    private |= {"GIT_CONFIG_GLOBAL": os.devnull, "AUTOMATON_LAUNCHER": ""}
    identity = ("-c", "user.name=Automaton", "-c", "user.email=automaton@localhost")
    for arguments in (["init"], ["add", "value"], [*identity, "commit", "-m", "Start"]):
        run_git(project, *arguments, env=private)

    def command(*arguments: str) -> dict[str, object]:
        argv = [sys.executable, "-I", "-m", "automaton", *arguments, "--json"]
        result = process.run(argv, cwd=project, env=os.environ | private, timeout=300)
        if not result.ok:
            sys.exit(f"automaton {arguments[0]} {result.explain()}")
        return dict(json.loads(result.stdout))

    settings = (f"agent.command={_AGENT}", f"metric.command={_METRIC}", "metric.exact=true")
    command("--create-loop", "smoke", "--trust", *(f"--set={setting}" for setting in settings))
    if (tick := command("--tick", "smoke"))["outcome"] != "landed":
        sys.exit(f"A plain gain did not land: {tick}")
    command("--status")


if __name__ == "__main__":
    main()
