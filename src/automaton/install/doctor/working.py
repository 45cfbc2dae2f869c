"""Whether a tick could work in this process's environment. No agent is called."""

from collections.abc import Iterator

from automaton.agents.cli.reach import shows_home
from automaton.checks.baseline.establishing import rehearse
from automaton.checks.hooks import run_message_hooks, run_pre_commit
from automaton.errors import CommandFailed
from automaton.install.doctor import machine
from automaton.install.doctor.findings import Finding, advice, attempted, fine, problem, warning
from automaton.install.doctor.proof import prove
from automaton.iteration.admission import open_context
from automaton.iteration.agent_readiness import check_agent
from automaton.loops.agent_names import AGENT_CLIS
from automaton.loops.definition import Definition
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import is_trusted
from automaton.measure.calibration import Calibration, calibrated
from automaton.queue.branch import Branch
from automaton.store.loop import Loop
from automaton.store.records import Ended
from automaton.system import files
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import FALLBACK_EMAIL, FALLBACK_NAME
from automaton.system.scope import Scope
from automaton.system.text import counted
from automaton.workspaces.context import Context, Say


def examine_work(loop: Loop, commands: bool, say: Say) -> list[Finding]:
    """With `commands`, an approved loop's hooks, gates and metric are run afresh."""
    return attempted("project", lambda: _findings(loop, commands, say))


def _agent(context: Context) -> Iterator[Finding]:
    if error := check_agent(context):
        yield problem("agent", error.cause, error.remedy)
    else:
        yield fine("agent", f"{context.definition.agent.name or 'The agent'} is ready.")
    # The proof needs no login.
    if not error or "is not logged in" in error.cause:
        yield from prove(context)


def _findings(loop: Loop, commands: bool, say: Say) -> Iterator[Finding]:
    definition = load_definition(loop)
    yield from (found for found in machine.git_version() if found.level != "ok")
    yield from (
        confinement := attempted("sandbox", lambda: machine.sandbox(definition.sandbox.mode))
    )
    if confinement[0].level == "problem":
        return
    context = open_context(loop, definition, Scope(loop.private), say)
    commit = _next_baseline(context)
    yield from _branch(context)
    if "without changing what" in definition.goal and not definition.same_behaviour.enabled:
        setting = loop.command("configure-loop", "--set", "same_behaviour.enabled=true")
        yield fine("behaviour", f"Only the tests guard it. Have calls compared too: {setting}.")
    yield from _protections(loop, definition)
    yield from (found for found in machine.disk(loop.project) if found.level != "ok")
    yield from attempted("identity", lambda: _identity(context.repo, commit))
    if not is_trusted(loop, definition):
        return
    try:
        with loop.locked(), context.scope.active():
            yield from attempted("agent", lambda: _agent(context))
            if commands:
                yield from attempted("gates", lambda: _commands(context, commit))
    except files.Busy:
        detail = "A tick is running, so the agent and the commands were not tried."
        yield warning("gates", detail, f"Run {loop.command('doctor')} when it has ended.")


def _protections(loop: Loop, definition: Definition) -> Iterator[Finding]:
    """Stored loops keep what they could always reach, so the walls are only offered."""
    agent, gaps = definition.agent, {}
    if shows_home(agent):
        gaps["agent.readable=[]"] = "read your home"
    if "*" in agent.hosts:
        gaps["agent.hosts=[]"] = "reach any host"
    if gaps and agent.name in AGENT_CLIS:
        closing = loop.command("configure-loop", *(w for key in gaps for w in ("--set", key)))
        can = " and ".join(gaps.values())
        yield fine("reach", f"{agent.name} can {can}. New loops cannot. To close that: {closing}.")


def _next_baseline(context: Context) -> str:
    """Where the base has moved, the user may have mended something there."""
    base, tip = Branch.of(context).base_tip(), context.repo.tip(context.loop.branch)
    return tip if tip and context.repo.contains(tip, base) else base


def _branch(context: Context) -> Iterator[Finding]:
    if worktree := context.repo.project.checkout_of(context.loop.branch):
        detail = f"{context.loop.branch} is checked out in {worktree}, so ticks are skipped."
        yield warning("project", detail, "Switch to another branch there.")
    else:
        yield fine("project", f"It can be read, and the loop follows {context.definition.base}.")


def _identity(repo: PrivateRepo, commit: str) -> Iterator[Finding]:
    name, email = repo.project.config.get("user.name"), repo.project.config.get("user.email")
    author = f"Commits are made as {name or FALLBACK_NAME} <{email or FALLBACK_EMAIL}>."
    if name and email:
        yield fine("identity", author)
    else:
        remedy = "Set yours with `git config --global user.name NAME`, and likewise user.email."
        yield warning("identity", author, remedy)
    if unsigned := repo.commit(repo.tree(commit), [commit], "A trial signature\n").unsigned:
        remedy = "Give git a signing key that needs no prompt, or accept unsigned commits."
        yield warning("identity", f"Commits cannot be signed: {unsigned}", remedy)


def _commands(context: Context, commit: str) -> Iterator[Finding]:
    # What passed in the user's terminal says nothing about the scheduler's environment.
    context.loop.store.forget("baseline", "gates", "calibration")
    rehearsal = rehearse(context, commit)
    if rehearsal.problem:
        yield advice("gates", "problem", rehearsal.problem)
        return
    if gates := context.definition.all_gates:
        tests = f", with {counted(rehearsal.tests.passed, 'test')}" if rehearsal.tests else ""
        yield fine("gates", f"{counted(len(gates), 'gate')} passed on {commit[:12]}{tests}.")
    else:
        setting = context.loop.command("configure-loop", "--set", 'gates=["COMMAND"]')
        yield warning("gates", "No gate checks that a change works.", f"Add one: {setting}.")
    calibration = calibrated(context, commit)
    for text in rehearsal.warnings:
        if text not in calibration.warnings():
            yield warning("gates", text, "Check that the loop's commands run the project's source.")
    yield _hooks(context, commit)
    if context.definition.metric.command:
        yield from _calibration(calibration)


def _hooks(context: Context, commit: str) -> Finding:
    try:
        ran = run_pre_commit(context, commit, commit)
    except (Ended, CommandFailed) as ended:
        remedy = "Hooks are never bypassed. Mend it, or install what it needs with `setup`."
        return problem("hooks", f"With nothing changed: {ended}", remedy)
    message = context.repo.message(commit)
    try:
        run_message_hooks(context, commit, commit, message)
    except (Ended, CommandFailed) as ended:
        remedy = "Mend the hook, unless it is right to refuse that message."
        return warning("hooks", f"On the message of {commit[:12]}: {ended}", remedy)
    return fine("hooks", "The pre-commit hook passes." if ran else "No commit hook objects.")


def _calibration(calibration: Calibration) -> Iterator[Finding]:
    yield fine("calibration", "\n".join([*calibration.findings(), *calibration.advice()]))
    for text in calibration.warnings():
        found = advice("calibration", "warning", text)
        remedy = found.remedy or "Allow more pairs and seconds, or set metric.read to cpu."
        yield warning("calibration", found.detail, remedy)
