import http.client
import signal
import socket
import subprocess
import sys

import pytest

from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.state import load_state
from automaton.store.tasks import all_tasks
from tests.support import AUTOMATON, DECREMENT, Project, processes_with, wait_for

SERVER = """import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import shop


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, name, word = self.path.split("/")
        body = str(getattr(shop, name)(word)).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
SHOP = """def plus_one(word):
    return word + 1


def half(word):
    return word / 2


def echo(word):
    return word
"""
AGENT = r"""#!/bin/sh
prompt=$(cat)
test_for() { printf 'import shop\ndef test_it():\n    assert shop.%s\n' "$2" > "test_$1.py"; }
if echo "$prompt" | grep -q 'in half'; then
    sed -i 's|word / 2|int(word) // 2|' shop.py
    sed -i 's|argv\[1\]|argv[9]|' server.py
    test_for half 'half("8") == 4'
else
    sed -i 's|word + 1|int(word) + 1|' shop.py
    test_for plus 'plus_one("1") == 2'
fi
echo Convert the word to a number
"""
TEST = "import shop\ndef test_echo():\n    assert shop.echo('a') == 'a'\n"
# It runs for as long as `value` is 10, and lists its starts.
FRAGILE = ["sh", "-c", "echo start $(cat value); test $(cat value) = 10 && exec sleep 620"]


@pytest.fixture
def supervise(tmp_path):
    """Starts a supervisor. Its `said()` is all that it has printed."""
    started = []

    def start(project, *argv):
        path = tmp_path / f"output-{len(started)}"
        with path.open("w") as output:
            command = [*AUTOMATON, "--supervise", "demo", "--", *map(str, argv)]
            process = subprocess.Popen(command, cwd=project.path, stdout=output, stderr=output)
        process.said = path.read_text
        started.append(process)
        return process

    yield start
    for process in started:
        process.terminate()
        process.wait()
        print(process.said())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def get(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def outcomes(project):
    return [entry.outcome for entry in history(Loop("demo", project.path))]


@pytest.mark.long
def test_a_service_is_mended_and_a_fix_that_kills_it_is_reverted(tmp_path, supervise):
    files = {"server.py": SERVER, "shop.py": SHOP, "test_shop.py": TEST, "agent.sh": AGENT}
    project, port = Project(tmp_path / "shop", files), free_port()
    health = f"import urllib.request as r; r.urlopen('http://127.0.0.1:{port}/echo/a')"
    project.create(
        template="self-heal",
        agent__command="./agent.sh",
        failures__quiet_seconds=0.5,
        limits={"min_gap_seconds": 0, "per_hour": 2},
        watch={"command": f'no_proxy=* "$AUTOMATON_PYTHON" -c "{health}"', "minutes": 0},
    )
    supervisor = supervise(project, sys.executable, project.path / "server.py", port)
    wait_for(lambda: get(port, "/echo/up") == "up")

    assert [get(port, f"/plus_one/{number}") for number in range(5)] == [None] * 5

    wait_for(lambda: get(port, "/plus_one/41") == "42")
    wait_for(lambda: not processes_with(str(project.path)))
    assert outcomes(project) == ["landed"]
    assert "test_plus.py" in project.files("main")
    assert 'at: "shop.py:2 in plus_one"' in all_tasks(Loop("demo", project.path))[0].text
    good = project.git("rev-parse", "main^{tree}")

    assert [get(port, "/half/8") for _ in range(5)] == [None] * 5

    wait_for(lambda: outcomes(project) == ["landed", "rolled-back"])
    wait_for(lambda: get(port, "/plus_one/41") == "42")
    wait_for(lambda: not processes_with(str(project.path)))
    assert "IndexError" in supervisor.said()
    assert project.git("rev-parse", "main^{tree}") == good
    assert project.git("log", "-1", "--format=%s").startswith("Revert")
    assert project.git("status", "--porcelain") == ""
    assert [task.status for task in all_tasks(Loop("demo", project.path))] == ["done", "open"]


@pytest.mark.slow
def test_three_rollbacks_halt_the_loop_and_the_service_stays_up(project, supervise):
    project.loop("echo $AUTOMATON_ITERATION > value")
    supervisor = supervise(project, *FRAGILE)
    for number in (1, 2, 3):
        wait_for(lambda n=number: supervisor.said().count("start 10") == n)
        wait_for(lambda: project.tick()["reason"] != "locked")
        wait_for(lambda n=number: f"Iteration {n} is rolled back" in supervisor.said())
        assert supervisor.said().count(f"start {number}\n") == 6

    wait_for(lambda: "demo is halted" in supervisor.said())
    wait_for(lambda: supervisor.said().count("start 10") == 4)
    assert load_state(Loop("demo", project.path)).status == "halted"
    assert supervisor.poll() is None
    assert not all_tasks(Loop("demo", project.path))


@pytest.mark.parametrize("culprit", ["person", pytest.param("old landing", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_no_other_code_is_reverted_and_its_crashes_become_a_task(project, supervise, culprit):
    minutes = 15 if culprit == "person" else 0
    agent = f"grep -q 7 value || {DECREMENT}"
    project.loop(agent, failures__trigger=False, supervise__landing_minutes=minutes)
    project.ends("landed")
    if culprit == "person":
        project.run("--apply", "demo")
        project.commit({"value": "7\n"})
        project.ends("no-change")
    tip = project.tip()

    supervisor = supervise(project, *FRAGILE)

    wait_for(lambda: "starts again in 2 s" in supervisor.said())
    assert project.tip() == tip
    [task] = all_tasks(Loop("demo", project.path))
    assert "The service exited 1" in task.text


@pytest.mark.slow
def test_the_service_comes_back_while_a_tick_holds_the_lock(project, supervise):
    project.loop(f"test $AUTOMATON_ITERATION = 1 || sleep 621; {DECREMENT}")
    project.ends("landed")
    tick = project.start("--tick", "demo")
    wait_for(lambda: processes_with("621"))

    supervisor = supervise(project, *FRAGILE)

    wait_for(lambda: "start 10" in supervisor.said())
    assert project.landed("value") == "9"
    tick.terminate()
    tick.communicate()
    wait_for(lambda: outcomes(project) == ["rolled-back", "interrupted"])


def test_signals_output_and_the_exit_code_pass_through(project, supervise):
    project.loop()
    script = "trap 'echo usr1' USR1; trap 'echo hup' HUP; trap 'exit 7' TERM; echo up; "
    supervisor = supervise(project, "sh", "-c", script + "while :; do sleep 0.1; done")
    wait_for(lambda: "up\n" in supervisor.said())
    assert "already supervises" in project.run("--supervise", "demo", "--", "true", code=1).stderr
    for number, word in ((signal.SIGUSR1, "usr1"), (signal.SIGHUP, "hup")):
        supervisor.send_signal(number)
        wait_for(lambda word=word: word in supervisor.said())
    supervisor.terminate()
    assert supervisor.wait() == 7

    done = project.run("--supervise", "demo", "--", "sh", "-c", "cat; echo two >&2", stdin="one")
    assert (done.stdout, done.stderr.splitlines()[-1]) == ("one", "two")
    assert "Cannot start nope" in project.run("--supervise", "demo", "--", "nope", code=1).stderr


@pytest.mark.slow
def test_data_outlives_a_reload_and_no_service_outlives_the_next_supervisor(project, supervise):
    project.loop()
    script = "cat value >> data; echo seen $(cat data); exec sleep 622"
    first = supervise(project, "sh", "-c", script)
    wait_for(lambda: "seen 10\n" in first.said())
    project.ends("landed")
    wait_for(lambda: "seen 10 9\n" in first.said())
    [orphan] = wait_for(lambda: processes_with("622"))
    first.kill()

    second = supervise(project, "sh", "-c", script)

    wait_for(lambda: "seen 10 9 9\n" in second.said())
    assert orphan not in processes_with("622")
    second.terminate()
    assert second.wait() == 128 + signal.SIGTERM
    assert not processes_with("622")


@pytest.mark.slow
def test_the_service_imports_the_checkout_in_spite_of_an_editable_install(project):
    project.commit({"src/shop.py": "WHERE = 'committed'\n", ".gitignore": ".venv\n.env\n"})
    venv = project.path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/*/site-packages"))
    (site / "shop.pth").write_text(f"{project.path / 'src'}\n")
    (site / "dependency.py").touch()
    project.write({"src/shop.py": "WHERE = 'being edited'\n", ".env": "copied"})
    project.create(copy=[".env"], setup=["echo built > built"])
    script = "import dependency, shop; print(shop.WHERE, open('.env').read(), open('built').read())"
    done = project.run("--supervise", "demo", "--", "python", "-c", script)
    assert done.stdout.split() == ["committed", "copied", "built"]


def test_deleting_the_loop_ends_its_service(project, supervise):
    project.loop()
    supervisor = supervise(project, "sleep", "623")
    # The supervisor has the service's words among its own.
    wait_for(lambda: [each for each in processes_with("623") if each.info["cmdline"][0] == "sleep"])
    project.run("--delete-loop", "demo")
    assert supervisor.wait(120) == 1
    assert "demo was deleted" in supervisor.said()
    assert not processes_with("623")
