"""launchd, on macOS: an agent in the user's login session."""

import os
import plistlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton.schedulers.control import PROBE, Job, control, missing, plain_path, refusal
from automaton.schedulers.schedule_record import firing_minutes
from automaton.system.files import put_file

_NOT_LOADED = (3, 113)
_STILL_UNLOADING = (5, 36, 37)
_NO_SESSION = (112, 125)
_STOP_SECONDS = 20
# Until a tick has gone, its label is taken.
_UNLOAD_SECONDS = _STOP_SECONDS + 5


class Launchd:
    name = "launchd"
    stub_suffix = ".sh"

    def problem(self) -> str | None:
        if absent := missing("launchctl"):
            return absent
        if control("launchctl", "print", _domain()).code in _NO_SESSION:
            return "launchd has no session for you (log in at the Mac's own screen once)"
        return None

    def caveat(self) -> str | None:
        return None

    def render(self, job: Job) -> str:
        minutes = firing_minutes(job.key, job.interval)
        # Unlike StartInterval, a calendar fires once on waking for all that sleep has missed.
        calendar = [{"Minute": minute} for minute in minutes]
        return _agent(_label(job), job, [], StartCalendarInterval=calendar).decode()

    def install(self, job: Job) -> None:
        label = _label(job)
        changed = put_file(_file(job), self.render(job).encode())
        # Unloading would end the caller: a tick that updates Automaton. The next login reads it.
        if os.environ.get("XPC_SERVICE_NAME") == label:
            return
        control("launchctl", "enable", f"{_domain()}/{label}")
        if changed or not self.holds(job):
            _unload(label)
            _load(_file(job))

    def holds(self, job: Job) -> bool:
        return control("launchctl", "print", f"{_domain()}/{_label(job)}").ok

    def switched_off(self, job: Job) -> bool:
        overrides = control("launchctl", "print-disabled", _domain()).out
        return any(f'"{_label(job)}" => {word}' in overrides for word in ("disabled", "true"))

    def remove(self, job: Job) -> bool:
        existed = _file(job).exists()
        _file(job).unlink(missing_ok=True)
        if not missing("launchctl"):
            _unload(_label(job))
        return existed

    @contextmanager
    def probing(self, job: Job) -> Iterator[None]:
        label = f"{_label(job)}.{PROBE}"
        file = job.stub.with_name(f"{label}.plist")
        put_file(file, _agent(label, job, [PROBE], RunAtLoad=True))
        try:
            _unload(label)
            _load(file)
            yield
        finally:
            file.unlink()
            _unload(label)


def _agent(label: str, job: Job, arguments: list[str], **when: object) -> bytes:
    return plistlib.dumps(
        {
            "Label": label,
            "ProgramArguments": ["/bin/sh", plain_path("launchd", job.stub), *arguments],
            # Every other type is throttled, which skews what a tick measures.
            "ProcessType": "Interactive",
            # The default leaves a tick 5 seconds to end its commands and write its record.
            "ExitTimeOut": _STOP_SECONDS,
            **when,
        }
    )


def _load(file: Path) -> None:
    argv = ("launchctl", "bootstrap", _domain(), str(file))
    deadline = time.monotonic() + _UNLOAD_SECONDS
    while not (result := control(*argv)).ok:
        if result.code not in _STILL_UNLOADING or time.monotonic() > deadline:
            raise refusal(argv, result)
        time.sleep(0.5)


def _unload(label: str) -> None:
    argv = ("launchctl", "bootout", f"{_domain()}/{label}")
    if (result := control(*argv)).code not in (0, *_NOT_LOADED, *_STILL_UNLOADING, *_NO_SESSION):
        raise refusal(argv, result)


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _label(job: Job) -> str:
    return f"automaton.{job.key}"


def _file(job: Job) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{_label(job)}.plist"
