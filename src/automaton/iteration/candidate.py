"""One candidate: an agent's work, made into a commit, judged, and repaired once if it may be."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from automaton.agents.calls.calling import call_agent
from automaton.agents.prompts.answers import take_remarks
from automaton.agents.prompts.rendering import render_prompt, render_role
from automaton.agents.protocol import Call, Reply, Role
from automaton.checks.check import Brief, Check, Evidence, Ruling
from automaton.checks.duplicates import circumstances
from automaton.checks.judge import CHECKS, judge
from automaton.checks.size import screened_tree
from automaton.iteration.facts import prompt_facts
from automaton.iteration.own.source import opened
from automaton.iteration.trimming import trimmed
from automaton.iteration.work import mark_exhausted
from automaton.languages import is_test
from automaton.loops.definition import Definition
from automaton.queue import journal
from automaton.queue.candidate_refs import candidate_ref, show
from automaton.queue.message import in_convention, summarise
from automaton.store.loop import Loop
from automaton.store.notes import add_lesson, mark_tried, next_idea
from automaton.store.records import Candidate, Cost, Ended, Verdict, sum_costs
from automaton.store.redoing import mark_redone, next_to_redo
from automaton.store.refusals import remember
from automaton.store.state import POSITION
from automaton.system.git.private import PrivateRepo
from automaton.system.git.repo import Repo
from automaton.system.secrets import redact
from automaton.system.text import listing, one_line, plain
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import agent_slot, prepare
from automaton.workspaces.shell import Shell

_LESSONS_A_CALL = 3
_LISTED_FILES = 50
# Finding these out again costs nothing, and says more than `duplicate`.
_PLAIN_TO_SEE = ("sealed", "out-of-scope", "too-large", "secret", "duplicate")


class Proposal(Struct, frozen=True, kw_only=True):
    """A candidate while it is worked on."""

    number: int
    commit: str | None = None
    summary: str = ""
    approach: str | None = None
    cost: Cost | None = None
    files: list[str] = []
    verdict: Verdict | None = None
    """Why it does not land. None for as long as nothing speaks against it."""
    evidence: Evidence | None = None
    had_repair: bool = False

    @property
    def is_standing(self) -> bool:
        return self.verdict is None or self.verdict.outcome == "held"

    def record(self) -> Candidate:
        """As the log would have it if the tick ended now."""
        facts = {name: getattr(self, name) for name in Candidate.__struct_fields__}
        facts["verdict"] = self.verdict or Verdict("interrupted")
        return Candidate(**facts)


def propose(
    context: Context, brief: Brief, number: int = 1, steering: str = "", start: str | None = None
) -> Proposal:
    """Let the agent work.

    `steering` is the approach or plan that it is to follow. `start` is a commit to build on, in
    place of the baseline.
    """
    loop, prompt, idea = context.loop, "", None
    redo = next_to_redo(loop, brief.task_id) if number == 1 else None
    if not context.definition.agent.is_free:
        idea = next_idea(loop) if number == 1 and not (brief.task or redo) else None
        facts = prompt_facts(context, brief, steering, idea.text if idea else "", redo)
        prompt = render_prompt(context.loop, context.definition, **facts)
    shell = prepare(context, agent_slot(number), start or brief.baseline.commit)
    reply, summary = _ask(context, brief, shell, prompt, number, "work")
    if reply.exhausted and number == 1:
        mark_exhausted(loop, brief.baseline, context.digest)
    if redo and not reply.ended:
        mark_redone(loop, redo)
    if idea and not reply.ended:
        mark_tried(loop, idea, brief.iteration)
    tree, objection = _snapshot(context.definition, brief, shell)
    proposal = Proposal(number=number, summary=summary, approach=reply.approach, cost=reply.cost)
    proposal = commit_tree(context, brief, proposal, tree)
    ending = reply.ended.verdict if reply.ended else objection
    return replace(proposal, verdict=ending or proposal.verdict)


def vet(
    context: Context,
    brief: Brief,
    proposal: Proposal,
    checks: Sequence[Check] = CHECKS,
    repair: bool = True,
) -> Proposal:
    """Judge it. A paid agent gets a failure back once, unless `repair` is off."""
    if proposal.evidence and not proposal.verdict:
        ruling = _judged(context, brief, proposal.evidence, checks)
        if context.definition.agent.is_free and (rest := trimmed(context, brief, ruling, checks)):
            return settle(context, brief, _reduced(context, brief, proposal, *rest))
        if ruling.evidence.commit != proposal.commit:
            proposal = _with_commit(context.repo, brief, proposal, ruling.evidence.commit)
        proposal = replace(
            proposal,
            verdict=proposal.verdict or ruling.objection,
            evidence=replace(ruling.evidence, cost=None),
            cost=sum_costs([proposal.cost, ruling.evidence.cost]),
        )
    proposal = settle(context, brief, proposal)
    if repair and may_be_repaired(context.definition, proposal):
        return vet(context, brief, mend(context, brief, proposal), checks, repair=False)
    return proposal


def _judged(context: Context, brief: Brief, found: Evidence, checks: Sequence[Check]) -> Ruling:
    """A task's change to Automaton's sealed code meets every other check, and is then held."""
    ruling = judge(context, wider := opened(context, brief), found, checks)
    if wider is brief or ruling.decision == "reject":
        return ruling
    changes = context.repo.changes(brief.baseline.commit, ruling.evidence.commit)
    if not (sealed := [c.path for c in changes if brief.seals.kind(c.path) == "sealed"]):
        return ruling
    detail = f"It changes Automaton's sealed code: {listing(sealed)}. {ruling.detail or ''}"
    return ruling.evidence.holds("review", detail.strip())


def _reduced(
    context: Context, brief: Brief, whole: Proposal, ruling: Ruling, account: str
) -> Proposal:
    summary = "\n\n".join([whole.summary.partition("\n")[0], account])
    tree = context.repo.tree(ruling.evidence.commit)
    part = commit_tree(context, brief, replace(whole, summary=summary), tree)
    assert part.evidence
    evidence = replace(ruling.evidence, commit=part.commit, message=part.evidence.message)
    return replace(part, verdict=ruling.objection, evidence=evidence)


def may_be_repaired(definition: Definition, proposal: Proposal) -> bool:
    failed = proposal.verdict and proposal.verdict.reason in ("gate", "behaviour")
    return bool(failed) and not (definition.agent.is_free or proposal.had_repair)


def mend(context: Context, brief: Brief, failed: Proposal) -> Proposal:
    """Give the agent its failure back. If that comes to nothing, it stays rejected as it was."""
    assert failed.commit and failed.verdict
    baseline, commit, verdict = brief.baseline.commit, failed.commit, failed.verdict
    failed = replace(failed, had_repair=True)

    def unmended(why: object) -> Proposal:
        detail = f"{verdict.detail}\nIt was not repaired. {one_line(str(why), 300)}"
        return replace(failed, verdict=replace(verdict, detail=detail))

    prompt = render_prompt(context.loop, context.definition, **prompt_facts(context, brief))
    prompt += render_role(context.definition, "repair.md.j2", failed=failed)
    context.log.say("Giving the failure back for one repair")
    try:
        shell = prepare(context, agent_slot(failed.number), commit, head=baseline)
        reply, summary = _ask(context, brief, shell, prompt, failed.number, "repair")
    except Ended as ended:
        return unmended(ended)
    failed = replace(failed, cost=sum_costs([failed.cost, reply.cost]))
    if reply.ended:
        return unmended(reply.ended)
    tree, objection = _snapshot(context.definition, brief, shell)
    if tree in (context.repo.tree(commit), context.repo.tree(baseline)):
        return unmended(objection.detail if objection else "The agent offered no other change.")
    show_unrepaired(context.loop, context.repo, brief, failed)
    mended = commit_tree(context, brief, replace(failed, summary=summary or failed.summary), tree)
    return replace(mended, verdict=objection)


def show_unrepaired(loop: Loop, repo: PrivateRepo, brief: Brief, failed: Proposal) -> None:
    """Give the commit that failed a ref of its own, as its repair gets the usual one."""
    ref = candidate_ref(loop, brief.iteration, f"{failed.number}.unrepaired")
    show(loop, repo, {ref: str(failed.commit)})


def settle(context: Context, brief: Brief, proposal: Proposal) -> Proposal:
    """Note its verdict, and see that the same change is not judged again."""
    if not (verdict := proposal.verdict):
        journal.note(context.loop, proposal.record())
        return proposal
    verdict = replace(verdict, detail=verdict.detail and redact(plain(verdict.detail)))
    judged = verdict.outcome in ("rejected", "held") and verdict.reason not in _PLAIN_TO_SEE
    if proposal.commit and judged:
        patch = context.repo.patch(brief.baseline.commit, proposal.commit)
        story = f"was {verdict.outcome} in iteration {brief.iteration} ({verdict.reason})"
        remember(context.loop, patch, circumstances(context.digest, brief), story)
    proposal = replace(proposal, verdict=verdict)
    journal.note(context.loop, proposal.record())
    return proposal


def commit_tree(context: Context, brief: Brief, proposal: Proposal, tree: str) -> Proposal:
    """The proposal with `tree` as its commit, unjudged, or with the verdict `no-change`."""
    repo, baseline, metric = context.repo, brief.baseline.commit, context.definition.metric
    if not (proposal := _with_commit(repo, brief, proposal, tree)).commit:
        return proposal
    summary = proposal.summary or summarise("", proposal.files)
    recent = repo.subjects(context.loop.store.read(POSITION).followed or baseline)
    timed = not metric.is_exact or metric.read == "instructions"
    message = in_convention(
        summary, recent, brief.purpose, timed, all(map(is_test, proposal.files))
    )
    commit = repo.commit(tree, [baseline], message, sign=False).id
    proposal = replace(proposal, commit=commit, summary=summary, evidence=Evidence(commit, message))
    journal.note(context.loop, proposal.record())
    return proposal


def _with_commit(repo: Repo, brief: Brief, proposal: Proposal, commit: str) -> Proposal:
    if not (changes := repo.changes(brief.baseline.commit, commit)):
        return replace(proposal, verdict=Verdict("no-change"), commit=None, files=[])
    names = [plain(change.path) for change in changes[:_LISTED_FILES]]
    return replace(proposal, verdict=None, commit=commit, files=names)


def _snapshot(definition: Definition, brief: Brief, shell: Shell) -> tuple[str, Verdict | None]:
    paths = shell.workspace.edited(shell.furnished)
    tree, objection = screened_tree(
        shell.workspace, brief.baseline.commit, paths, definition.limits
    )
    if not objection and (inside := shell.workspace.edited_in_submodules()):
        detail = f"It edits {listing(inside)} in a submodule, which no commit here can hold."
        objection = Verdict("rejected", "out-of-scope", detail)
    return tree, objection


def _ask(
    context: Context, brief: Brief, shell: Shell, prompt: str, number: int, role: Role
) -> tuple[Reply, str]:
    """Call the agent and keep its lessons. Returns its reply and its summary, if it gave one."""
    brief = opened(context, brief)
    # A free agent rewrites what is there, and adds no test.
    is_open = brief.seals.may_change if context.definition.agent.is_free else brief.may_touch
    closed = brief.seals.closed_patterns(brief.task is not None)
    reply = call_agent(Call(context, shell, prompt, brief.iteration, number, role, is_open, closed))
    learnt, rest = take_remarks(reply.text, "Lesson", prompt)
    for lesson in learnt[:_LESSONS_A_CALL]:
        add_lesson(context.loop, lesson)
    return reply, summarise(rest, []) if rest.strip() else ""
