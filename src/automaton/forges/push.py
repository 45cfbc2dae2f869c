"""Pushing the loop's branch: only that branch, and no commit of the user's."""

from automaton.checks.hooks import run_pre_push
from automaton.errors import AutomatonError, CommandFailed
from automaton.forges.delivery_context import Delivery
from automaton.iteration.admission import open_context
from automaton.loops.definition import Definition
from automaton.queue.entries import Entry, commits, is_own, made_by, marks_in, never_on_base
from automaton.store.log import logged
from automaton.store.loop import Loop
from automaton.store.refusals import is_same_change
from automaton.system.git.private import PrivateRepo
from automaton.system.process import Result
from automaton.system.text import counted, tail

_SECONDS = 120


def pushed_commit(delivery: Delivery) -> str | None:
    commit, _, place = (delivery.outbox.pushed or "").partition(" ")
    # The clones of a shared loop may each spell the address in their own way.
    is_there = delivery.definition.shared or place == " ".join(delivery.destination.urls)
    return commit if is_there and commit else None


def push_branch(delivery: Delivery) -> None:
    loop, remote = delivery.loop, delivery.definition.land.remote
    if not (tip := delivery.repo.tip(loop.branch)):
        return
    if not delivery.destination.urls:
        raise AutomatonError(
            f"The project has no remote called {remote}.",
            f"Add it with `git remote add {remote} URL`, then run {loop.command('trust-loop')}.",
        )
    if not has_news(delivery, tip):
        return
    delivery.scope.check()
    delivery.say(f"Pushing {loop.branch} to {remote}")
    refuse_unpushed(delivery, tip)
    prepare_push(delivery, tip, pushed_commit(delivery))
    result = _replace_own(delivery, tip) or push_or_replace(
        delivery.repo, loop, delivery.definition, tip
    )
    if not result.ok:
        raise explained(result, remote, loop.branch)
    delivery.outbox.pushed = " ".join([tip, *delivery.destination.urls])
    delivery.save()


def _replace_own(delivery: Delivery, tip: str) -> Result | None:
    """A new clone has no reflog to tell whose commits these are, but it knows what was pushed."""
    if not (delivery.definition.shared and (pushed := pushed_commit(delivery))):
        return None
    remote, branch = delivery.definition.land.remote, delivery.loop.branch
    lease = f"--force-with-lease=refs/heads/{branch}:{pushed}"
    result = delivery.repo.project.push(remote, tip, branch, lease)
    return None if "(stale info)" in result.out else result


def explained(result: Result, remote: str, branch: str) -> AutomatonError:
    if "[rejected]" in result.out:
        return AutomatonError(
            f"{branch} on {remote} has commits that the loop did not make.",
            f"Automaton never overwrites those. Merge them into {branch}, or delete it there.",
        )
    words = "it timed out" if result.timed_out else tail(result.err, 400)
    return AutomatonError(
        f"git could not push to {remote}: {words}",
        f"If you are online, try `git push {remote} {branch}`.",
    )


def has_news(delivery: Delivery, tip: str) -> bool:
    """Each push costs the team a CI run, so a branch that was only rebuilt is not worth one."""
    loop, repo = delivery.loop, delivery.repo
    if not (pushed := pushed_commit(delivery)):
        return bool(commits(repo, loop, [tip], "-1", *made_by(loop)))
    ours, theirs = (
        marks_in(commits(repo, loop, [one, f"^{other}"], *made_by(loop)))
        for one, other in ((tip, pushed), (pushed, tip))
    )
    gone = (logged(loop, number) for kind, number in theirs - ours if kind == "Iteration")
    return bool(ours - theirs) or any(record and record.outcome != "landed" for record in gone)


