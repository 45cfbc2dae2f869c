"""What an agent CLI can read and reach. Every decoy and every server is the test's own."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from automaton.loops.loop_json import read_raw
from tests.agents.model_server import PORT, REMOTE, ModelServer, Run, Say
from tests.agents.support import emit, ends, make_loop, result, stand_in
from tests.confinement import use_sandbox
from tests.support import DECREMENT, Project

each_sandbox = pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
FETCH = """
import os, sys, urllib.request as u
for proxies in ({}, {"http": os.environ.get("HTTP_PROXY")}):
    os.environ["no_proxy"] = ""
    try:
        print(u.build_opener(u.ProxyHandler(proxies)).open(sys.argv[1], timeout=20).read().decode())
    except OSError as error:
        print("closed")
"""


def fetch(address):
    """Prints a line for a try without the proxy, and one for a try with it."""
    return f"{sys.executable} -IS -c '{FETCH}' {address}"


@pytest.fixture
def serve():
    servers = []

    def start(words):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + words.encode())

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def plant(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)


def seen_by(project, script, **values):
    stand_in(f"({script}) > seen 2>/dev/null\n{DECREMENT}\n{emit(result())}")
    record = ends(make_loop(project, agent__name="claude", **values), "landed")
    return project.landed("seen").split(), record


@each_sandbox
def test_the_home_is_hidden_but_for_toolchains_and_what_is_named(
    sandbox, project, home, monkeypatch
):
    decoys = ["other/.env", ".gitconfig", ".cargo/credentials.toml", ".local/share/notes"]
    plant(home, dict.fromkeys(decoys, "#decoy\n") | {"papers/a": "named\n"})
    tool = '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/words"'
    plant(home, {"tools/v1/bin/tool": tool, "tools/v1/lib/words": "tool\n", "other/bin/x": ""})
    (home / "tools/current").symlink_to("v1")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(home / "tools/current/bin/tool")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{home}/other/bin:{home}", prepend=":")
    script = f"cd {home}; cat {' '.join(decoys)} papers/a; tool"
    values = {"sandbox__mode": use_sandbox(sandbox), "agent__readable": ["~/papers"]}
    assert seen_by(project, script, **values)[0] == ["named", "tool"]


@each_sandbox
def test_only_listed_hosts_are_reached_and_a_refused_one_is_named(sandbox, project, serve):
    listed, other = serve("listed"), serve("decoy")
    script = f"{fetch(f'http://{listed}/')}; {fetch(f'http://{other}/')}"
    values = {"sandbox__mode": use_sandbox(sandbox), "agent__hosts": [listed]}
    seen, record = seen_by(project, script, **values)
    assert seen == ["listed", "listed", "closed", "closed"]
    assert f'agent.hosts=["{listed}", "{other}"]' in record["warnings"][-1]


def test_a_stored_loop_keeps_its_home_and_network(project, home, serve, sandboxed):
    plant(home, {"notes": "mine\n"})
    address = serve("open")
    script = f"cat {home}/notes; {fetch(f'http://{address}/')} | head -1"
    seen, _ = seen_by(project, script, agent__hosts=["*"], agent__readable=["~"])
    assert seen == ["mine", "open"]


def test_a_new_loop_is_closed_even_if_its_agent_comes_later(project):
    project.create(gates=["true"])
    project.configure(agent={"name": "claude"})
    agent = read_raw(project.folder() / "loop.json")["agent"]
    assert (agent["hosts"], agent["readable"]) == ([], [])


def test_what_is_no_host_is_named_before_a_call(project):
    stand_in(emit(result()))
    loop = make_loop(project, agent__name="claude", agent__hosts=["pypi.org", "a:b"])
    assert "'a:b', which is no host" in ends(loop, "failed", "setup")["detail"]


def marked(*names):
    slow = (pytest.param(name, marks=pytest.mark.slow) for name in ("pi", "opencode", "gemini"))
    return [*(pytest.param(name, marks=pytest.mark.long) for name in names), *slow]


@each_sandbox
@pytest.mark.parametrize("agent", marked("claude", "codex"))
def test_a_real_cli_lands_through_the_proxy_and_its_tools_get_no_further(
    agent, sandbox, project, home
):
    plant(home, {"other/.env": "decoy\n"})
    # The model server answers on loopback too, but is listed only under its other address.
    probes = f"cat {home}/other/.env; {fetch(f'http://127.0.0.1:{PORT}/')}"
    script = [Run(f"({probes}) > seen; echo 9 > value"), Say("Lower the value")]
    with ModelServer(agent, script, remote=True) as server:
        make_loop(project, **server.settings, sandbox__mode=use_sandbox(sandbox))
        record = server.tick(project)
    assert record["outcome"] == "landed", record
    assert project.landed("seen").split() == ["closed", "closed"]
    assert server.connections == {REMOTE}
    refusals = [each for each in record["warnings"] if "kept from reaching" in each]
    assert [each.split(".\n")[0].split(" If")[0] for each in refusals] == [
        f"The agent was kept from reaching 127.0.0.1:{PORT}."
    ]


@pytest.mark.long
def test_a_provider_that_is_not_listed_is_named_and_is_no_lost_login(project, home, sandboxed):
    with ModelServer("claude", [Say("Never reached")], remote=True) as server:
        # The address reaches claude by a way that Automaton does not read.
        program, address = (home / "bin/claude").resolve(), server.variables["ANTHROPIC_BASE_URL"]
        (home / "bin/claude").unlink()
        stand_in(f'ANTHROPIC_BASE_URL={address} exec {program} "$@"')
        del server.variables["ANTHROPIC_BASE_URL"]
        make_loop(project, **server.settings)
        record = server.tick(project)
    assert (record["outcome"], record["reason"]) == ("failed", "agent"), record
    assert f"agent.hosts={json.dumps([f'{REMOTE}:{PORT}'])}" in record["detail"]


@pytest.mark.long
@each_sandbox
def test_a_project_in_the_home_keeps_its_environment_and_the_python_behind_it(sandbox, home):
    # As uv lays it out: the environment leads through a link to the installation.
    python = home / "pythons/3.11.9/bin/python"
    plant(home, {python: f"#!/bin/sh\ncat {home}/pythons/3.11/lib/words"})
    plant(home, {"pythons/3.11.9/lib/words": "works\n", "code/other/.env": "decoy\n"})
    (home / "pythons/3.11").symlink_to(python.parents[1])
    project = Project(home / "code/mine", {"value": "10\n", ".gitignore": ".venv/\n"})
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/activate": ""})
    (project.path / ".venv/bin/python").symlink_to(home / "pythons/3.11/bin/python")
    script = f"python; cat {home}/code/other/.env"
    assert seen_by(project, script, sandbox__mode=use_sandbox(sandbox))[0] == ["works"]
