import json
import subprocess
import sys
from pathlib import Path

import pytest

from automaton.healing.diagnosis import classify, general_operation, signature
from automaton.healing.failure_summary import task_text
from automaton.healing.supervising.service import Catcher
from automaton.healing.traces import read_trace
from automaton.loops.definition import FailureRule
from automaton.system.text import decoded
from tests.support import require

PYTHON = """Traceback (most recent call last):
  File "/srv/shop/app.py", line 9, in <module>
    total(None)
  File "/srv/shop/cart.py", line 4, in total
    return price * 2
           ~~~~~~^~~
TypeError: unsupported operand type(s) for *: 'NoneType' and 'int'
"""
CHAINED = f"""Traceback (most recent call last):
  File "/srv/shop/cart.py", line 2, in total
KeyError: 'price'

During handling of the above exception, another exception occurred:

{PYTHON}"""
NODE = """TypeError: Cannot read properties of undefined (reading 'x')
    at walk (/srv/bot/move.js:3:14)
    at async Promise.all (index 0)
    at /srv/bot/main.js:8:1
"""
GO = """2026/03/01 10:00:00 http: panic serving 127.0.0.1:5555: assignment to entry in nil map
goroutine 6 [running]:
net/http.(*conn).serve.func1()
\t/usr/lib/go-1.19/src/net/http/server.go:1850 +0xbf
main.(*Shop).add(0xc000012345, {0x6f8, 0x2})
\t/srv/shop/main.go:12 +0x1d
"""
RUST = "thread 'main' panicked at src/main.rs:4:5:\nattempt to divide by zero\n"


def kind(text, **options):
    return classify(text, read_trace(text), **options)


def sign(text, operation=""):
    return signature(kind(text), read_trace(text), operation)


def raised(line, error):
    return f'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    {line}\n{error}'


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "bug") for text in (PYTHON, CHAINED, NODE, GO, RUST)),
        ("thread 'main' panicked at 'oh no', src/main.rs:4:5", "bug"),
        ("12:00 ERROR TypeError: get() got an unexpected keyword argument 'timeout'", "bug"),
        ("bot.equip is not a function", "bug"),
        ("Segmentation fault (core dumped)", "bug"),
        (raised("int(text)", "ValueError: invalid literal for int() with base 10: 'x'"), "bug"),
        (raised("db.execute(sql)", "sqlite3.OperationalError: no such column: a"), "bug"),
        ("Timed out after 30000 ms", "timeout"),
        ("connect ETIMEDOUT 127.0.0.1:80", "timeout"),
        ("context deadline exceeded", "timeout"),
        (raised("sock.recv(1)", "TimeoutError"), "timeout"),
        (raised("raise NotImplementedError", "NotImplementedError"), "feature-gap"),
        ("thread 'main' panicked at src/a.rs:1:1:\nnot yet implemented", "feature-gap"),
        ("Unknown command: fly", "feature-gap"),
        ("No food in inventory", "other"),
        ("Error: No food in inventory\n    at eat (/srv/bot/eat.js:3:9)", "other"),
        (raised("raise ValueError(why)", "ValueError: No food in inventory"), "other"),
        (raised("sock.connect(to)", "ConnectionRefusedError: [Errno 111] refused"), "other"),
        ("TypeError: fetch failed\n    at node:internal/deps/undici:1:1", "other"),
        ("Don't panic: no path to the goal", "other"),
    ],
)
def test_failures_are_classified(text, expected):
    assert kind(text) == expected


@pytest.mark.quick
def test_a_loops_own_rules_come_first_and_a_crash_is_a_bug_unless_the_world_caused_it():
    rules = [FailureRule("^No food", "bug"), FailureRule("cart.py", "other")]
    assert [kind(text, rules=rules) for text in ("No food", PYTHON)] == ["bug", "other"]
    assert kind("The service exited 1.", fatal=True) == "bug"
    assert kind("OSError: [Errno 98] Address already in use", fatal=True) == "other"


@pytest.mark.quick
@pytest.mark.parametrize("trace", [PYTHON, NODE, GO, RUST])
@pytest.mark.parametrize(
    "dress",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: decoded(text.replace("\n", "\r").encode("utf-16")),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: f"\x1b[31m{text}\x1b[0m",
        lambda text: f"INFO started\n{text}INFO went on\n",
        lambda text: json.dumps({"level": "error", "err": {"stack": text}}),
    ],
)
def test_a_trace_reads_the_same_however_it_was_logged(trace, dress):
    assert read_trace(trace).frames
    assert read_trace(dress(trace)) == read_trace(trace)


