import os

import pytest

from automaton.errors import AutomatonError
from automaton.system import process
from automaton.system.survivors import MARKER
from tests.support import processes_with, wait_for

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("rest", ["exit 0", "trap '' TERM; wait"])
def test_nothing_outlives_a_command(tmp_path, rest):
    mark = tmp_path / "born"
    script = f"""sh -c 'trap "" TERM; : >"$0"; sleep 600; :' {mark} &
        until [ -e {mark} ]; do sleep 0.05; done; {rest}"""
    process.run(["sh", "-c", script], timeout=600, until=mark.exists)
    assert mark.exists()
    wait_for(lambda: not processes_with(str(mark)))


def test_a_deadline_ends_a_command():
    result = process.run(["sleep", "600"], timeout=0.1)
    assert result.timed_out
    assert not result.ok


def test_a_flood_keeps_its_start_and_its_end_and_each_line_is_delivered():
    errors = []
    script = "echo first; yes | head -c 1000000; echo last; printf 'a\\nb' >&2"
    result = process.run(["sh", "-c", script], timeout=600, limit=1000, on_error_line=errors.append)
    assert result.truncated
    assert len(result.stdout) <= 1500
    assert (result.out[:5], result.out[-5:], errors) == ("first", "last\n", ["a", "b"])


def test_a_missing_program_is_named():
    with pytest.raises(AutomatonError, match="no-such-program is installed"):
        process.run(["no-such-program"], timeout=1)


def test_a_detached_process_belongs_to_no_tick(tmp_path, monkeypatch):
    monkeypatch.setenv(MARKER, "ours")
    output = tmp_path / "output"
    script = f'echo "[${MARKER}]"; until [ -e {tmp_path}/end ]; do sleep 0.05; done'
    pid = process.detach(["sh", "-c", script], output)
    try:
        assert os.getsid(pid) == pid
        assert wait_for(output.read_text) == "[]\n"
    finally:
        (tmp_path / "end").touch()


@pytest.mark.quick
def test_of_a_flood_the_start_and_the_end_are_kept_and_followed():
    lines = []
    flood = "echo first; yes | head -c 100000000; echo last"

    result = process.run(["sh", "-c", flood], timeout=600, limit=2**16, on_line=lines.append)

    assert (result.out.split()[0], result.out.split()[-1]) == ("first", "last")
    assert result.truncated
    assert len(result.stdout) < 2**17
    assert lines[0] == "first"
    assert "last" in lines[-2:]
    assert len(lines) < 400_000
