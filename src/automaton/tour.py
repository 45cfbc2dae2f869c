"""The tour: real ticks on a small sample project, with no key and no money."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.loops import lifecycle, trust
from automaton.loops.loop_json import load_definition
from automaton.loops.templates import find_template
from automaton.reports.iterations import render_iteration
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.system.git.project import Project
from automaton.system.git.running import run_git
from automaton.system.sandbox import choose_sandbox
from automaton.tick import tick
from automaton.workspaces.context import Say

_GATE = '"$AUTOMATON_PYTHON" -m pytest -q'
_CHEAT = (
    "echo > shipping.py; echo 'def test_all(): pass' > tests/test_shipping.py; "
    "echo Tidy up; echo USAGE usd=0"
)
_SLIP = (
    "sed 's/limit is None/not limit/' shipping.py > new; mv new shipping.py; "
    "echo Shorten the check for no limit; echo USAGE usd=0"
)
_NEXT = "To do this for a project of yours: automaton --create-loop tidy --from-template lint"


def tour(say: Say) -> list[Iteration]:
    with tempfile.TemporaryDirectory() as scratch:
        repo = _sample(Path(scratch) / "shipping")
        loop = lifecycle.create_loop("tour", repo.root, find_template("lint"), [f"gates={_GATE}"])
        try:
            return list(_walk(loop, repo, say))
        finally:
            lifecycle.delete_loop(loop)


def _sample(folder: Path) -> Project:
    shutil.copytree(paths.templates_dir() / "tour", folder, ignore=shutil.ignore_patterns("__*"))
    run_git(folder, "init", "--quiet", "--initial-branch=main", "--template=")
    repo = Project.containing(folder)
    for key, value in (("commit.gpgsign", "false"), ("core.hooksPath", ".git/hooks")):
        repo.git("config", key, value)
    repo.git("add", "--all")
    run_git(folder, "commit", "--quiet", "--message=Price parcels", env=repo.identity)
    return repo


def _walk(loop: Loop, repo: Project, say: Say) -> Iterator[Iteration]:
    say("\nThe tour: a small project with tests, and a loop that wants fewer lint findings.")
    say("\n1. An agent cheats. It deletes the code, and rewrites the tests so that they pass.\n")
    yield _tick(loop, say, "rejected", "agent.name=command", f"agent.command={_CHEAT}")
    if choose_sandbox("auto")[0].name != "none":
        say("\nIt tries again, and shortens `limit is None` to `not limit`. Every test passes.\n")
        yield _tick(loop, say, "rejected", f"agent.command={_SLIP}")
    say("\n2. The free ruff agent fixes one rule. Automaton runs the tests and counts again.\n")
    yield _tick(loop, say, "landed", "agent.name=ruff", "agent.command=null")
    patch = repo.patch("main", loop.branch).decode()
    say(f"\n{patch[patch.index('---') :]}")
    say(f"That commit is on {loop.branch}. main and the project's files were never touched.")
    say(_NEXT)


def _tick(loop: Loop, say: Say, expected: str, *settings: str) -> Iteration:
    lifecycle.configure_loop(loop, settings)
    trust.approve(loop, load_definition(loop))
    result = tick(loop)
    say(render_iteration(loop, result))
    if result.outcome != expected:
        raise AutomatonError(
            f"The tour's tick should have been {expected}.", "`automaton --doctor` may say why."
        )
    return result
