"""What the self-improvement loop has landed goes live like an update, after the full tests."""

from contextlib import suppress

from automaton.errors import AutomatonError
from automaton.install.building import build
from automaton.install.releases import Installation, Release
from automaton.install.updating import go_live
from automaton.measure.gates.results import in_junit
from automaton.queue.entries import commits
from automaton.store.loop import own_loop
from automaton.store.records import Ended
from automaton.store.state import halt, load_state
from automaton.system import files
from automaton.system.process import Result
from automaton.system.text import listing
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import prepare

_FULL_TESTS = "scripts/test.sh"
_REPORT_LIMIT = 2**26
_TEST_SECONDS = 3600


def release_in_passing(context: Context) -> None:
    """For a scheduled tick. Being offline only puts the release off to the next one."""
    with suppress(AutomatonError, Ended):
        release_self_made(context)


def release_self_made(context: Context) -> Release | None:
    """Release the tip of the loop's branch, if it has something new that has not failed before."""
    installation, repo = Installation(context.loop.project), context.repo
    if context.loop != own_loop() or load_state(context.loop).status != "running":
        return None
    current, tip = installation.current(), repo.tip(context.loop.branch)
    if not (current and tip and _builds_on(context, tip, current.commit)):
        return None
    if repo.tree(tip) == repo.tree(current.commit) or installation.refusal(tip).exists():
        return None
    with installation.locked(context.log.say):
        release = build(installation, tip, current.extras, context.log.say)
    _require_full_tests(context, current.commit, tip)
    with installation.locked(context.log.say):
        # The tests take long, and an update that came meanwhile wins.
        if installation.current() != current or not release.folder.exists():
            return None
        go_live(installation, release, current, context.log.say)
    return release


def _builds_on(context: Context, tip: str, live: str) -> bool:
    """Else a release would take back an update. Self-made commits may have been replayed since."""
    own = commits(context.repo, context.loop, [live, f"^{tip}"])
    return not context.repo.absent([live]) and all(entry.marks for entry in own)


def _require_full_tests(context: Context, live: str, commit: str) -> None:
    """Some tests cannot pass in every sandbox, so only those count that pass for the live code."""
    tested, passed = _full_tests(context, commit)
    if tested.ok:
        return
    lost = sorted(_full_tests(context, live)[1] - passed)
    if passed and not lost:
        return
    why = f"these tests fail: {listing(lost)}." if passed else f"{_FULL_TESTS} {tested.explain()}"
    error = AutomatonError(
        f"The self-made commit {commit[:12]} is not live, as {why}",
        f"Take it back with {context.loop.command('rollback')} if it is to blame, then run "
        f"{context.loop.command('resume-loop')}.",
    )
    halt(context.loop, str(error))
    raise error


def _full_tests(context: Context, commit: str) -> tuple[Result, set[str]]:
    """How the run ended, and the tests that passed."""
    context.log.say(f"Running the full tests on {commit[:12]}")
    shell = prepare(context, "release", commit)
    exchange = shell.workspace.exchange
    argv = ["sh", _FULL_TESTS, "-q", f"--junitxml={exchange / 'report.xml'}"]
    result = shell.run(argv, timeout=_TEST_SECONDS, network=True)
    report = files.read_untrusted(exchange, "report.xml", _REPORT_LIMIT)
    files.remove(shell.workspace.folder)
    with suppress(ValueError):
        return result, {case.name for case in in_junit(report or b"") if case.status == "passed"}
    return result, set()
