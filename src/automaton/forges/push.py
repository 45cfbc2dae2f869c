"""Pushing the loop's branch: only that branch, never by force, and no commit of the user's."""

import re
from contextlib import suppress

from automaton.checks.hooks import run_pre_push
from automaton.errors import AutomatonError, CommandFailed
from automaton.forges.delivery_context import Delivery
from automaton.iteration.admission import open_context
from automaton.queue.unmerged import made_by
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.system.text import counted, tail

_SECONDS = 120


def pushed_commit(delivery: Delivery) -> str | None:
    commit, _, place = (delivery.outbox.pushed or "").partition(" ")
    return commit if place == " ".join(delivery.destination.urls) and commit else None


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
    _refuse_unpushed(delivery, tip)
    _prepare(delivery, tip)
    result = delivery.repo.project.push(remote, tip, loop.branch)
    if "[rejected]" in result.out:
        raise AutomatonError(
            f"{loop.branch} on {remote} has commits that the loop's own branch lacks.",
            f"Automaton never forces a push. Merge them into {loop.branch}, or delete it there.",
        )
    if not result.ok:
        words = "it timed out" if result.timed_out else tail(result.err, 400)
        raise AutomatonError(
            f"git could not push to {remote}: {words}",
            f"If you are online, try `git push {remote} {loop.branch}`.",
        )
    delivery.outbox.pushed = " ".join([tip, *delivery.destination.urls])
    delivery.save()


def has_news(delivery: Delivery, tip: str) -> bool:
    """A branch that has only followed its base is not worth a push."""
    if tip == (pushed := pushed_commit(delivery)):
        return False
    ours = ("-1", *made_by(delivery.loop))
    known = [f"^{pushed}"] if pushed else []
    return bool(delivery.repo.ask("rev-list", "--ignore-missing", *ours, tip, *known, "--"))


def _refuse_unpushed(delivery: Delivery, tip: str) -> None:
    """The remote is asked only if its tracking branches do not show that it has them all."""
    project, remote = delivery.repo.project, delivery.definition.land.remote
    known = list(filter(None, [pushed_commit(delivery)]))
    if _of_others(delivery, tip, known):
        listed = project.git(
            "ls-remote", "--heads", "--tags", remote, check=False, timeout=_SECONDS
        )
        known += listed.out.split()[::2]
        if commits := _of_others(delivery, tip, known):
            raise AutomatonError(
                f"{delivery.loop.branch} builds on {counted(len(commits), 'commit')} of yours that "
                f"{remote} does not have, such as {commits[0][:12]}.",
                f"Automaton never pushes those. Push them yourself, as with `git push {remote} "
                f"{delivery.definition.base}`.",
            )


def _of_others(delivery: Delivery, tip: str, known: list[str]) -> list[str]:
    """The commits that the push would bring, and that the loop did not make as they are."""
    loop, project = delivery.loop, delivery.repo.project
    span = ("--stdin", tip, "--not", f"--remotes={delivery.definition.land.remote}")
    options = ("--ignore-missing", "--no-show-signature", "-z", "--format=%H%n%B")
    excluded = "".join(f"^{commit}\n" for commit in known).encode()
    listed = project.git("log", *options, *span, stdin=excluded).out
    benchmark = project.resolve(f"{loop.candidate_refs}benchmark")
    commits = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return [
        name for name, _, text in commits if name != benchmark and not _is_own(loop, name, text)
    ]


def _is_own(loop: Loop, commit: str, message: str) -> bool:
    """A squash or an amended copy keeps the trailers, so the log has the last word."""
    if re.fullmatch(rf"Merge branch '.+' into {re.escape(loop.branch)}\n", message):
        return True
    mark = rf"(?m)^Automaton-Loop: {re.escape(loop.name)}\n"
    if not (found := re.search(mark + r"Automaton-(Iteration|Rollback): (\d{1,9})$", message)):
        return False
    with suppress(AutomatonError):
        record = find_iteration(loop, int(found[2]))
        return record.commit == commit or f"Reverted by {commit[:12]}." in (record.detail or "")
    # It is from a deleted loop of the same name.
    return True


def _prepare(delivery: Delivery, tip: str) -> None:
    """What git's `pre-push` hook would do: the project's own checks, and LFS's upload."""
    loop, project, remote = delivery.loop, delivery.repo.project, delivery.definition.land.remote
    context = open_context(loop, delivery.definition, delivery.scope, delivery.say)
    try:
        run_pre_push(context, tip, pushed_commit(delivery), delivery.destination.urls[0])
    except CommandFailed as failure:
        remedy = "Mend the hook. It runs in the sandbox: if it downloads, set sandbox.network=true."
        raise AutomatonError(str(failure), remedy) from None
    if any((project.git_dir / project.config.get("lfs.storage", "lfs")).glob("objects/*")):
        project.git("lfs", "push", remote, loop.branch)
