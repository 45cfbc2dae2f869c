"""Finding out, while the user is still there, what would spoil a run. It spends nothing."""

import shutil

from msgspec.structs import replace

from automaton.checks.baseline.establishing import Rehearsal, rehearse
from automaton.checks.hooks import run_message_hooks, run_pre_commit
from automaton.checks.sealing.rules import Seals
from automaton.errors import AutomatonError, CommandFailed
from automaton.forges.push import push_or_replace
from automaton.iteration.agent_readiness import check_agent
from automaton.languages import SOURCE_SUFFIXES
from automaton.queue.gating import keep_up
from automaton.queue.message import in_convention, with_evidence
from automaton.search.cluster.connection import check_cluster
from automaton.store.records import Iteration
from automaton.store.tasks import next_task
from automaton.system.git.running import split_paths
from automaton.system.text import tail
from automaton.workspaces.context import Context

_SPARE_BYTES = 200 * 2**20


def preflight(context: Context) -> tuple[str, Rehearsal]:
    """The baseline and what its commands gave. Raises what the user has to mend first."""
    commit, _ = keep_up(context)
    context.log.say("Checking the disk")
    _check_disk(context, commit)
    warnings = _check_workforce(context)
    rehearsal = rehearse(context, commit)
    warnings += rehearsal.warnings
    if rehearsal.problem and not next_task(context.loop):
        raise AutomatonError(rehearsal.problem, "The run has not started, and nothing is spent.")
    if rehearsal.problem:
        warnings.append(f"Only a task that mends this can land. {rehearsal.problem}")
    context.log.say("Making a trial commit")
    warnings += _try_commit(context, commit)
    _check_remote(context, commit)
    return commit, replace(rehearsal, problem=None, warnings=warnings)


def _check_workforce(context: Context) -> list[str]:
    """With a cluster, only planning needs the agent on this machine."""
    definition = context.definition
    if not definition.cluster.address or definition.strategy == "planned":
        context.log.say("Checking the agent")
        if problem := check_agent(context):
            raise problem
    return check_cluster(context) if definition.cluster.address else []


def _check_disk(context: Context, commit: str) -> None:
    entries = split_paths(context.repo.git("ls-tree", "-rlz", commit).stdout)
    checkout = sum(int(size) for entry in entries if (size := entry.split()[3]).isdecimal())
    workspaces = context.loop.workspaces
    workspaces.mkdir(parents=True, exist_ok=True)
    missing = max(0, context.definition.candidates + 2 - len(list(workspaces.iterdir())))
    needs = {
        workspaces: missing * checkout,
        context.repo.project.git_dir: 0,
        context.loop.private: 0,
    }
    for folder, more in needs.items():
        if (free := shutil.disk_usage(folder).free) < more + _SPARE_BYTES:
            raise AutomatonError(
                f"The disk of {folder} has {free // 2**20:,} MiB free, "
                f"and the run needs {(more + _SPARE_BYTES) // 2**20:,} MiB.",
                "Free some space, then start it again.",
            )


def _check_remote(context: Context, commit: str) -> None:
    """A dry run logs in and asks for the right to write, and sends nothing."""
    land, loop = context.definition.land, context.loop
    if not (land.push or land.pull_request):
        return
    context.log.say(f"Checking the remote {land.remote}")
    result = push_or_replace(context.repo, loop, context.definition, commit, "--dry-run")
    if not result.ok:
        words = "it timed out" if result.timed_out else tail(result.err, 400)
        raise AutomatonError(
            f"git cannot push {loop.branch} to {land.remote}: {words}",
            "Mend the remote or its login, which has to work without a prompt, or turn off "
            "land.push and land.pull_request.",
        )


def _try_commit(context: Context, commit: str) -> list[str]:
    """Take a commit that lands nowhere through the hooks and the signer. Returns warnings."""
    repo, warnings = context.repo, []
    message = in_convention("Try the commit hooks", repo.subjects(commit), "metric", timed=False)
    message = with_evidence(message, context.loop.name, Iteration(iteration=1, outcome="landed"))
    seals = Seals.of(context.definition, repo, commit)
    sources = (path for path in repo.files(commit) if path.endswith(tuple(SOURCE_SUFFIXES)))
    try:
        # Many hooks do nothing unless a file is staged, so one of the project's own poses as new.
        if sample := next(filter(seals.may_change, sources), None):
            try:
                run_pre_commit(context, repo.variant(commit, drop=[sample]), commit)
            except CommandFailed as failure:
                warnings.append(f"A change to {sample} would be rejected. {failure}")
        if warnings or not sample:
            run_pre_commit(context, commit, commit)
        run_message_hooks(context, commit, commit, message)
    except CommandFailed as failure:
        raise AutomatonError(
            f"No commit could land, as even a trial commit fails. {failure}",
            "Mend the hook. It runs in the sandbox: if it downloads, set sandbox.network=true.",
        ) from None
    if unsigned := repo.commit(repo.tree(commit), [commit], message).unsigned:
        warnings.append(f"Commits will not be signed, though commit.gpgsign is set: {unsigned}")
    return warnings