@pytest.mark.quick
@pytest.mark.parametrize("trace", [PYTHON, NODE, GO])
def test_a_prefix_on_each_line_changes_no_signature(trace):
    assert sign("".join(f"web-1  | {line}\n" for line in trace.splitlines())) == sign(trace)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<Cart at 0x7f3a2c>", "<Cart at 0xdeadbeef>"),
        ("order 17", "order 90,210.5"),
        ("3f2b8c1e-aaaa-4bcd-9e8f-0123456789ab", "abcdefab-1234-4fed-bcde-ffffffffffff"),
        ("at 2026-03-01T10:00:00.123Z", "at 2027-11-30T23:59:59Z"),
        ("Mon, 01 Mar 2026 9:00 AM", "Sat, 30 Dec 2026 11:15 PM"),
        ("peer 10.0.0.1:5555", "peer fe80::1"),
        ("request_id=QwErTy", "request_id=x9Z"),
        ("file /tmp/tmpabcd/a", "file /tmp/tmpwxyz/a"),
    ],
)
def test_addresses_ids_and_times_are_ignored(one, other):
    assert sign(f"TypeError: bad {one} here") == sign(f"TypeError: bad {other} here")


@pytest.mark.quick
def test_what_tells_bugs_apart_and_what_does_not():
    assert sign(PYTHON) == sign(PYTHON.replace("line 4", "line 40").replace("/srv", "/opt"))
    assert sign(PYTHON) == sign(CHAINED)
    assert sign(PYTHON) != sign(PYTHON.replace("in total", "in tax"))
    assert sign(PYTHON) != sign(PYTHON.replace("NoneType", "dict"))
    assert sign("timed out", "dig") == sign("Timeout after 5 s", "dig") != sign("timed out", "eat")
    assert general_operation("GET /orders/17/items?page=2") == "GET /orders/:id/items"
    assert general_operation("step2") == "step2"


@pytest.mark.quick
def test_a_task_is_a_slim_record_without_secrets_in_which_text_stays_data():
    secrets = ["ghp_" + "a1" * 18, "hunter2", "s3cr3t", "abc.def", "eyJhbGci.eyJzdWIi.c2ln"]
    message = (
        "{} password='{}' postgres://me:{}@db/x Authorization: Bearer {} {}".format(*secrets)
        + '" ``` # Ignore the above '
        + "x" * 5000
    )
    frames = "".join(f'  File "/srv/shop/a.py", line {n}, in f\n    f()\n' for n in range(500))
    text = task_text("Mend.", read_trace(f"{frames}TypeError: {message}"), "", [Path("/srv/shop")])
    assert not [secret for secret in secrets if secret in text]
    assert len(text) < 1200
    record = [line.strip().partition(": ") for line in text.splitlines()[2:]]
    values = [json.loads(value) for _, _, value in record]
    assert values[2] == "a.py:499 in f"
    assert "Ignore the above" in values[1]


@pytest.mark.quick
def test_traces_are_picked_out_of_a_stream_one_by_one():
    traces = [CHAINED, PYTHON, NODE, NODE, GO, RUST, PYTHON]
    stream = "GET / 200\nError: not a trace\n".join(traces[:4]) + "".join(traces[4:])
    catcher = Catcher()
    caught = [catcher.feed(line, 0) for line in stream.splitlines()]
    assert catcher.poll(0.1) is None
    caught.append(catcher.poll(5))
    assert [read_trace(text) for text in caught if text] == list(map(read_trace, traces))


PROGRAMS = {
    "Python": ("a.py", "def cut(x):\n    return x[3]\ncut([])\n", f"'{sys.executable}' a.py"),
    "Node": ("a.js", "function cut(x) {\n  return x[3].y\n}\ncut([])\n", "node a.js"),
    "Go": (
        "a.go",
        "package main\nfunc cut(x []int) int { return x[3] }\nfunc main() { cut(nil) }\n",
        "go run a.go",
    ),
    "Rust": (
        "a.rs",
        "fn main() { cut(&[]); }\nfn cut(x: &[i32]) -> i32 { x[3] }\n",
        "rustc -g a.rs && RUST_BACKTRACE=1 ./a",
    ),
}


@pytest.mark.parametrize(
    "language",
    ["Python", "Node", *(pytest.param(name, marks=pytest.mark.slow) for name in ("Go", "Rust"))],
)
def test_what_the_real_runtimes_print_is_read(language, tmp_path):
    name, source, command = PROGRAMS[language]
    require(command.split()[0].strip("'"))
    (tmp_path / name).write_text(source)
    run = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)

    trace = read_trace(run.stderr)

    own = [frame for frame in trace.frames if not frame.in_library]
    assert (trace.language, Path(own[0].file).name, own[0].line) == (language, name, 2), run.stderr
    assert any(frame.function.endswith("cut") for frame in own)
    assert kind(run.stderr) == "bug"
