"""One candidate: an agent's work, made into a commit and taken through the judge."""

from msgspec.structs import replace

from automaton.agents.calling import call_agent
from automaton.agents.prompt import render_prompt
from automaton.agents.protocol import Call
from automaton.engine import journal
from automaton.engine.brief import Brief
from automaton.engine.message import summarise
from automaton.engine.snapshot import commit_tree, snapshot
from automaton.engine.work import mark_exhausted
from automaton.loops.context import Context
from automaton.loops.records import Candidate, Verdict
from automaton.loops.workspaces import prepare

UNJUDGED = Verdict("interrupted")


def propose(
    context: Context, brief: Brief, number: int, steering: str = "", start: str | None = None
) -> Candidate:
    """Let the agent work. The verdict is `UNJUDGED` if there is a change to judge.

    `steering` is the approach or plan that it is to follow. `start` is a commit to build on, in
    place of the baseline.
    """
    shell = prepare(context, f"agent-{number}", start or brief.baseline.commit)
    prompt = render_prompt(context, task=brief.task, value=brief.baseline.value, steering=steering)
    seals = brief.seals
    reply = call_agent(
        Call(
            context,
            shell,
            prompt,
            brief.iteration,
            number,
            "work",
            seals.may_change,
            seals.patterns,
        )
    )
    journal.add_cost(context.loop, reply.cost)
    if reply.exhausted and number == 1:
        mark_exhausted(context, brief.baseline)
    tree, objection = snapshot(context, brief, shell)
    candidate = Candidate(number=number, verdict=UNJUDGED, approach=reply.approach, cost=reply.cost)
    if reply.text.strip():
        candidate = replace(candidate, summary=summarise(reply.text, []))
    candidate = commit_tree(context, brief, candidate, tree)
    if candidate.commit and not candidate.summary:
        candidate = replace(candidate, summary=summarise("", candidate.files))
    ended = reply.ended or objection
    return replace(candidate, verdict=ended.verdict) if ended else candidate
