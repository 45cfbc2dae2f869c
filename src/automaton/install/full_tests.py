"""The whole test suite, run in the sandbox on a self-made commit before that goes live."""

from collections.abc import Iterable
from contextlib import suppress

from automaton.errors import AutomatonError
from automaton.languages.protocol import Case
from automaton.measure.gates.results import in_junit
from automaton.system import files
from automaton.system.text import listing
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import prepare

_SCRIPT = "scripts/test.sh"
_SLOT = "release"
_REPORT_LIMIT = 2**26
_SECONDS = 3600


def broken_tests(context: Context, live: str, commit: str) -> str | None:
    """What the commit breaks, in words. Raises if the tests could not be run at all.

    Some tests cannot pass in a sandbox, and some fail by chance. So a test counts only if it does
    not fail for the live commit, and fails a second time.
    """
    files.remove(context.loop.logs(_SLOT))
    try:
        if not (failed := _failures(context, commit)):
            return None
        tracked = {*context.repo.files(live)}
        if known := [path for path in _files(context, commit, failed) if path in tracked]:
            failed -= _failures(context, live, known)
        if again := _files(context, commit, failed):
            failed &= _failures(context, commit, again)
    finally:
        files.remove(context.loop.workspaces / _SLOT)
    return f"these tests fail: {listing(sorted(failed))}" if failed else None


def _files(context: Context, commit: str, tests: Iterable[str]) -> list[str]:
    """A report names a test by its module, as in `tests.cli.test_main::test_help`."""
    modules = {f"{name.partition('::')[0]}." for name in tests}
    sources = (path for path in context.repo.files(commit) if path.endswith(".py"))
    return [
        path
        for path in sources
        if any(module.startswith(path[:-2].replace("/", ".")) for module in modules)
    ]


def _failures(context: Context, commit: str, only: Iterable[str] = ()) -> set[str]:
    context.log.say(f"Running {'some of the' if only else 'the full'} tests on {commit[:12]}")
    shell = prepare(context, _SLOT, commit)
    exchange = shell.workspace.exchange
    files.remove(exchange / "report.xml")
    argv = ["sh", _SCRIPT, "-q", f"--junitxml={exchange / 'report.xml'}", *only]
    # The user's own cache, if they have named one, cannot be written in the sandbox.
    cache = {"UV_CACHE_DIR": str(shell.workspace.home / "uv-cache")}
    result = shell.run(argv, timeout=_SECONDS, network=True, env=cache)
    context.logging_to(context.loop.logs(_SLOT)).log.command("tests.log", " ".join(argv), result)
    cases: list[Case] = []
    with suppress(ValueError):
        cases = in_junit(files.read_untrusted(exchange, "report.xml", _REPORT_LIMIT) or b"")
    failed = {case.name for case in cases if case.status == "failed"}
    if result.timed_out:
        return {f"{_SCRIPT}, which timed out"}
    if not (result.ok or failed):
        raise AutomatonError(
            f"The tests of {commit[:12]} came to no result: {_SCRIPT} {result.explain()}",
            "Check the network and the free space. The next scheduled tick tries again.",
        )
    return failed
