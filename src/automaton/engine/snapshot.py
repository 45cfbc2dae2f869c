"""Turning what is in a workspace into a commit under an audit ref."""

from msgspec.structs import replace

from automaton.engine import journal
from automaton.engine.brief import Brief
from automaton.engine.message import in_convention, summarise
from automaton.judge.file_kinds import is_test
from automaton.judge.screening import screen
from automaton.loops.audit import file_commit
from automaton.loops.context import Context
from automaton.loops.records import Candidate, Rejection, Verdict
from automaton.loops.scanning import scan_ahead
from automaton.loops.workspaces import CANDIDATE_SLOT
from automaton.system.shell import Shell
from automaton.system.text import plain

_LISTED_FILES = 50


def snapshot(
    context: Context, brief: Brief, shell: Shell, tracked_only: bool = False
) -> tuple[str, Rejection | None]:
    """The workspace's tree, and the objection to any file that had to be left out of it."""
    workspace = shell.workspace
    paths = workspace.modified() if tracked_only else workspace.edited(shell.furnished)
    objections = {path: screen(context, workspace, brief.baseline.commit, path) for path in paths}
    if paths and not tracked_only:
        scan_ahead(context, CANDIDATE_SLOT)
    tree = workspace.snapshot(path for path in paths if not objections[path])
    return tree, next(filter(None, objections.values()), None)


def commit_tree(context: Context, brief: Brief, candidate: Candidate, tree: str) -> Candidate:
    """The candidate with `tree` as its commit, or with the verdict `no-change`."""
    repo, baseline = context.repo, brief.baseline.commit
    if not (changes := repo.changes(baseline, tree)):
        return replace(candidate, verdict=Verdict("no-change"), commit=None, files=[])
    candidate = replace(candidate, files=[plain(change.path) for change in changes[:_LISTED_FILES]])
    commit = repo.commit(tree, [baseline], draft_message(context, brief, candidate), sign=False).id
    return keep(context, brief.iteration, replace(candidate, commit=commit))


def keep(context: Context, iteration: int, candidate: Candidate) -> Candidate:
    """Make the candidate's commit reachable for good, and known to recovery."""
    assert candidate.commit
    file_commit(context.repo, context.loop, iteration, candidate.number, candidate.commit)
    journal.note(context.loop, candidate)
    return candidate


def keep_unrepaired(context: Context, iteration: int, candidate: Candidate) -> None:
    """Give the commit that failed a ref of its own, before its repair takes over the usual one."""
    assert candidate.commit
    label = f"{candidate.number}.unrepaired"
    file_commit(context.repo, context.loop, iteration, label, candidate.commit)


def draft_message(context: Context, brief: Brief, candidate: Candidate) -> str:
    recent = context.repo.subjects(f"refs/heads/{context.base}")
    metric = context.definition.metric
    timed = not metric.is_exact or metric.read == "instructions"
    summary = candidate.summary or summarise("", candidate.files)
    only_tests = bool(candidate.files) and all(map(is_test, candidate.files))
    return in_convention(summary, recent, brief.purpose, timed, only_tests)
