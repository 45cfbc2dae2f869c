"""Task Scheduler, on Windows. Its messages are translated, so only exit codes are read."""

import codecs
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton.schedulers.control import (
    PROBE,
    Job,
    control,
    insist,
    missing,
    plain_path,
    render_unit,
)
from automaton.schedulers.schedule_record import firing_minutes, step_minutes
from automaton.system.files import put_file

# A batch file as the action opens a console that takes the focus, so pythonw starts it with none.
_WITHOUT_WINDOW = (
    "import subprocess as s,sys;"
    "line=chr(34)+sys.argv[1]+chr(34)+' '+' '.join(sys.argv[2:]);"
    "sys.exit(s.call(line,shell=True,creationflags=s.CREATE_NO_WINDOW))"
)


class Schtasks:
    name = "schtasks"
    stub_suffix = ".bat"

    def problem(self) -> str | None:
        return missing("schtasks")

    def caveat(self) -> str | None:
        return None

    def render(self, job: Job) -> str:
        return _task(job, probe=False, encoding=None)

    def install(self, job: Job) -> None:
        _create(_name(job), job, probe=False)

    def holds(self, job: Job) -> bool:
        return control("schtasks", "/Query", "/TN", _name(job)).ok

    def switched_off(self, job: Job) -> bool:
        task = control("schtasks", "/Query", "/XML", "/TN", _name(job)).stdout
        # It may come as UTF-16.
        return b"<Enabled>false</Enabled>" in task.replace(b"\0", b"")

    def remove(self, job: Job) -> bool:
        if existed := not missing("schtasks") and self.holds(job):
            insist("schtasks", "/Delete", "/F", "/TN", _name(job))
        return existed

    @contextmanager
    def probing(self, job: Job) -> Iterator[None]:
        name = f"{_name(job)}-{PROBE}"
        _create(name, job, probe=True)
        try:
            insist("schtasks", "/Run", "/TN", name)
            yield
        finally:
            control("schtasks", "/End", "/TN", name)
            control("schtasks", "/Delete", "/F", "/TN", name)


def _create(name: str, job: Job, probe: bool) -> None:
    file = job.stub.with_name("probe.xml" if probe else "task.xml")
    put_file(file, codecs.BOM_UTF16_LE + _task(job, probe, "UTF-16").encode("utf-16-le"))
    insist("schtasks", "/Create", "/F", "/TN", name, "/XML", str(file))


def _task(job: Job, probe: bool, encoding: str | None) -> str:
    arguments = f'-I -c "{_WITHOUT_WINDOW}" "{plain_path("Task Scheduler", job.stub)}"'
    return render_unit(
        "task.xml.j2",
        encoding=encoding,
        key=job.key,
        step=None if probe else step_minutes(job.interval),
        first=firing_minutes(job.key, job.interval)[0],
        # The base interpreter outlives the release that is running now.
        command=Path(sys.base_prefix, "pythonw.exe") if sys.platform == "win32" else "pythonw.exe",
        arguments=f"{arguments} {PROBE}" if probe else arguments,
    )


def _name(job: Job) -> str:
    return f"automaton-{job.key}"
