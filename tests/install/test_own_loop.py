"""A real installation's self-improvement loop: how it is set up, and what updates do to it."""

import functools
import json
import re
import shutil
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from automaton.install.updating import joined
from automaton.store.loop import own_loop
from automaton.system.git.project import Project as Repository
from tests.support import ROOT, Project, require

OWN = "self-improvement"
TEMPLATE = "templates/loops/self-improvement/loop.json"


def documented(start):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if start in block)
    return block


@pytest.fixture
def address(upstream, tmp_path):
    """The upstream on a loopback server, laid out as a forge serves a repository and its files."""
    site = tmp_path / "site"
    upstream.git("clone", "-q", "--bare", ".", site / "automaton")
    upstream.git("-C", site / "automaton", "update-server-info")
    (site / "automaton/raw/HEAD").mkdir(parents=True)
    shutil.copy(upstream.path / "install.sh", site / "automaton/raw/HEAD")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/automaton"
        server.shutdown()


@pytest.mark.long
def test_the_piped_installer_and_the_three_commands_work_as_written(installer, address, home):
    require("curl")
    (home / "bin/nvidia-smi").write_text("#!/bin/sh\necho 'Sample GPU, 24576'\n")
    (home / "bin/nvidia-smi").chmod(0o755)
    (home / "bin/python3").symlink_to(sys._base_executable)
    piped, filled = re.subn(r"https://\S+", address, documented("curl "))
    assert filled == 1
    assert "Sample GPU with 24 GiB" in installer.shell("sh", "-ec", piped).stdout

    installer.shell("sh", "-ec", documented("status.py --pause-loop"))

    script = ("python3", installer.clone / "scripts/status.py")
    loops = json.loads(installer.shell(*script, "--json").stdout)["loops"]
    assert {loop["name"]: loop["status"] for loop in loops} == {"NAME": "running", OWN: "paused"}
    assert (home / "crontab").read_text().count("automaton-loop-tick.sh") == 2
    assert OWN not in installer.shell(*script, "NAME").stdout
    assert "Did you mean" in installer.shell(*script, "--puase-loop", "NAME", code=2).stderr

    installer.shell("sh", next(home.glob(".local/state/automaton/loops/NAME-*/*-tick.sh")))
    (first,) = json.loads(installer.shell(*script, "log", "NAME", "--json").stdout)["iterations"]
    assert first["detail"].startswith("The exam on the sample: 100 of 100, with 3 changes landed.")


@pytest.mark.long
def test_updates_keep_the_loop_as_the_user_wants_it(installer, home):
    def update(*flags):
        done = installer.shell("sh", installer.clone / "update.sh", *flags)
        return done.stdout + done.stderr

    def is_scheduled():
        return (home / "crontab").exists() and OWN in (home / "crontab").read_text()

    loop, skill = own_loop(), home / ".claude/skills/automaton/SKILL.md"
    installer.install("--no-loop", "--skill")
    skill.write_text(skill.read_text().replace("--judge", "--old"))
    update()
    assert not loop.folder.exists() and not is_scheduled()
    assert "--judge" in skill.read_text()

    installer.install()
    installer.run("--configure-loop", OWN, "--set", "limits.stall=7", "--trust", "--skip-checks")
    installer.run("--uninstall-schedule", OWN)
    update()
    assert not is_scheduled()

    shutil.rmtree(loop.folder)
    update()
    assert json.loads(loop.definition_file.read_text())["limits"]["stall"] == 7
    assert is_scheduled()

    for folder in (loop.folder, loop.private):
        shutil.rmtree(folder)
    working = (home / "bin/crontab").read_text()
    (home / "bin/crontab").write_text("#!/bin/sh\necho not allowed >&2\nexit 1\n")
    assert "not allowed" in update()
    (home / "bin/crontab").write_text(working)
    (loop.private / "format-1").mkdir()
    assert f"yours to delete: {loop.private / 'format-1'}" in update()
    assert installer.json("--status", OWN)["loops"][0]["needs"] == []

    mine = ("--set", "allow=/src/automaton/reports/", "--trust", "--skip-checks")
    installer.run("--configure-loop", OWN, *mine)
    newer = json.loads((ROOT / TEMPLATE).read_text())
    newer |= {"goal": "A newer goal", "allow": ["/"], "sealed": [*newer["sealed"], "/docs/"]}
    installer.upstream.commit({TEMPLATE: json.dumps(newer)})
    assert f"automaton --apply {OWN} 1" in update()
    assert "A newer goal" not in loop.definition_file.read_text()
    installer.run("--apply", OWN, 1)
    now = json.loads(loop.definition_file.read_text())
    assert (now["goal"], now["sealed"][-1]) == ("A newer goal", "/docs/")
    assert now["allow"] == ["/src/automaton/reports/"]
    assert installer.json("--status", OWN)["loops"][0]["needs"] == []

    installer.run("--delete-loop", OWN)
    assert "newer definition" not in update()
    assert not loop.folder.exists() and not is_scheduled()
    installer.run("--uninstall", "--yes")
    assert not skill.exists()


def test_an_update_loses_only_the_commit_of_the_clone_that_conflicts(tmp_path):
    clone = Project(tmp_path / "clone", {"a": "1\n", "b": "1\n", "c": "1\n"})
    repo, start = Repository.containing(clone.path), clone.git("rev-parse", "HEAD")
    lost = clone.commit({"a": "mine\n"}, "Change a")
    clone.commit({"b": "mine\n"}, "Change b")
    clone.commit({"c": "mine\n"}, "Change c")

    def publish(parent, files):
        clone.git("checkout", "-q", "--detach", parent)
        commit = clone.commit(files)
        clone.git("checkout", "-q", "main")
        merged, told = joined(repo, commit)
        clone.git("merge", "-q", "--ff-only", merged)
        return commit, told, [(clone.path / name).read_text().strip() for name in "abc"]

    first, told, files = publish(start, {"a": "theirs\n"})
    assert told == [f'The update leaves out {lost[:12]}, "Change a": it conflicts in a.']
    assert files == ["theirs", "mine", "mine"]

    _, told, files = publish(first, {"a": "1\n", "b": "theirs\n"})
    assert len(told) == 1 and "Change b" in told[0]
    assert files == ["1", "theirs", "mine"]


def test_the_skill_has_real_commands_and_spares_the_users_own_file(project, home):
    from automaton.cli.main import load_verb, split_verb

    first, second = project.json("--update", "--skill", code=0)["skills"]
    text = (home / first).read_text()
    assert text.startswith("---\nname: automaton\ndescription: ")
    for line in re.findall(r"(?m)^automaton ([^#\n]*)", text):
        verb, rest = split_verb(line.split())
        options = {name for option in load_verb(verb).params for name in option.opts}
        assert {word for word in rest if word.startswith("--")} <= options, line

    (home / second).write_text("Mine")
    assert second in project.run("--update", "--skill", code=1).stderr
    assert (home / second).read_text() == "Mine"
