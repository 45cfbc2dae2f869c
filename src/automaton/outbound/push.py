"""Pushing the loop's branch: only that branch, never by force."""

from automaton.errors import AutomatonError
from automaton.outbound.errand import Errand
from automaton.system.text import tail


def pushed_commit(errand: Errand) -> str | None:
    commit, _, place = (errand.outbox.pushed or "").partition(" ")
    return commit if place == " ".join(errand.destination.urls) and commit else None


def push_branch(errand: Errand) -> None:
    loop, remote = errand.loop, errand.definition.land.remote
    if not (tip := errand.repo.tip(loop.branch)):
        return
    if not errand.destination.urls:
        raise AutomatonError(
            f"The project has no remote called {remote}.",
            f"Add it with `git remote add {remote} URL`, then run {loop.command('trust-loop')}.",
        )
    if not has_news(errand, tip):
        return
    errand.scope.check()
    errand.say(f"Pushing {loop.branch} to {remote}")
    result = errand.repo.push(remote, tip, loop.branch)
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
    errand.outbox.pushed = " ".join([tip, *errand.destination.urls])
    errand.save()


def has_news(errand: Errand, tip: str) -> bool:
    """The user's own commits leave only under work of the loop's, never by themselves."""
    if tip == (pushed := pushed_commit(errand)):
        return False
    ours = ("-1", "--fixed-strings", f"--grep=Automaton-Loop: {errand.loop.name}")
    known = [f"^{pushed}"] if pushed else []
    return bool(errand.repo.ask("rev-list", "--ignore-missing", *ours, tip, *known, "--"))
