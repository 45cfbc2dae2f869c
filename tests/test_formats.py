"""What each released format version stored still opens, whole. The samples are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from automaton.loops.config import config_file, load_config
from automaton.store.loop import Loop

SAMPLES = sorted(Path(__file__).with_name("formats").iterdir())


def holds(opened, stored):
    """Whether `opened` has all that was `stored`. A later release may add keys."""
    if isinstance(stored, dict):
        return all(holds(opened[key], value) for key, value in stored.items() if key != "version")
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_stored_loop_opens_and_goes_on(project, sample):
    loop = Loop("demo", project.path)
    shutil.copytree(sample / "loop", loop.folder)
    for name, folder in (("trust.json", loop.private), ("config.toml", config_file().parent)):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(sample / name, folder)
    lines = map(json.loads, (sample / "loop/.state.log").read_text().splitlines())
    iterations = list({line["iteration"]: line for line in lines}.values())
    tasks = json.loads((sample / "loop/tasks.json").read_text())

    assert holds(project.log(), iterations)
    assert holds(project.json("--tasks", "demo"), {"tasks": tasks["tasks"]})
    assert project.status()["status"] == "paused"
    assert load_config().limits.usd_per_day == 20
    notes = project.run("--notes", "demo").stdout
    assert "Keep it positive" in notes
    assert "one step at a time" in notes
    assert "TypeError" in project.run("--failures", "demo").stdout
    assert "no trouble" in project.run("--heal", "demo", "--journal").stdout

    project.run("--resume-loop", "demo")
    record = project.ends("landed")
    assert (record["iteration"], record["task"]) == (len(iterations) + 1, 1)
