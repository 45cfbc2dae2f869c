"""Variables and services for the gates, and the errors that lead to them."""

import os
import socket
from pathlib import Path

import pytest

from tests.support import DECREMENT, own_nap, processes_with, unavailable

SERVER = "python3 -m http.server 8765 --bind 127.0.0.1"
CLIENT = "python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", 8765))'"


@pytest.mark.parametrize(
    "env", [["MODE=a b", "PORT=5", "OWN_URL"], {"MODE": "a b", "PORT": 5, "OWN_URL": None}]
)
def test_commands_get_values_and_passed_names_and_the_agent_only_the_values(
    project, monkeypatch, env
):
    monkeypatch.setenv("OWN_URL", url := "db://me:very-secret@host/name")
    has = 'test "$MODE $PORT ${#OWN_URL}" = "a b 5 %d"'
    gate = f"echo $OWN_URL; {has % len(url)}"
    project.loop(f"{has % 0} && {DECREMENT}", env=env, setup=[has % len(url)], gates=[gate])
    project.ends("landed")
    assert "[secret]" in (log := (project.logs() / "1/gates.log").read_text()) and url not in log


def test_a_passed_value_is_kept_for_scheduled_ticks(project, monkeypatch):
    monkeypatch.setenv("OWN_URL", "here")
    project.loop(env=["OWN_URL", "UNSET_NAME"], gates=['test "$OWN_URL" = here'])
    said = project.run("--install-schedule", "demo", "--scheduler", "cron")
    assert "env names UNSET_NAME" in said.stdout + said.stderr
    monkeypatch.delenv("OWN_URL")
    project.ends("landed")


def test_a_variable_that_would_act_outside_the_sandbox_is_refused(project):
    refused = project.run("--create-loop", "demo", "--set", "env=LD_PRELOAD=./x.so", code=1)
    assert "in front of the command" in refused.stderr


def test_a_service_is_on_the_gates_own_loopback_and_ends_with_them(project, sandboxed):
    nap = own_nap(300)
    project.loop(gates=[CLIENT], services=[{"command": f"sleep {nap} & {SERVER}", "ready": CLIENT}])
    # It could not start if it shared the machine's loopback.
    with socket.socket() as taken:
        taken.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        taken.bind(("127.0.0.1", 8765))
        taken.listen()
        project.ends("landed")
    assert not processes_with(nap)


@pytest.mark.long
def test_a_real_postgres(project, sandboxed):
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
        unavailable("PostgreSQL is not installed")
    # It refuses to run as root.
    run = f"{'unshare --user ' * (os.geteuid() == 0)}{found[0]}"
    start = (
        f'{run}/initdb -N -U app "$TMPDIR/db" && exec {run}/postgres -D "$TMPDIR/db" -k "$TMPDIR"'
    )
    project.loop(
        env={"DATABASE_URL": "postgresql://app@127.0.0.1/postgres"},
        services=[{"command": start, "ready": f"{found[0]}/pg_isready -h 127.0.0.1"}],
        gates=[f'{found[0]}/psql "$DATABASE_URL" -c "create table once (n int)"'],
    )
    project.ends("landed")
    assert not processes_with("/tmp/.private/db")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"gates": ["python3 -c 'import os; os.environ[\"DATABASE_URL\"]'"]}, "env=DATABASE_URL"),
        ({"gates": [CLIENT]}, "with `services`"),
        ({"gates": ["python3 -c 'import no_such'"]}, "The module no_such is missing"),
        ({"gates": ["no-such-tool"]}, "The program no-such-tool is missing"),
        (
            {
                "gates": ["true"],
                "services": [{"name": "db", "command": "exit 4", "ready": "false"}],
            },
            "The service `db` exited 4 before it was ready",
        ),
    ],
)
def test_a_failing_baseline_names_its_cause_and_the_key(project, sandboxed, values, words):
    project.loop(**values)
    assert words in project.ends("failed", "baseline")["detail"]
