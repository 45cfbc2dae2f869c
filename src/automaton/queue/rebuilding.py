"""Rebuilding the loop's branch as the base and the changes that wait, and logging what that did.

No gate runs here and no agent is called. The outcome is written down before the branch moves, so
after a kill the log follows the branch, whichever side of the move that was.
"""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from automaton.loops.neighbours import require_own_branch
from automaton.queue import journal, noticing
from automaton.queue.branch import Branch
from automaton.queue.candidate_refs import withdraw_from
from automaton.queue.entries import Entry, commits, is_own, made_by, read_queue
from automaton.queue.replaying import Line, line_up, origin_of
from automaton.store import log
from automaton.store.database import Document
from automaton.store.healing import WATCH
from automaton.store.log import logged
from automaton.store.outbox import OUTBOX
from automaton.store.records import Failure, Iteration, Skip, Verdict
from automaton.store.redoing import ask_to_redo
from automaton.store.refusals import forgive, refuse
from automaton.store.state import POSITION, STATE, Position
from automaton.store.tasks import settle_task
from automaton.system.text import one_line


class _Rebuild(Struct, frozen=True):
    old: str | None
    position: Position
    records: list[Iteration]
    cleared: str
    """What the watch's mark becomes."""


class _Pending(Struct):
    rebuild: _Rebuild | None = None


_PENDING = Document("record/rebuild", _Pending)


def follow_base(
    branch: Branch, unfit: Mapping[str, str] = {}, refused: Mapping[int, str] = {}
) -> str:
    """Rebuild the branch if it or the base has moved, and return its tip.

    The commits that are `unfit` and the iterations that are `refused` leave it, each with its
    reason. The caller holds the tick's lock.
    """
    loop, repo = branch.loop, branch.repo
    base, tip = branch.tips()
    _recover(branch, tip)
    was = loop.store.read(POSITION)
    if tip and was.is_line and (base, tip) == (was.followed, was.tip) and not (unfit or refused):
        return tip
    require_own_branch(loop, repo.project)
    entries = read_queue(repo, loop, branch.base, tip, base, was.followed) if tip else []
    merged = _merged(branch, base)
    entries = [entry for entry in entries if entry.iteration not in merged]
    left_out = {e.commit: refused[e.iteration or 0] for e in entries if e.iteration in refused}
    line = line_up(repo, loop, base, entries, {**unfit, **left_out})
    _require_consent(branch, line)
    departed = _departed(branch, was, tip, entries, line)
    for entry, why in line.unfit:
        if entry.commit in left_out:
            departed[entry.iteration or 0] = Verdict("rolled-back", detail=why)
    origin = was.origin if line.tip == tip and was.origin else line.tip
    rebuild = _Rebuild(
        old=tip,
        position=Position(base, origin, line.tip, is_line=True),
        records=_records(branch, entries, line, departed),
        cleared=_cleared(branch, tip, line),
    )
    loop.store.write(_PENDING, _Pending(rebuild))
    if line.tip != tip:
        withdraw_from(loop, repo, _removed(branch, (tip, was.followed), entries, base))
        if not repo.swap(
            branch.name, tip, line.tip, f"follow {branch.base}", _marked(branch, line)
        ):
            loop.store.write(_PENDING, _Pending())
            raise Skip("locked", f"Somebody else is moving {branch.name}.")
    _complete(branch, rebuild)
    return line.tip


def _merged(branch: Branch, base: str) -> set[int]:
    """The iterations that a forge has merged into `base`, in whatever form a person gave them."""
    return {
        int(name)
        for request in branch.loop.store.read(OUTBOX).github.requests.values()
        if request.merged_as and branch.repo.contains(base, request.merged_as)
        for name in filter(str.isdecimal, request.members)
    }


def _require_consent(branch: Branch, line: Line) -> None:
    """A person's work is never thrown away, and no unsigned commit is merged unasked."""
    for entry, why in line.unfit:
        if not is_own(branch.repo, branch.loop, entry):
            raise Skip(
                "locked",
                f"The commit {entry.commit[:12]} on {branch.name} is a person's, and it {why}.\n"
                f"Settle that with `git rebase {branch.base} {branch.name}`, and switch back. "
                "The loop then goes on by itself.",
            )
    if line.unsigned and branch.definition.land.mode == "merge":
        raise Failure("setup", f"The changes that wait cannot be signed: {line.unsigned}")


def _moved(branch: Branch, entries: list[Entry], line: Line) -> Iterator[Iteration]:
    """The record of each landing that another commit holds now."""
    for entry, commit, parent in _places(branch, line):
        record = logged(branch.loop, entry.iteration)
        if record and record.outcome == "landed" and (old := record.commit) != commit:
            own = [replace(c, commit=commit) if c.commit == old else c for c in record.candidates]
            origin = record.measured_on or origin_of(entry, entries)
            yield replace(
                record, commit=commit, baseline=parent, measured_on=origin, candidates=own
            )


