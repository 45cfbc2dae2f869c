"""cron. The table is handled as bytes, because a parser that rewrites it damages others' lines."""

import os
import shlex
import shutil
from collections.abc import Callable

from automaton import paths
from automaton.errors import AutomatonError
from automaton.schedulers.cadence import firing_minutes, step_minutes
from automaton.schedulers.protocol import Job
from automaton.system import process
from automaton.system.files import locked, write_atomic
from automaton.system.process import Result

_LONGEST_COMMAND = 998
_DAEMONS = ("cron", "crond", "cronie", "fcron")


class Cron:
    name = "cron"

    def problem(self) -> str | None:
        return None if shutil.which("crontab") else "there is no crontab command (install cron)"

    def render(self, job: Job) -> str:
        from crontab import CronItem

        stub = str(job.stub)
        item = CronItem(command=f"/bin/sh {shlex.quote(stub)}", comment=_marker(job))
        first, step = firing_minutes(job.key, job.interval)[0], step_minutes(job.interval)
        item.setall({1: "*", 60: str(first)}.get(step, f"{first}-59/{step}") + " * * * *")
        line = f"{item.render(specials=False)}\n"
        if "\n" in stub or "\\%" in stub or len(os.fsencode(line)) > _LONGEST_COMMAND:
            raise AutomatonError(
                f"cron cannot run {stub!r}: the path is too long, or holds a newline or \\%.",
                "Set AUTOMATON_STATE_DIR to a plainer folder, or choose another --scheduler.",
            )
        return line

    def install(self, job: Job) -> list[str]:
        line = os.fsencode(self.render(job))
        _update(lambda table: splice(table, job, line))
        if _daemon_runs():
            return []
        return ["No cron daemon seems to be running. Start it: `sudo service cron start`."]

    def remove(self, job: Job) -> bool:
        return _update(lambda table: splice(table, job, b""))


def _marker(job: Job) -> str:
    return f"automaton:{job.key}"


def splice(table: bytes, job: Job, entry: bytes) -> bytes:
    """`table` with `entry` in place of the job's line, and every other byte as it was."""
    ending = f"# {_marker(job)}".encode()
    stub = os.fsencode(f"/{job.key}/{job.stub.name}")
    *complete, last = table.split(b"\n")
    kept = []
    for line in [*(line + b"\n" for line in complete), last]:
        if line.rstrip().endswith(ending):
            kept.append(entry)
            entry = b""
        elif (stub in line or ending in line) and not line.lstrip().startswith(b"#"):
            raise AutomatonError(
                f"Automaton's line in your crontab has lost its marker: {line.strip()!r}.",
                "Delete that line with `crontab -e`, then try again.",
            )
        else:
            kept.append(line)
    return b"".join(kept) + (b"\n" if entry and last else b"") + entry


def _update(change: Callable[[bytes], bytes]) -> bool:
    with locked(paths.state_dir() / "crontab.lock"):
        listed = _crontab("-l")
        if not listed.ok and not (listed.code == 1 and "no crontab for" in listed.err):
            raise AutomatonError(
                f"Your crontab was left alone, because `crontab -l` {listed.explain()}",
                "Make `crontab -l` work, or choose another --scheduler.",
            )
        table = listed.stdout if listed.ok else b""
        if (wanted := change(table)) == table:
            return False
        backup = paths.state_dir() / "crontab.backup"
        write_atomic(backup, table)
        if not (written := _crontab("-", wanted)).ok:
            raise AutomatonError(
                f"The new table was refused: `crontab -` {written.explain()}",
                f"Mend that and try again. Your table as it was is in {backup}.",
            )
        return True


def _crontab(argument: str, table: bytes = b"") -> Result:
    environment = {**os.environ, "LC_ALL": "C"}
    return process.run(["crontab", argument], stdin=table, env=environment, timeout=60, limit=2**28)


def _daemon_runs() -> bool:
    import psutil

    return any(found.info["name"] in _DAEMONS for found in psutil.process_iter(["name"]))
