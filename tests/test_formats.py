"""What each released format version stored still opens, whole. The samples are never edited.

`loop` is the loop's folder in the project. A file `NAME.sql` is the dump of `NAME.sqlite`.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from automaton import paths
from automaton.loops.config import config_file, load_config
from automaton.store.loop import Loop
from automaton.store.money import day_of, ledger

FORMATS = Path(__file__).with_name("formats")
TASKS = json.loads((FORMATS / "1/loop/tasks.json").read_text())["tasks"]


def holds(opened, stored):
    """Whether `opened` has all that was `stored`. A later release may add keys."""
    if isinstance(stored, dict):
        return all(holds(opened[key], value) for key, value in stored.items() if key != "version")
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


def lay_out(project, sample):
    loop = Loop("demo", project.path)
    shutil.copytree(sample / "loop", loop.folder)
    for name, folder in (("trust.json", loop.private), ("config.toml", config_file().parent)):
        folder.mkdir(parents=True, exist_ok=True)
        if (sample / name).exists():
            shutil.copy(sample / name, folder)
    for name, folder in (("store", loop.private), ("machine", paths.state_dir())):
        if (dump := sample / f"{name}.sql").exists():
            with closing(sqlite3.connect(folder / f"{name}.sqlite")) as connection:
                connection.executescript(dump.read_text())
    return loop


def assert_opens(project, sample):
    """Every sample tells the same story. Returns the number of its iterations."""
    lines = map(json.loads, (sample / "loop/.state.log").read_text().splitlines())
    iterations = list({line["iteration"]: line for line in lines}.values())

    assert holds(project.log(), iterations)
    assert holds(project.json("--tasks", "demo"), {"tasks": TASKS})
    assert project.status()["status"] == "paused"
    assert load_config().limits.usd_per_day == 20
    notes = project.run("--notes", "demo").stdout
    assert "Keep it positive" in notes
    assert "one step at a time" in notes
    assert "TypeError" in project.run("--failures", "demo").stdout
    assert "no trouble" in project.run("--heal", "demo", "--journal").stdout
    return len(iterations)


@pytest.mark.parametrize("sample", sorted(FORMATS.iterdir()), ids=lambda path: path.name)
def test_a_stored_loop_opens_and_goes_on(project, sample):
    lay_out(project, sample)
    count = assert_opens(project, sample)

    project.run("--resume-loop", "demo")
    record = project.ends("landed")
    assert (record["iteration"], record["task"]) == (count + 1, 1)


def test_the_machines_stored_ledger_opens(project):
    lay_out(project, FORMATS / "2")
    (spent,) = ledger().read(day_of("2026-12-27")).loops.values()
    assert (spent.usd, spent.tokens, spent.calls) == (0.02, 200, 2)