def _departed(
    branch: Branch, was: Position, tip: str | None, entries: list[Entry], line: Line
) -> dict[int, Verdict]:
    """What has become of each landing that neither waits nor is on the base any more."""
    loop, repo, found = branch.loop, branch.repo, {}
    for entry, why in line.unfit:
        detail = f"It has left the queue. On the new {branch.base} it {why}."
        found[entry.iteration or 0] = Verdict("rejected", "conflict", detail)
    for number in noticing.vanished(repo, loop, was, entries, line) if tip != was.tip else ():
        detail = f"Somebody took it off {branch.name} before {branch.base} had it."
        found[number] = Verdict("rejected", "dropped", detail)
    undone = {
        branch.name: noticing.reverted_on_branch(entries),
        branch.base: noticing.undone_on_base(repo, loop, was, line),
    }
    for place, numbers in undone.items():
        verdict = Verdict("rolled-back", detail=f"The user took it back on {place}.")
        found |= dict.fromkeys(numbers, verdict)
    return found


def _records(
    branch: Branch, entries: list[Entry], line: Line, departed: Mapping[int, Verdict]
) -> list[Iteration]:
    """All that the log has to be told, in the order of the iterations."""
    records = {record.iteration or 0: record for record in _moved(branch, entries, line)}
    for number, new in departed.items():
        record = records.get(number) or logged(branch.loop, number)
        if record and record.outcome == "landed":
            records[number] = replace(
                record, outcome=new.outcome, reason=new.reason, detail=new.detail
            )
    for entry, why in line.unfit:
        if record := logged(branch.loop, entry.rollback):
            detail = f"{record.detail}\nThe revert is given up: on {branch.base} it {why}."
            records[entry.rollback or 0] = replace(record, detail=detail)
    return [records[number] for number in sorted(records)]


def _places(branch: Branch, line: Line) -> list[tuple[Entry, str, str]]:
    """Each of the loop's own changes, with the commit that holds it now and that one's parent."""
    loop, repo = branch.loop, branch.repo
    found = [
        (entry, commit, parent)
        for (entry, commit), parent in zip(line.kept, line.commits, strict=False)
        if entry.iteration and is_own(repo, loop, entry)
    ]
    if taken := {entry.iteration: entry for entry in line.taken if entry.iteration}:
        span = [line.base, *(f"^{entry.parent}" for entry in taken.values())]
        for copy in commits(repo, loop, span, "--no-merges", *made_by(loop)):
            if copy.iteration in taken and copy.parents and is_own(repo, loop, copy):
                found.insert(0, (taken[copy.iteration or 0], copy.commit, copy.parent))
    return found


def _cleared(branch: Branch, tip: str | None, line: Line) -> str:
    """A landing that has been watched is not watched again for having moved."""
    cleared, repo = branch.loop.store.read(WATCH).cleared, branch.repo
    if not cleared or cleared == tip:
        return cleared and line.tip
    watched = (commit for entry, commit in line.kept[::-1] if repo.contains(cleared, entry.commit))
    return next(watched, cleared if repo.contains(line.base, cleared) else line.base)


def _removed(
    branch: Branch, tips: Collection[str | None], entries: list[Entry], base: str
) -> list[str]:
    """The user's commits that the branch had from the base, and that the base has no longer."""
    found = commits(branch.repo, branch.loop, [*filter(None, tips), f"^{base}"], "--no-merges")
    return [entry.commit for entry in found if entry not in entries and not entry.marks]


def _marked(branch: Branch, line: Line) -> dict[str, str]:
    """The ref by which a drafted benchmark is known goes along with its commit."""
    ref = f"{branch.loop.candidate_refs}benchmark"
    copies = {entry.commit: commit for entry, commit in line.kept if not entry.marks}
    old = branch.repo.project.resolve(ref) if copies else None
    return {ref: copies[old]} if old in copies else {}


def _recover(branch: Branch, tip: str | None) -> None:
    if not (rebuild := branch.loop.store.read(_PENDING).rebuild):
        return
    new = rebuild.position.tip or ""
    if tip == new or (tip and tip != rebuild.old and branch.repo.contains(tip, new)):
        _complete(branch, rebuild)
    else:
        branch.loop.store.write(_PENDING, _Pending())


def _complete(branch: Branch, rebuild: _Rebuild) -> None:
    loop = branch.loop
    with (store := loop.store).transaction():
        for record in rebuild.records:
            had_landed = log.find_iteration(loop, record.iteration or 0).outcome == "landed"
            log.record(loop, record)
            if had_landed and record.outcome != "landed":
                _let_go(branch, record)
        with store.editing(WATCH) as watching:
            watching.cleared = rebuild.cleared
        store.write(POSITION, rebuild.position)
        store.write(_PENDING, _Pending())


def _let_go(branch: Branch, record: Iteration) -> None:
    assert record.iteration and record.baseline and record.commit
    loop = branch.loop
    branch.say(f"Iteration {record.iteration}: {one_line(record.detail or '', 200)}")
    settle_task(loop, record)
    with loop.store.editing(STATE) as state:
        journal.tally_rollback(state, branch.definition, record, is_harm=False)
    if record.outcome == "rolled-back":
        story = f"was taken back by the user after iteration {record.iteration}"
        refuse(loop, branch.repo.patch(record.baseline, record.commit), record, story)
    elif record.reason == "conflict":
        forgive(loop, record.iteration)
        ask_to_redo(loop, record.iteration)
