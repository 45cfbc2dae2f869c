"""A real Dask scheduler and real workers, on loopback, each with folders of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from automaton.store.loop import Loop
from automaton.store.money import spent_today
from tests.support import Project, own_nap, processes_with, wait_for

NAP = own_nap(7361)
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
VALUES = "echo 9 4 12 7 | cut -d' ' -f$AUTOMATON_CANDIDATE > value"


@contextmanager
def cluster(folder, workers, *tls):
    """Yields the scheduler's address and the workers' processes."""
    started = []

    def start(name, *arguments):
        (home := folder / name).mkdir()
        with (home / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, *tls]
            env = os.environ | {"HOME": str(home), "TMPDIR": str(home), "WORKER": name}
            started.append(subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log))
        return home

    try:
        note = folder / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(note))
        wait_for(lambda: note.exists() and note.read_text().rstrip().endswith("}"))
        address = json.loads(note.read_text())["address"]
        homes = [
            start(f"worker-{n}", "worker", address, "--no-nanny", "--nthreads", "2")
            for n in range(workers)
        ]
        wait_for(lambda: all("Registered to" in (home / "log").read_text() for home in homes))
        yield address, started[1:]
    finally:
        for process in reversed(started):
            process.kill()
            process.wait()


def agents_of(worker):
    found = []
    for child in psutil.Process(worker.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if child.cmdline() == ["sleep", NAP] else []
    return found


@pytest.mark.slow
def test_a_tournament_ends_rightly_though_a_worker_is_killed(project, tmp_path):
    """Agents on the first worker hang, so what it takes ends only if it is made again."""
    project.commit({".gitignore": "extra\n"})
    project.write({"extra": "100\n", ".git/hooks/pre-commit": "#!/bin/sh\necho hooked > notes\n"})
    before = project.checkout()
    with cluster(tmp_path, 2) as (address, (doomed, _)):
        project.loop(
            f'[ "$WORKER" = worker-0 ] && sleep {NAP}; {VALUES}',
            agent__env=["WORKER"],
            candidates=4,
            cluster__address=address,
            copy=["extra"],
            gates=["test -s extra"],
            holdout__command="test $(cat value) -gt 4",
        )
        tick = project.start("--tick", "demo", "--json")
        wait_for(lambda: agents_of(doomed) or tick.poll() is not None)
        doomed.kill()
        out, said = tick.communicate(timeout=300)

    record = json.loads(out)
    assert record["outcome"] == "landed", said
    assert (project.landed("value"), project.landed("notes")) == ("7", "hooked")
    reasons = [known["verdict"]["reason"] for known in record["candidates"]]
    assert reasons == ["no-gain", "holdout", "no-gain", None]
    lost = said.count(b"Its worker was lost")
    assert lost >= 1
    assert spent_today(Loop("demo", project.path), time.time()).calls == 4 + lost
    assert project.checkout() == before
    assert project.git("for-each-ref", "refs/automaton-transit") == ""
    assert list(tmp_path.glob("worker-1/.cache/automaton/cluster/*/repository"))
    assert not list(Loop("demo", project.path).workspaces.glob("agent-*"))
    assert "$ cat value" in (project.logs() / "1/candidate-4/metric.log").read_text()
    assert not processes_with(NAP)


@pytest.mark.slow
def test_heats_a_repair_and_a_later_baseline_over_tls(project, tmp_path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    request = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cluster")
    subprocess.run(
        ["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = ("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key)
    agent = """case $AUTOMATON_CANDIDATE$AUTOMATON_ROLE in
        1work) echo 0 > value;;
        1repair) echo $((6 / AUTOMATON_ITERATION)) > value;;
        *) echo 8 > value;;
    esac"""
    with cluster(tmp_path, 2, *tls) as (address, _):
        files = {"ca_file": certificate, "cert_file": certificate, "key_file": key}
        gates = ["test $(cat value) -gt 0"]
        project.loop(
            agent,
            candidates=2,
            metric__exact=False,
            gates=gates,
            cluster={"address": address, **files},
        )
        result = project.json("--run", "demo", "--iterations", 2)

    assert address.startswith("tls://")
    assert [entry["metric"]["after"] for entry in result["iterations"]] == [6, 3]
    assert "race on tls://" in (project.logs() / "2/candidate-1/cluster.log").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_agent_outlives_its_coordinator(project, tmp_path, ending):
    with cluster(tmp_path, 1) as (address, (worker,)):
        project.loop(f"sleep {NAP}", cluster__address=address)
        tick = project.start("--tick", "demo")
        wait_for(lambda: agents_of(worker))
        tick.send_signal(ending)
        tick.communicate()
        wait_for(lambda: not agents_of(worker), seconds=60)


@pytest.mark.slow
def test_no_unconfined_agent_outlives_its_worker(project, tmp_path):
    with cluster(tmp_path, 1) as (address, (worker,)):
        project.loop(
            f"sleep {NAP}", cluster={"address": address, "wait_seconds": 2}, sandbox__mode="off"
        )
        tick = project.start("--tick", "demo")
        wait_for(lambda: agents_of(worker))
        worker.kill()
        tick.communicate(timeout=300)
        wait_for(lambda: not processes_with(NAP), seconds=30)


@pytest.mark.slow
def test_a_cluster_without_workers_is_named(project, tmp_path):
    with cluster(tmp_path, 0) as (address, _):
        project.loop(cluster={"address": address, "wait_seconds": 2})
        assert "dask worker" in project.ends("failed", "setup")["detail"]


@pytest.mark.slow
def test_a_scheduler_that_is_down_is_named(project):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        project.loop(cluster={"address": address, "wait_seconds": 0.5})
        assert "Cannot connect to the Dask scheduler" in project.ends("failed", "setup")["detail"]


@pytest.mark.slow
def test_a_shallow_clone_travels_with_its_tags_and_data(project, tmp_path):
    project.commit({"notes": "two\n"})
    project.git("tag", "-a", "v1", "-m", "One")
    project.git("clone", "-q", "--depth=1", project.path.as_uri(), tmp_path / "shallow")
    clone = Project(tmp_path / "shallow")
    clone.write({"data/rows": "1\n"})
    gates = ["git describe --abbrev=0 | grep v1", "test -s data/rows"]
    with cluster(tmp_path, 1) as (address, _):
        clone.loop(cluster__address=address, gates=gates, data=["data/"])
        clone.ends("landed")
        clone.git("tag", "-a", "v1.1", "-m", "On a commit that the worker has")
        clone.ends("landed")
