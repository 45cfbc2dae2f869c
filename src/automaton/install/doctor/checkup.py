"""All the checks together, and how they read in a terminal."""

import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec import Struct, structs

from automaton.install.doctor import firing
from automaton.install.doctor.findings import Finding, attempted, problem
from automaton.install.doctor.machine import examine_machine
from automaton.install.doctor.probe import probe
from automaton.install.doctor.working import examine_work
from automaton.iteration.agent_readiness import ask_for_token
from automaton.loops.loop_json import load_definition
from automaton.schedulers.schedule import SCHEDULERS, job_of
from automaton.schedulers.schedule_record import scheduled
from automaton.store.loop import Loop
from automaton.system.text import counted, plain
from automaton.workspaces.context import Say

TERMINAL = "terminal"


class LoopCheckup(Struct):
    name: str
    project: str
    seen_from: str = TERMINAL
    """The scheduler in whose environment the loop was examined."""
    findings: list[Finding] = []


class Checkup(Struct):
    ok: bool
    findings: list[Finding]
    loops: list[LoopCheckup]


def check_up(loops: list[Loop], commands: bool, say: Say) -> Checkup:
    machine, examined = examine_machine(bool(loops)), []
    for loop in loops:
        say(f"Examining {loop.name}")
        result = LoopCheckup(loop.name, plain(str(loop.project)))
        result.findings = attempted("loop", partial(_examine, loop, result, commands, say))
        examined.append(result)
    return Checkup(not _levels(machine, examined)["problem"], machine, examined)


def _examine(loop: Loop, result: LoopCheckup, commands: bool, say: Say) -> Iterator[Finding]:
    if not loop.definition_file.exists():
        remedy = f"Bring the project back, or forget the loop with {loop.command('delete-loop')}."
        yield problem("loop", f"{loop.definition_file} is gone.", remedy)
        return
    definition = load_definition(loop)
    ask_for_token(loop, definition)
    yield from firing.standing(loop, definition)
    yield from attempted("schedule", lambda: firing.schedule(loop, definition, time.time()))
    if current := scheduled(loop):
        scheduler = SCHEDULERS[current.scheduler]
        job = job_of(loop, scheduler, current.interval)
        if job.stub.is_file() and not scheduler.problem():
            result.seen_from = scheduler.name
            found = attempted("probe", lambda: probe(loop, scheduler, job, commands, say))
            yield from _contrasted(loop, scheduler.name, found)
            return
    yield from examine_work(loop, commands, say)


def _contrasted(loop: Loop, scheduler: str, found: list[Finding]) -> Iterator[Finding]:
    """Tell a fault that only the scheduler has from one that the terminal has too."""
    troubled = any(finding.level == "problem" for finding in found)
    here = examine_work(loop, False, lambda _: None) if troubled else []
    sound = {f.check for f in here} - {f.check for f in here if f.level == "problem"}
    for finding in found:
        if finding.level == "problem" and finding.check in sound:
            yield structs.replace(
                finding,
                detail=f"{finding.detail}\nIt works in this terminal, but not under {scheduler}.",
                remedy=f"Run {loop.command('install-schedule')} here, to give its ticks this "
                f"terminal's PATH and settings. If that is not enough: {finding.remedy}",
            )
        elif finding.level == "problem" and finding.check in ("gates", "hooks"):
            yield structs.replace(
                finding,
                remedy=f"If it works in this terminal, run {loop.command('install-schedule')} "
                f"here to give the ticks its PATH. Otherwise: {finding.remedy}",
            )
        else:
            yield finding


def _levels(machine: list[Finding], loops: list[LoopCheckup]) -> Counter[str]:
    return Counter(found.level for found in (*machine, *(f for x in loops for f in x.findings)))


def render_checkup(checkup: Checkup, width: int) -> str:
    sections = [("This machine", checkup.findings)]
    for loop in checkup.loops:
        view = "this terminal" if loop.seen_from == TERMINAL else loop.seen_from
        sections.append((f"{loop.name}, in {loop.project}, as {view} sees it", loop.findings))
    blocks = ["\n".join([title, *(_row(f, width) for f in found)]) for title, found in sections]
    levels = _levels(checkup.findings, checkup.loops)
    faults = [counted(levels[level], level) for level in ("problem", "warning") if levels[level]]
    return "\n\n".join([*blocks, f"{' and '.join(faults)}." if faults else "All is in order."])


def _row(finding: Finding, width: int) -> str:
    level = finding.level.upper() if finding.level == "problem" else finding.level
    label = f"  {level:<8}{finding.check:<12}"
    room = max(width - len(label), 30)
    lines = [
        part
        for line in finding.detail.splitlines()
        for part in textwrap.wrap(line, room, break_long_words=False, break_on_hyphens=False)
    ]
    # A remedy stays on one line, so that its command can be copied.
    lines += [f"-> {finding.remedy}"] if finding.remedy else []
    return label + f"\n{' ' * len(label)}".join(lines)
