"""systemd user timers."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs.unix import Unix

from automaton.schedulers.control import (
    PROBE,
    PROBE_SECONDS,
    Job,
    control,
    insist,
    missing,
    plain_path,
    render_unit,
)
from automaton.schedulers.schedule_record import firing_minutes, step_minutes
from automaton.system.files import put_file
from automaton.system.text import one_line

_SYSTEMCTL = ("systemctl", "--user")


class Systemd:
    name = "systemd"
    stub_suffix = ".sh"

    def problem(self) -> str | None:
        if absent := missing("systemctl"):
            return absent
        answer = control(*_SYSTEMCTL, "show-environment")
        return None if answer.ok else f"`systemctl --user` {one_line(answer.explain()).rstrip('.')}"

    def caveat(self) -> str | None:
        user = getpass.getuser()
        query = ("loginctl", "show-user", user, "--property=Linger")
        if not missing("loginctl") and "yes" in control(*query).out:
            return None
        return (
            "systemd stops your timers when you log out. "
            f"Keep them running with `loginctl enable-linger {user}`."
        )

    def render(self, job: Job) -> str:
        return "\n".join(f"# {name}\n{text}" for name, text in unit_files(job).items())

    def install(self, job: Job) -> None:
        changed = [
            put_file(_folder() / name, text.encode()) for name, text in unit_files(job).items()
        ]
        insist(*_SYSTEMCTL, "daemon-reload")
        insist(*_SYSTEMCTL, "enable", "--now", _unit(job, "timer"))
        if any(changed):
            insist(*_SYSTEMCTL, "restart", _unit(job, "timer"))

    def holds(self, job: Job) -> bool:
        return control(*_SYSTEMCTL, "is-active", "--quiet", _unit(job, "timer")).ok

    def switched_off(self, job: Job) -> bool:
        state = control(*_SYSTEMCTL, "is-enabled", _unit(job, "timer")).out.strip()
        return state in ("disabled", "masked")

    def remove(self, job: Job) -> bool:
        """The files go even where no manager answers, as over SSH. A running tick finishes."""
        timer, folder = _unit(job, "timer"), _folder()
        files = [folder / timer, folder / _unit(job, "service")]
        existed, reachable = any(file.exists() for file in files), self.problem() is None
        if reachable:
            control(*_SYSTEMCTL, "disable", "--now", timer)
            control(*_SYSTEMCTL, "clean", "--what=state", timer)
        for file in (*files, folder / "timers.target.wants" / timer):
            file.unlink(missing_ok=True)
        if reachable:
            control(*_SYSTEMCTL, "daemon-reload")
            control(*_SYSTEMCTL, "reset-failed", _unit(job, "service"))
        return existed

    @contextmanager
    def probing(self, job: Job) -> Iterator[None]:
        unit = f"automaton-{job.key}-{PROBE}.service"
        options = (f"--unit={unit}", "--collect", f"--property=RuntimeMaxSec={PROBE_SECONDS}")
        insist(
            "systemd-run", "--user", *options, "/bin/sh", str(job.stub).replace("$", "$$"), PROBE
        )
        try:
            yield
        finally:
            control(*_SYSTEMCTL, "stop", unit)


def unit_files(job: Job) -> dict[str, str]:
    facts = {
        "key": job.key,
        "stub": plain_path("systemd", job.stub),
        "first": firing_minutes(job.key, job.interval)[0],
        "step": step_minutes(job.interval),
    }
    kinds = ("service", "timer")
    return {_unit(job, kind): render_unit(f"systemd.{kind}.j2", **facts) for kind in kinds}


def _unit(job: Job, kind: str) -> str:
    return f"automaton-{job.key}.{kind}"


def _folder() -> Path:
    return Unix().user_config_path / "systemd" / "user"
