"""What a self-improvement loop has landed goes live like an update, once it has proved itself.

A change that fails the exam or the full tests leaves the queue, and the loop goes on.
"""

from contextlib import suppress
from itertools import takewhile

from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.install.building import build
from automaton.install.full_tests import broken_tests
from automaton.install.releases import DoesNotWork, Installation, Release, Say, python_of
from automaton.install.updating import go_live
from automaton.iteration.own import exam
from automaton.loops.own import is_own
from automaton.queue.branch import Branch
from automaton.queue.entries import Entry, commits, marks_in
from automaton.queue.gating import keep_up
from automaton.queue.rebuilding import follow_base
from automaton.store.log import logged
from automaton.store.records import Ended
from automaton.store.state import load_state
from automaton.store.wording import subject
from automaton.system.files import write_atomic
from automaton.system.secrets import redact
from automaton.system.text import counted, one_line
from automaton.workspaces.context import Context


class _Unfit(AutomatonError):
    """The commit itself is at fault, so trying it again would not help."""


def release_in_passing(context: Context) -> None:
    """For a scheduled tick. Being offline only puts the release off to the next one."""
    with suppress(AutomatonError, Ended, Interrupted, OutOfTime):
        release_self_made(context)


def release_self_made(context: Context) -> Release | None:
    """Release the tip of the loop's branch or, once that has failed, the next change alone."""
    loop, repo, installation = context.loop, context.repo, Installation(context.loop.project)
    if not is_own(loop) or load_state(loop).status != "running":
        return None
    current, tip = installation.current(), repo.tip(loop.branch)
    if not (current and tip and _builds_on(context, tip, current.commit)):
        return None
    if repo.tree(tip) == repo.tree(current.commit):
        return None
    live = marks_in(commits(repo, loop, [current.commit, f"^{tip}"]))
    news = [e for e in commits(repo, loop, [tip, f"^{current.commit}"]) if not _is_among(e, live)]
    first = news[0] if news else None
    commit = first.commit if first and installation.refusal(tip).exists() else tip
    try:
        if installation.refusal(commit).exists():
            raise _refused(installation, commit, "its release did not work")
        return _release(context, installation, current, commit, is_new=True)
    except _Unfit as unfit:
        if first and first.commit == commit and first.iteration:
            why = f"It did not go live, as {_why(installation, commit)}."
            follow_base(Branch.of(context), refused={first.iteration: why})
        raise AutomatonError(unfit.cause, unfit.remedy) from None


def carry_over(context: Context, say: Say) -> Release | None:
    """After an update: replay the queue, and make live again what was live and still fits.

    Those changes have passed the full tests once, so the gates and the exam decide.
    """
    loop, repo, installation = context.loop, context.repo, Installation(context.loop.project)
    current, previous = installation.current(), installation.previous()
    if not (current and previous and (old := repo.tip(loop.branch))):
        return None
    waited = [entry.iteration for entry in commits(repo, loop, [old, f"^{current.commit}"])]
    proven = marks_in(commits(repo, loop, [previous.commit, f"^{current.commit}"]))
    standing = [n for n in waited if (was := logged(loop, n)) and was.outcome == "landed"]
    tip, fault = keep_up(context := context.logging_to(context.log.folder, say))
    for record in filter(None, (logged(loop, number) for number in standing)):
        if record.outcome != "landed":
            what = f'iteration {record.iteration} of {loop.name}, "{one_line(subject(record), 80)}"'
            say(f"The update drops {what}. {one_line(record.detail or '', 300)}")
    if not repo.contains(tip, current.commit):
        if proven:
            say(f"The changes of {loop.name} are not live until {repo.root} has this update too.")
        return None
    queue = commits(repo, loop, [tip, f"^{current.commit}"])
    if not (kept := list(takewhile(lambda entry: _is_among(entry, proven), queue))):
        return None
    if fault:
        raise AutomatonError(fault.words, "A later tick tries again.")
    release = _release(context, installation, current, kept[-1].commit, is_new=False)
    if release:
        say(f"Still live: {counted(len(kept), 'self-made change')} of {loop.name}.")
    return release


def _is_among(entry: Entry, marks: set[tuple[str, int]]) -> bool:
    return bool(entry.marks) and marks >= {*entry.marks}


def _builds_on(context: Context, tip: str, live: str) -> bool:
    """Else a release would take back an update. Self-made commits may have been replayed since."""
    own = commits(context.repo, context.loop, [live, f"^{tip}"])
    return not context.repo.absent([live]) and all(entry.marks for entry in own)


def _release(
    context: Context, installation: Installation, current: Release, commit: str, is_new: bool
) -> Release | None:
    try:
        return _prove_and_switch(context, installation, current, commit, is_new)
    except AutomatonError:
        with installation.locked(context.log.say):
            installation.prune()
        raise


def _prove_and_switch(
    context: Context, installation: Installation, current: Release, commit: str, is_new: bool
) -> Release | None:
    say, result = context.log.say, None
    with installation.locked(say):
        try:
            release = build(installation, commit, current.extras, say)
        except DoesNotWork as error:
            raise _refused(
                installation, commit, f"it fails its smoke test. {error.cause}"
            ) from None
    if context.definition.evaluation.every:
        say(f"The exam, for {current.commit[:12]} and for {commit[:12]}")
        live, result = (exam.sit(context, python_of(each.folder)) for each in (current, release))
        if exam.shortfalls(result, live):
            # One slow moment of the machine must not cost a good change.
            result = exam.sit(context, python_of(release.folder))
        if worse := exam.shortfalls(result, live):
            raise _refused(installation, commit, f"it does worse in the exam: {'; '.join(worse)}")
    if is_new and (why := broken_tests(context, current.commit, commit)):
        raise _refused(installation, commit, why)
    with installation.locked(say):
        # The tests take long, and an update that came meanwhile wins.
        if installation.current() != current or not release.folder.exists():
            return None
        go_live(installation, release, current, say)
    if result and not result.problem:
        exam.remember(context, result, release.folder)
    return release


def _refused(installation: Installation, commit: str, why: str) -> _Unfit:
    if not (mark := installation.refusal(commit)).exists() or not mark.read_bytes():
        write_atomic(mark, redact(why).encode(errors="replace"))
    return _Unfit(
        f"The self-made commit {commit[:12]} is not live, as {_why(installation, commit)}.",
        "The command is as it was. The loop finds the change that is to blame, and drops it.",
    )


def _why(installation: Installation, commit: str) -> str:
    return installation.refusal(commit).read_text("utf-8").removesuffix(".")
