"""Having the scheduler start a loop's stub once, to examine the loop from where its ticks run."""

import time

import msgspec
from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.install.doctor.findings import Finding
from automaton.install.doctor.working import examine_work
from automaton.schedulers.control import PROBE_SECONDS, Job, Scheduler
from automaton.store.database import read_file, write_file
from automaton.store.loop import Loop
from automaton.system.files import locked
from automaton.system.text import duration, tail
from automaton.workspaces.context import Say
from automaton.workspaces.variables import restore_proxies

START_SECONDS = 30
_KINDS = ("request", "json", "log", "end")


class Request(Struct):
    commands: bool = False


class Answer(Struct):
    findings: list[Finding]


def answer_probe(loop: Loop, say: Say) -> Answer:
    """The scheduler's end of it."""
    restore_proxies(loop)
    request = read_file(loop.probe_file("request"), Request) or Request()
    return Answer(examine_work(loop, request.commands, say))


def probe(loop: Loop, scheduler: Scheduler, job: Job, commands: bool, say: Say) -> list[Finding]:
    with locked(loop.probe_file("lock"), wait=PROBE_SECONDS):
        for kind in _KINDS:
            loop.probe_file(kind).unlink(missing_ok=True)
        write_file(loop.probe_file("request"), Request(commands))
        with scheduler.probing(job):
            _await_end(loop, scheduler, say)
        try:
            return msgspec.json.decode(loop.probe_file("json").read_bytes(), type=Answer).findings
        except (OSError, ValueError):
            raise AutomatonError(
                f"Under {scheduler.name}, Automaton cannot start or cannot read the project:\n"
                + tail(_text(loop, "log"), 600),
                f"If a program has moved, run {loop.command('install-schedule')}. If access is "
                "denied, move the project to a folder that scheduled jobs may read.",
            ) from None


def _await_end(loop: Loop, scheduler: Scheduler, say: Say) -> None:
    """Pass on the probe's progress until the stub has noted its exit code."""
    started, said = time.monotonic(), 0
    while not _text(loop, "end"):
        lines = _text(loop, "log").split("\n")[:-1]
        for line in lines[said:]:
            say(line)
        said, waited = len(lines), time.monotonic() - started
        begun = loop.probe_file("log").exists()
        if waited > (PROBE_SECONDS if begun else START_SECONDS):
            raise AutomatonError(
                f"{scheduler.name} did not {'finish' if begun else 'start'} the loop's stub "
                f"in {duration(waited)}.",
                f"Run {loop.command('install-schedule')}, or add another --scheduler to it.",
            )
        time.sleep(0.1)


def _text(loop: Loop, kind: str) -> str:
    path = loop.probe_file(kind)
    return path.read_text("utf-8", errors="replace") if path.exists() else ""
