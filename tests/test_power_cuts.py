"""A power cut also loses what was written and has not reached the disk. None of it may matter."""

import itertools
import json
import random
import shutil
import time

import pytest

from tests.disk import on_a_disk
from tests.promises import assert_counted, kill_with_children, killed_at
from tests.support import DECREMENT, Project

AGENT = f"{DECREMENT}; echo $AUTOMATON_ITERATION > tried"
slow = pytest.mark.slow


@pytest.fixture(params=["ext4", "xfs", "btrfs"])
def disk(request, home, tmp_path):
    with on_a_disk(home, tmp_path, request.param) as disk:
        yield disk


@pytest.fixture
def owned(disk, home):
    project = Project(home / "project", {"value": "1000\n", ".gitignore": "data/\n"})
    project.write({"data/rows": "1\n"})
    disk.settle()
    return project


def test_git_flushes_the_objects_and_refs_that_a_tick_writes(project, home):
    project.loop()
    trace = home / "trace"
    script = f'#!/bin/sh\nGIT_TRACE2_EVENT={trace} exec {shutil.which("git")} "$@"\n'
    project.write({home / "bin/git": script})
    project.ends("landed")

    events = [json.loads(line) for line in trace.read_text().splitlines()]
    flushed = {event["sid"] for event in events if event.get("category") == "fsync"}
    commands = [(event["name"], event["sid"]) for event in events if event["event"] == "cmd_name"]
    for writer in ("update-index", "write-tree", "commit-tree", "unpack-objects", "update-ref"):
        assert flushed & {sid for name, sid in commands if name == writer}, writer


@slow
@pytest.mark.parametrize("journal", [True, False])
def test_a_cut_after_each_tick(owned, disk, journal):
    owned.create(template="tasks", name="other", agent__name="ruff")
    owned.loop(AGENT, land__mode="merge", data=["data/"], gates=["test -s data/rows"])
    prompt = (owned.folder("other") / "prompt.md.j2").read_text()
    for number in range(1, 7):
        owned.ends("landed")
        disk.blink(journal)
        assert (owned.path / "value").read_text() == f"{1000 - number}\n"
        assert owned.git("status", "--porcelain") == ""
        assert_counted(owned)
    assert (owned.folder("other") / "prompt.md.j2").read_text() == prompt


@slow
def test_a_cut_before_each_durable_step(owned, disk):
    owned.loop(AGENT, gates=["true"], setup=["mkdir -p made; echo 1 > made/it"], healer__every=0)
    before = owned.checkout()
    for step in itertools.count(1):
        if not killed_at(owned, step, "--tick", "demo"):
            break
        disk.blink(journal=step % 2)
        owned.ends("landed")
        assert_counted(owned)
    assert step > 12
    assert owned.checkout() == before


@slow
def test_cuts_at_random_instants(owned, disk):
    owned.loop(AGENT, gates=["true"])
    before, chance = owned.checkout(), random.Random(9)
    for number in range(40):
        started = time.monotonic()
        owned.ends("landed")
        seconds = time.monotonic() - started
        assert_counted(owned)
        tick = owned.start("--tick", "demo")
        time.sleep(chance.uniform(0.3, 1.6) * seconds)
        with disk.cut(journal=number % 2):
            kill_with_children(tick.pid)
            tick.kill()
            tick.communicate()
    assert owned.checkout() == before
    assert owned.git("status", "--porcelain") == ""


@slow
def test_a_cut_after_data_was_put_back(owned, disk):
    owned.loop(AGENT, data=["data/"])
    owned.ends("landed")
    owned.write({"data/rows": "2\n"})
    disk.settle()
    for snapshot in (1, 2):
        owned.run("--restore-data", "demo", snapshot)
        disk.blink()
        assert (owned.path / "data/rows").read_text() == f"{snapshot}\n"
