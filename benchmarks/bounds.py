"""What the walls cost, and how soon a tick ends. Usage: bounds.py [proxy] [secrets] [deadlines]"""

import http.client
import os
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Process
from pathlib import Path

import psutil
from scratch import COMMAND, as_options, scratch

from automaton.system.network.hosts import Host
from automaton.system.network.proxy import Proxy
from automaton.system.secrets import secrets_in_file

EVENTS, EVENTS_A_SECOND, ROUNDS = 1000, 1000, 15


def stream_answers(listener: socket.socket) -> None:
    while True:
        with listener.accept()[0] as client, client.makefile("rb") as request:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.readline()
            request.read(int(http.client.parse_headers(request)["Content-Length"]))
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            began = time.monotonic()
            for number in range(EVENTS):
                time.sleep(max(began + number / EVENTS_A_SECOND - time.monotonic(), 0))
                client.sendall(b"data: " + b"x" * 120 + b"\n\n")


def call(port: int, proxy_port: int | None) -> float:
    began = time.monotonic()
    connection = http.client.HTTPConnection("127.0.0.1", proxy_port or port)
    if proxy_port:
        connection.set_tunnel("127.0.0.1", port)
    connection.request("POST", "/", b"x" * 400_000)
    assert len(connection.getresponse().readlines()) == 2 * EVENTS
    return time.monotonic() - began


def proxy() -> None:
    """A prompt of 400 kB, and an answer that streams ten times as fast as a hosted model's."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        Process(target=stream_answers, args=(listener,), daemon=True).start()
        with Proxy([Host("127.0.0.1", port)]).serving() as passage:
            ratios = [call(port, passage.proxy) / call(port, None) for _ in range(ROUNDS)]
    print(
        f"A streamed call through the proxy, against a direct one: {statistics.median(ratios):.3f}"
    )


def secrets() -> None:
    source = b"".join(path.read_bytes() for path in Path(os.__file__).parent.glob("*.py"))
    for kind, content in (("source", source), ("random bytes", os.urandom(5_000_000))):
        seconds = []
        for _ in range(ROUNDS):
            began = time.process_time()
            secrets_in_file(content)
            seconds.append(time.process_time() - began)
        speed = len(content) / 1e6 / statistics.median(seconds)
        print(f"The scan for secrets, on {kind}: {speed:.0f} MB a second of CPU time")


SECONDS = 12
HANG = "trap '' TERM; sleep 987"
IF_CHANGED = f"grep -q 10 value || {{ {HANG}; }}"
# Each step's settings of the loop and of git. All of them ignore a polite request to end.
STEPS: dict[str, tuple[dict[str, object], dict[str, str]]] = {
    "checkout": ({}, {"filter.slow.smudge": f"{HANG}; cat"}),
    "setup": ({"setup": [HANG]}, {}),
    "agent": ({"agent.command": HANG}, {}),
    "snapshot": ({}, {"filter.slow.clean": f"v=$(cat); [ $v != 9 ] || {{ {HANG}; }}; echo $v"}),
    "hook": ({}, {"core.hooksPath": "PROJECT/.git/own"}),
    "service": ({"gates": ["true"], "services": [{"command": HANG, "ready": "false"}]}, {}),
    "gate": ({"gates": [IF_CHANGED]}, {}),
    "metric": ({"metric.command": f"{IF_CHANGED}; cat value"}, {}),
    "signing": ({}, {"commit.gpgsign": "true", "gpg.program": "PROJECT/.git/own/pre-commit"}),
}


def hangs(tick: subprocess.Popen[bytes]) -> bool:
    with suppress(psutil.Error):
        family = psutil.Process(tick.pid).children(recursive=True)
        return any(each.cmdline() == ["sleep", "987"] for each in family)
    return False


def lateness(step: str, by_signal: bool) -> float:
    """For the deadline, the tick's own start counts as lateness too."""
    settings, config = STEPS[step]
    with scratch() as place:
        files = {"value": "10\n", ".gitattributes": "value filter=slow\n"}
        place.commit(files | {".git/own/pre-commit": f"#!/bin/sh\n{HANG}\n"})
        (place.project / ".git/own/pre-commit").chmod(0o755)
        usual = {"agent.command": "echo 9 > value", "metric.command": "cat value"}
        usual |= {"metric.exact": True, "limits.iteration_seconds": 600 if by_signal else SECONDS}
        options = as_options(usual | settings)
        place.run(COMMAND, "--create-loop", "demo", "--trust", "--skip-checks", *options)
        for key, value in config.items():
            place.run("git", "config", key, value.replace("PROJECT", str(place.project)))
        env = {"PATH": os.environ["PATH"], "HOME": str(place.folder / "home")}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        due = time.monotonic() + SECONDS
        with subprocess.Popen(
            [COMMAND, "--tick", "demo"], cwd=place.project, env=env, **quiet
        ) as tick:
            while not hangs(tick):
                assert tick.poll() is None, f"the tick ended before the step {step}"
                time.sleep(0.1)
            if by_signal:
                due = time.monotonic()
                tick.terminate()
        return time.monotonic() - due


def deadlines() -> None:
    for step in STEPS:
        late, stopped = lateness(step, False), lateness(step, True)
        print(
            f"{step}: ends {late:.1f} s after its deadline, and {stopped:.1f} s after SIGTERM",
            flush=True,
        )


if __name__ == "__main__":
    for part in (proxy, secrets, deadlines):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
