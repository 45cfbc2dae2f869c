"""A hundred ticks on throwaway runners, a fifth of which are killed."""

import json
import random
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from tests.forges.servers import TOKEN, Hub, make_certificate, serving
from tests.forges.team import Runner, share
from tests.support import Project, require, wait_for

CAP = 70
RECORD = "refs/automaton/demo/shared/record"


def kill(tick):
    """As when a machine goes away: nothing of the tick is left, and the server lives on."""
    waiting, servers = [psutil.Process(tick.pid)], []
    for process in waiting:
        with suppress(psutil.Error):
            if "-pack " in " ".join(process.cmdline()):
                servers.append(process)
            else:
                process.suspend()
                waiting += process.children()
                process.kill()
    psutil.wait_procs(servers, timeout=2)


def let_the_lease_end(remote, folder):
    """In place of waiting for it, which `test_shared.py` does."""
    clock = Project(folder)
    clock.git("pull", "-q", remote, RECORD)
    header = json.loads((folder / "record.json").read_text())
    if header["lease"]:
        header["lease"]["until"] = 0
        clock.commit({"record.json": json.dumps(header)})
        clock.git("push", "-q", remote, f"HEAD:{RECORD}")


@pytest.mark.slow
def test_no_number_or_change_comes_twice_and_the_cap_holds(
    project, remote, tmp_path, home, monkeypatch
):
    (home / "bin" / "gh").unlink()
    require("gh")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    (calls := tmp_path / "calls").mkdir()
    (numbers := calls / "numbers").touch()
    # It makes the first change that its workspace lacks, so a lost one is made again.
    agent = (
        f"echo $AUTOMATON_ITERATION >>{numbers}; n=1; while [ -e done-$n ]; do n=$((n + 1)); done; "
        "touch done-$n; echo Do $n; echo USAGE usd=1"
    )
    dice = random.Random(1)
    with serving(Hub(remote), make_certificate(tmp_path)) as hub:
        land = {"pull_request": "each", "repository": f"{hub.host}/owner/name"}
        limits = {"usd_per_day": CAP}
        metric = {"command": "ls", "read": "count", "direction": "higher"}
        settings = {"land": land, "limits": limits, "metric": metric, "healer__every": 0}
        project.create(agent__command=agent, sandbox__writable=[str(calls)], **settings)
        share(project)
        seconds, killed = 1.0, 0
        for ticks in range(100):
            before = numbers.read_text()
            tick = (runner := Runner(tmp_path, remote)).start("--tick", "demo", "--json")
            wait_for(lambda t=tick, b=before: numbers.read_text() != b or t.poll() is not None)
            started = time.monotonic()
            if tick.poll() is None and killed < min(20, ticks / 2):
                time.sleep(dice.uniform(0, seconds))
                if tick.poll() is None:
                    kill(tick)
                    killed += 1
            if not (said := tick.communicate()[0]):
                let_the_lease_end(remote, runner.home / "clock")
            elif json.loads(said)["iteration"]:
                seconds = time.monotonic() - started
            if waiting := [pull for pull in hub.pulls if pull["state"] == "open"]:
                project.git("fetch", "-q", "origin", waiting[0]["head"]["ref"])
                project.git("merge", "-q", "--no-edit", "FETCH_HEAD")
                project.git("push", "-q", "origin", "main")
                merged = {"merged": True, "merge_commit_sha": project.git("rev-parse", "HEAD")}
                waiting[0] |= {"state": "closed"} | merged
        outcomes = Counter(entry["outcome"] for entry in runner.log())
    used, titles = numbers.read_text().split(), [pull["title"] for pull in hub.pulls]
    print(f"{killed} killed, {len(used)} calls, {len(titles)} requests, {dict(outcomes)}")
    assert killed == 20
    assert len(set(used)) == len(used)
    assert CAP - 5 <= len(used) <= CAP
    assert len(set(titles)) == len(titles) == outcomes["landed"]
