"""What the self-improvement loop has landed goes live like an update, after the full tests."""

from automaton import paths
from automaton.errors import AutomatonError
from automaton.install.building import build
from automaton.install.releases import Installation, Release
from automaton.install.updating import go_live
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.workspaces import prepare
from automaton.system import files

_FULL_TESTS = "sh scripts/test.sh -q"
_TEST_SECONDS = 3600


def own_loop() -> Loop:
    return Loop("self-improvement", paths.installation())


def release_self_made(context: Context) -> Release | None:
    """Release the tip of the loop's branch, if it has something new that has not failed before."""
    installation, repo = Installation(context.loop.project), context.repo
    current, tip = installation.current(), repo.tip(context.loop.branch)
    if not (current and tip and repo.contains(tip, current.commit)):
        return None
    if repo.tree(tip) == repo.tree(current.commit) or installation.refusal(tip).exists():
        return None
    context.say(f"Running the full tests on {tip[:12]}")
    shell = prepare(context, "release", tip)
    tested = shell.run(_FULL_TESTS, timeout=_TEST_SECONDS, network=True)
    files.remove(shell.workspace.folder)
    if not tested.ok:
        installation.refusal(tip).write_text(tested.explain())
        raise AutomatonError(
            f"The self-made commit {tip[:12]} does not go live: `{_FULL_TESTS}` {tested.explain()}",
            f"Take it back with {context.loop.command('rollback')}, or to try it again, delete "
            f"{installation.refusal(tip)}.",
        )
    with installation.locked(context.say):
        if installation.current() != current:
            return None
        release = build(installation, tip, current.extras, context.say)
        go_live(installation, release, current, context.say)
    return release
