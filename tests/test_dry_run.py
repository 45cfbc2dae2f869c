import time

import pytest

from automaton.store.loop import Loop
from automaton.store.money import spent_today
from tests.support import DECREMENT


def everything(*folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.name != "tick.lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths if path.is_file()}


@pytest.mark.parametrize("mode", ["auto", pytest.param("off", marks=pytest.mark.slow)])
def test_a_dry_run_goes_all_the_way_and_leaves_no_trace(project, mode):
    project.loop(f"git log -1 && {DECREMENT}", land__mode="merge", sandbox__mode=mode)
    project.write({"hook": "#!/bin/sh\necho hooked > notes\n", "notes": "unsaved\n"})
    (project.path / ".git/hooks/pre-commit").symlink_to("../../hook")
    loop = Loop("demo", project.path)
    before = everything(project.path, loop.private)

    result = project.json("--tick", "demo", "--dry-run", code=0)

    assert (result["outcome"], result["metric"]["after"]) == ("landed", 9)
    assert "+9" in result["patch"]
    assert "+hooked" in result["patch"]
    assert everything(project.path, loop.private) == before
    assert [path.name for path in loop.workspaces.iterdir()] == ["dry-run-logs"]
    assert spent_today(loop, time.time()).calls == 1


def test_what_a_dry_run_rejects_is_not_remembered(project):
    project.loop(metric__direction="higher")
    assert "rejected (no-gain)" in project.run("--tick", "demo", "--dry-run").stdout
    assert project.ends("rejected", "no-gain")["iteration"] == 1


def test_a_dry_run_needs_approval_too(project):
    project.loop()
    project.run("--configure-loop", "demo", "--set", "agent.command=true")
    assert project.json("--tick", "demo", "--dry-run", code=1)["reason"] == "untrusted"
