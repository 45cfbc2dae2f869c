"""One candidate: an agent's work, made into a commit, and its one repair."""

from msgspec.structs import replace

from automaton.agents.answers import take_remarks
from automaton.agents.calling import call_agent
from automaton.agents.prompt import render_prompt, render_role
from automaton.agents.protocol import Call, Reply, Role
from automaton.engine.brief import Brief
from automaton.engine.facts import prompt_facts
from automaton.engine.message import summarise
from automaton.engine.snapshot import commit_tree, keep_unrepaired, snapshot
from automaton.engine.work import mark_exhausted
from automaton.loops.context import Context
from automaton.loops.lessons import add_lesson
from automaton.loops.notes import mark_tried, next_idea
from automaton.loops.records import Candidate, Ended, Verdict, sum_costs
from automaton.loops.workspaces import agent_slot, prepare
from automaton.system.shell import Shell
from automaton.system.text import one_line
from automaton.system.threads import meanwhile

UNJUDGED = Verdict("interrupted")
_LESSONS_A_CALL = 3


def propose(
    context: Context, brief: Brief, number: int, steering: str = "", start: str | None = None
) -> Candidate:
    """Let the agent work. The verdict is `UNJUDGED` if there is a change to judge.

    `steering` is the approach or plan that it is to follow. `start` is a commit to build on, in
    place of the baseline.
    """
    facts, idea = None, None
    if not context.definition.agent.is_free:
        idea = next_idea(context.loop) if number == 1 and not brief.task else None
        facts = prompt_facts(context, brief, steering, idea.text if idea else "")
    with meanwhile(lambda: render_prompt(context, **facts) if facts else "") as prompt:
        shell = prepare(context, agent_slot(number), start or brief.baseline.commit)
    reply, summary = _ask(context, brief, shell, prompt.result(), number, "work")
    if reply.exhausted and number == 1:
        mark_exhausted(context, brief.baseline)
    if idea and not reply.ended:
        mark_tried(context.loop, idea, brief.iteration)
    tree, objection = snapshot(context, brief, shell)
    candidate = Candidate(
        number=number, verdict=UNJUDGED, summary=summary, approach=reply.approach, cost=reply.cost
    )
    candidate = commit_tree(context, brief, candidate, tree)
    if candidate.commit and not candidate.summary:
        candidate = replace(candidate, summary=summarise("", candidate.files))
    ended = reply.ended or objection
    return replace(candidate, verdict=ended.verdict) if ended else candidate


def mend(context: Context, brief: Brief, failed: Candidate) -> Candidate:
    """Give the agent its failure back. The verdict is `UNJUDGED` if there is a new change to judge.

    A repair that comes to nothing leaves the candidate as it was: rejected for its gate.
    """
    assert failed.commit
    baseline = brief.baseline.commit
    prompt = render_prompt(context, **prompt_facts(context, brief))
    prompt += render_role(context, "repair.md.j2", failed=failed)
    context.say("Giving the failure back for one repair")
    try:
        shell = prepare(context, agent_slot(failed.number), failed.commit, head=baseline)
        reply, summary = _ask(context, brief, shell, prompt, failed.number, "repair")
    except Ended as ended:
        return _unmended(failed, str(ended))
    failed = replace(failed, cost=sum_costs([failed.cost, reply.cost]))
    if reply.ended:
        return _unmended(failed, str(reply.ended))
    tree, objection = snapshot(context, brief, shell)
    assert failed.commit
    if tree in (context.repo.tree(failed.commit), context.repo.tree(baseline)):
        return _unmended(failed, str(objection or "The agent offered no other change."))
    keep_unrepaired(context, brief.iteration, failed)
    mended = replace(failed, verdict=UNJUDGED, summary=summary or failed.summary)
    mended = commit_tree(context, brief, mended, tree)
    return replace(mended, verdict=objection.verdict) if objection else mended


def _unmended(failed: Candidate, why: str) -> Candidate:
    detail = f"{failed.verdict.detail}\nIt was not repaired. {one_line(why, 300)}"
    return replace(failed, verdict=replace(failed.verdict, detail=detail))


def _ask(
    context: Context, brief: Brief, shell: Shell, prompt: str, number: int, role: Role
) -> tuple[Reply, str]:
    """Call the agent and keep its lessons. Returns its reply and its summary, if it gave one."""
    seals = brief.seals
    reply = call_agent(
        Call(
            context, shell, prompt, brief.iteration, number, role, seals.may_change, seals.patterns
        )
    )
    learnt, rest = take_remarks(reply.text, "Lesson", prompt)
    for lesson in learnt[:_LESSONS_A_CALL]:
        add_lesson(context.loop, lesson)
    return reply, summarise(rest, []) if rest.strip() else ""
