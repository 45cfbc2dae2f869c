"""What is Automaton's own to mend, with nobody's approval: stubs, units and caches."""

from contextlib import suppress
from pathlib import Path

from automaton.healing.upkeep.advising import Other
from automaton.schedulers.schedule import SCHEDULERS, job_of, mend_schedule
from automaton.schedulers.schedule_record import last_firing, overdue, scheduled
from automaton.store.builds import builds_folder
from automaton.store.upkeep import Remedy
from automaton.system import files

SILENT = "silent"


def free_caches(other: Other) -> str | None:
    """The record and the schedule stay, since the project may be on a disk that comes back."""
    loop = other.loop
    if not loop.project.exists():
        folders, why = [loop.workspaces, builds_folder(loop.project)], f"{loop.project} is gone"
        onward = f" Forget the loop with {loop.command('delete-loop', '--project', loop.project)}."
    elif other.state.status == "done" and not scheduled(loop):
        folders, why, onward = [loop.workspaces], "it is finished", ""
    else:
        return None
    if not (folders := list(filter(Path.exists, folders))):
        return None
    with suppress(files.Busy), loop.locked():
        size = sum(map(_bytes_in, folders))
        for folder in folders:
            files.remove(folder)
        return f"{other.title}: freed {size / 1e6:,.1f} MB of caches, as {why}.{onward}"
    return None


def _bytes_in(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def revive_schedule(other: Other, was_awake: bool) -> tuple[Remedy, str] | None:
    """After the machine has slept, every loop is overdue and none is at fault."""
    loop = other.loop
    if not (schedule := scheduled(loop)) or other.state.status != "running":
        return None
    scheduler, fired = SCHEDULERS[schedule.scheduler], last_firing(loop)
    job, is_late = job_of(loop, scheduler, schedule.interval), bool(overdue(loop, other.now))
    # Asking the scheduler starts a process, which a recent firing makes needless.
    if job.stub.is_file() and fired and not is_late:
        return None
    is_known = any(each.kind == SILENT and each.stage == "made" for each in other.remedies)
    if job.stub.is_file() and is_known:
        return None
    if not job.stub.is_file():
        cause = "its stub was gone"
    elif not scheduler.holds(job):
        cause = f"{scheduler.name} no longer had its unit"
    elif is_late and was_awake:
        cause = f"{scheduler.name} has missed its firings"
    else:
        return None
    if scheduler.switched_off(job):
        return None
    mend_schedule(loop)
    return Remedy.of(loop, SILENT, stage="made", made_at=other.now), (
        f"{other.title}: wrote its schedule again, as {cause}.\n"
        f"If it stays silent, find the cause with {loop.command('doctor')}."
    )
