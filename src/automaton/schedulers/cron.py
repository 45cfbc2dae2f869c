"""cron. The table is handled as bytes, because a parser that rewrites it damages others' lines."""

import getpass
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.schedulers.control import PROBE, Job, control, missing
from automaton.schedulers.schedule_record import firing_minutes, step_minutes
from automaton.store.database import machine_lock
from automaton.system import process
from automaton.system.files import locked, write_atomic

_LONGEST_COMMAND = 998
_DAEMONS = ("cron", "crond", "cronie", "fcron")


class Cron:
    name = "cron"
    stub_suffix = ".sh"

    def problem(self) -> str | None:
        return (absent := missing("crontab")) and f"{absent} (install cron)"

    def caveat(self) -> str | None:
        if sys.platform == "darwin":
            return "cron cannot reach logins in the keychain. Prefer `--scheduler launchd`."
        if not _daemon_runs():
            return "No cron daemon seems to be running. Start it: `sudo service cron start`."
        return None

    def render(self, job: Job) -> str:
        from crontab import CronItem

        stub = str(job.stub)
        item = CronItem(command=f"/bin/sh {shlex.quote(stub)}", comment=_marker(job))
        first, step = firing_minutes(job.key, job.interval)[0], step_minutes(job.interval)
        item.setall({1: "*", 60: str(first)}.get(step, f"{first}-59/{step}") + " * * * *")
        # The library writes minute 0 of each hour as @hourly, which not every cron knows.
        line = re.sub("^@hourly", "0 * * * *", item.render()) + "\n"
        if "\n" in stub or "\\%" in stub or len(os.fsencode(line)) > _LONGEST_COMMAND:
            raise AutomatonError(
                f"cron cannot run {stub!r}: the path is too long, or holds a newline or \\%.",
                "Set AUTOMATON_STATE_DIR to a plainer folder, or choose another --scheduler.",
            )
        return line

    def install(self, job: Job) -> None:
        line = os.fsencode(self.render(job))
        _update(lambda table: splice(table, job, line))

    def holds(self, job: Job) -> bool:
        return any(not line.startswith(b"#") for line in _own_lines(job))

    def switched_off(self, job: Job) -> bool:
        return {line.startswith(b"#") for line in _own_lines(job)} == {True}

    def remove(self, job: Job) -> bool:
        return not missing("crontab") and _update(lambda table: splice(table, job, b""))

    @contextmanager
    def probing(self, job: Job) -> Iterator[None]:
        """cron cannot be told to fire now, so the stub gets the variables that cron would give."""
        bare = {"HOME": str(Path.home()), "LOGNAME": getpass.getuser()}
        bare |= {"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
        with process.alongside(["/bin/sh", str(job.stub), PROBE], env=bare):
            yield


def _marker(job: Job) -> str:
    return f"automaton:{job.key}"


def _own_lines(job: Job) -> list[bytes]:
    lines = (line.strip() for line in _table().split(b"\n"))
    return [line for line in lines if line.endswith(f"# {_marker(job)}".encode())]


def splice(table: bytes, job: Job, entry: bytes) -> bytes:
    """`table` with `entry` in place of the job's line, and every other byte as it was."""
    ending = f"# {_marker(job)}".encode()
    stub = os.fsencode(f"/{job.key}/{job.stub.name}")
    # The space tells this marker from a longer one that starts with it.
    damaged = re.compile(re.escape(stub) + b"|" + re.escape(ending) + rb"\s")
    *complete, last = table.split(b"\n")
    kept = []
    for line in [*(line + b"\n" for line in complete), last]:
        if line.rstrip().endswith(ending):
            kept.append(entry)
            entry = b""
        elif damaged.search(line) and not line.lstrip().startswith(b"#"):
            raise AutomatonError(
                f"Automaton's line in your crontab has lost its marker: {line.strip()!r}.",
                "Delete that line with `crontab -e`, then try again.",
            )
        else:
            kept.append(line)
    return b"".join(kept) + (b"\n" if entry and last else b"") + entry


def _table() -> bytes:
    listed = control("crontab", "-l")
    if not listed.ok and not (listed.code == 1 and "no crontab for" in listed.err):
        raise AutomatonError(
            f"Your crontab was left alone, because `crontab -l` {listed.explain()}",
            "Make `crontab -l` work, or choose another --scheduler.",
        )
    return listed.stdout if listed.ok else b""


def _update(change: Callable[[bytes], bytes]) -> bool:
    with locked(machine_lock("crontab")):
        table = _table()
        if (wanted := change(table)) == table:
            return False
        backup = paths.state_dir() / "crontab.backup"
        write_atomic(backup, table)
        if not (written := control("crontab", "-", stdin=wanted)).ok:
            raise AutomatonError(
                f"The new table was refused: `crontab -` {written.explain()}",
                f"Mend that and try again. Your table as it was is in {backup}.",
            )
        return True


def _daemon_runs() -> bool:
    import psutil

    return any(found.info["name"] in _DAEMONS for found in psutil.process_iter(["name"]))