def push_or_replace(
    repo: PrivateRepo, loop: Loop, definition: Definition, tip: str, *options: str
) -> Result:
    """A remote copy that is out of date is replaced, with a lease, if all of it is the loop's."""
    project, remote, ref = repo.project, definition.land.remote, f"refs/heads/{loop.branch}"
    if "[rejected]" not in (result := project.push(remote, tip, loop.branch, *options)).out:
        return result
    listed = project.git("ls-remote", "--heads", remote, check=False, timeout=_SECONDS).out.split()
    heads = dict(zip(listed[1::2], listed[::2], strict=False))
    if not (theirs := heads.pop(ref, None)) or repo.absent([theirs]):
        return result
    lost = commits(
        repo, loop, [theirs, *(f"^{head}" for head in (tip, *heads.values()))], "--no-merges"
    )
    # What the base had when the copy was pushed, and has no longer, the user has removed.
    own = never_on_base(repo, loop, definition.base or "", lost)
    if not all(is_own(repo, loop, entry) for entry in own):
        return result
    return project.push(remote, tip, loop.branch, f"--force-with-lease={ref}:{theirs}", *options)


def refuse_unpushed(delivery: Delivery, tip: str) -> None:
    """The remote is asked only if its tracking branches do not show that it has them all."""
    project, remote = delivery.repo.project, delivery.definition.land.remote
    fetched = delivery.branch.base_tip() if delivery.definition.shared else None
    known = list(filter(None, [pushed_commit(delivery), fetched]))
    if _of_others(delivery, tip, known):
        listed = project.git(
            "ls-remote", "--heads", "--tags", remote, check=False, timeout=_SECONDS
        )
        known += listed.out.split()[::2]
        if theirs := _of_others(delivery, tip, known):
            raise AutomatonError(
                f"{delivery.loop.branch} builds on {counted(len(theirs), 'commit')} of yours that "
                f"{remote} does not have, such as {theirs[0][:12]}.",
                f"Automaton never pushes those. Push them yourself, as with `git push {remote} "
                f"{delivery.definition.base}`.",
            )


def _of_others(delivery: Delivery, tip: str, known: list[str]) -> list[str]:
    """The commits that the push would bring, and that the loop did not make as they are."""
    loop, repo, project = delivery.loop, delivery.repo, delivery.repo.project
    tracked = project.refs(f"refs/remotes/{delivery.definition.land.remote}/").values()
    had = (f"^{commit}" for commit in (*known, *(head.id for head in tracked)))
    benchmark = project.resolve(f"{loop.candidate_refs}benchmark")
    return [
        entry.commit
        for entry in commits(project, loop, [tip, *had])[::-1]
        if entry.commit != benchmark and not _is_own(repo, loop, entry)
    ]


def _is_own(repo: PrivateRepo, loop: Loop, entry: Entry) -> bool:
    """A squash or an amended copy keeps the trailers, so the log has the last word."""
    if not (number := entry.iteration or entry.rollback) or len(entry.parents) != 1:
        return False
    # Without a record, it is from a deleted loop of the same name.
    if not (record := logged(loop, number)) or record.commit == entry.commit:
        return True
    if not (entry.rollback and record.baseline and record.commit):
        return False
    reverted = repo.patch(record.commit, record.baseline)
    return is_same_change(reverted, repo.patch(entry.parent, entry.commit))


def prepare_push(delivery: Delivery, tip: str, pushed: str | None) -> None:
    """What git's `pre-push` hook would do: the project's own checks, and LFS's upload."""
    loop, project, remote = delivery.loop, delivery.repo.project, delivery.definition.land.remote
    context = open_context(loop, delivery.definition, delivery.scope, delivery.say)
    try:
        run_pre_push(context, tip, pushed, delivery.destination.urls[0])
    except CommandFailed as failure:
        remedy = "Mend the hook. It runs in the sandbox: if it downloads, set sandbox.network=true."
        raise AutomatonError(str(failure), remedy) from None
    if any((project.git_dir / project.config.get("lfs.storage", "lfs")).glob("objects/*")):
        project.git("lfs", "push", remote, project.ref(loop.branch))
