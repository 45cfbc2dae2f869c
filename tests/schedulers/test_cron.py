import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automaton import paths
from automaton.errors import AutomatonError
from automaton.schedulers.control import Job
from automaton.schedulers.cron import Cron, splice
from automaton.schedulers.schedule_record import firing_minutes

OTHERS = (
    b"MAILTO = me\n# set FOO=bar\n\n@daily curl http://x/#frag\n0 */24 * * * a\r\n"
    b"0 9 1-31 * 1 echo caf\xe9 100\\%\n   \t\n"
)


def job(key="demo-1234", interval=3600, folder="/state"):
    return Job(key, Path(folder, key, "automaton-loop-tick.sh"), interval)


def test_other_lines_survive_byte_for_byte(home):
    table = home / "crontab"
    table.write_bytes(OTHERS)
    Cron().install(job())
    Cron().install(job(interval=900))
    assert table.read_bytes() == OTHERS + Cron().render(job(interval=900)).encode()
    assert Cron().holds(job())

    assert Cron().remove(job())
    assert table.read_bytes() == OTHERS
    assert not Cron().holds(job())
    assert not Cron().remove(job())


@settings(deadline=None, database=None, max_examples=200)
@given(
    before=st.lists(st.binary(max_size=30)),
    after=st.lists(st.binary(max_size=30)),
    unfinished=st.binary(max_size=10),
)
def test_splicing_changes_only_our_line(before, after, unfinished):
    head, rest = (b"".join(line + b"\n" for line in lines) for lines in (before, after))
    rest += unfinished
    old, new = (f"{minute} * * * * x # automaton:demo-1234\n".encode() for minute in (1, 2))

    assert splice(head + old + rest, job(), new) == head + new + rest
    assert splice(head + old + old + rest, job(), b"") == head + rest
    added = splice(head + rest, job(), new)
    assert added in (head + rest + new, head + rest + b"\n" + new)
    assert new.strip() in added.split(b"\n")
    assert splice(added, job(), new) == added


@pytest.mark.parametrize("keys", [("loop-1", "loop-10"), ("loop-10", "loop-1")])
def test_a_key_may_start_with_another(home, keys):
    first, second = map(job, keys)
    Cron().install(first)
    Cron().install(second)
    assert Cron().remove(first)
    assert (home / "crontab").read_text() == Cron().render(second)


def test_concurrent_updates_lose_nothing(home):
    (home / "crontab").write_bytes(OTHERS)
    jobs = [job(f"loop-{number}") for number in range(12)]
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(Cron().install, jobs))
    table = (home / "crontab").read_bytes()
    assert table.startswith(OTHERS)
    assert sorted(table[len(OTHERS) :].decode().splitlines(True)) == sorted(
        map(Cron().render, jobs)
    )


@pytest.mark.parametrize("failure", ["exit 1", "echo denied >&2; exit 1", "kill -9 $$"])
def test_nothing_is_written_when_the_table_cannot_be_read(home, failure):
    script = f'#!/bin/sh\n[ "$1" = -l ] || exec cat >"$HOME/crontab"\n{failure}\n'
    (home / "bin/crontab").write_text(script)
    with pytest.raises(AutomatonError, match="left alone"):
        Cron().install(job())
    assert not (home / "crontab").exists()


def test_a_refused_table_names_its_backup(home):
    (home / "bin/crontab").write_text('#!/bin/sh\n[ "$1" = -l ] && echo "@daily mine"\n')
    with pytest.raises(AutomatonError, match=r"crontab\.backup"):
        Cron().install(job())
    assert (paths.state_dir() / "crontab.backup").read_text() == "@daily mine\n"


@pytest.mark.parametrize(
    "damaged",
    [
        "5 * * * * /bin/sh /state/demo-1234/automaton-loop-tick.sh\n",
        "5 * * * * /bin/sh elsewhere.sh # automaton:demo-1234 and more\n",
    ],
)
def test_a_line_that_lost_its_marker_is_refused(home, damaged):
    (home / "crontab").write_text(damaged)
    with pytest.raises(AutomatonError, match="lost its marker"):
        Cron().install(job())
    assert (home / "crontab").read_text() == damaged


def test_a_line_that_the_user_commented_out_does_not_count(home):
    (home / "crontab").write_text("# " + Cron().render(job()))
    assert not Cron().holds(job())


@pytest.mark.parametrize("interval", [1, 60, 420, 900, 3600, 5400, 7 * 3600, 86400, 30 * 86400])
def test_any_interval_is_a_whole_number_of_firings(interval):
    from crontab import CronSlices

    fields = Cron().render(job(interval=interval)).split()[:5]
    minutes = list(CronSlices(" ".join(fields))[0])
    assert minutes == firing_minutes("demo-1234", interval)
    assert fields[1:] == ["*"] * 4
    assert max(interval, 60) % (3600 // len(minutes)) == 0


@pytest.mark.parametrize("name", ["100% done", 'it\'s "é" $HOME `x` #1'])
def test_an_odd_path_fires(tmp_path, name):
    odd = job(folder=tmp_path / name)
    odd.stub.parent.mkdir(parents=True)
    odd.stub.write_text("echo fired")
    command = Cron().render(odd).split(maxsplit=5)[5]
    assert "%" not in command.replace("\\%", "")
    assert subprocess.check_output(["sh", "-c", command.replace("\\%", "%")]) == b"fired\n"


@pytest.mark.parametrize("name", ["new\nline", "a\\%b", "long/" * 200])
def test_a_path_that_cron_cannot_hold_is_refused(name):
    with pytest.raises(AutomatonError, match="AUTOMATON_STATE_DIR"):
        Cron().render(job(folder=f"/{name}"))
