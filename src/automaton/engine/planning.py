"""`strategy: planned`: research, a plan for each candidate and a critic, before any work."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from automaton.agents.answers import Malformed, parse
from automaton.agents.calling import call_agent
from automaton.agents.prompt import render_role
from automaton.agents.protocol import Call, Role
from automaton.engine.brief import Brief
from automaton.engine.facts import profile
from automaton.engine.plans import PASS_MARK, Failed, Plan, Review, parse_critique, repeated
from automaton.engine.ranking import lost_to_another
from automaton.engine.steering import Entry
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.lessons import lessons
from automaton.loops.log import history
from automaton.loops.notes import standing_notes
from automaton.loops.records import Candidate, Ended, Failure, Verdict
from automaton.loops.workspaces import agent_slot, prepare
from automaton.system.secrets import redact
from automaton.system.text import one_line
from automaton.system.threads import side_by_side

T = TypeVar("T")
_KEPT_PLANS = 200
_SHOWN_FAILURES = 30


class _Tried(Struct, frozen=True):
    iteration: int
    candidate: int
    plan: Plan


class _Plans(store.Stored):
    tried: list[_Tried] = []


def _file(context: Context) -> Path:
    return context.loop.folder / "plans.json"


def plan(
    context: Context, brief: Brief, entries: Sequence[Entry]
) -> tuple[list[Entry], list[Candidate]]:
    """The entries that may go to work, each with its plan, and a record of each that may not."""
    tried = (store.read_cache(_file(context), _Plans) or _Plans()).tried
    failures = _failures(context, brief, tried)
    panel = _Panel(context, brief, failures)
    context.say("Researching")
    notes = panel.ask("research", Entry(1), lambda text: text)
    context.say("Planning")
    drafts = side_by_side(lambda entry: panel.draft(entry, notes), entries)
    results = {entry.number: draft for entry, draft in zip(entries, drafts, strict=True)}
    plans = {number: draft for number, draft in results.items() if isinstance(draft, Plan)}
    reviews = panel.review(plans, notes) if plans else {}
    approved, turned_away = [], []
    for entry in entries:
        result, review = results[entry.number], reviews.get(entry.number)
        if isinstance(result, Verdict):
            turned_away.append(
                Candidate(number=entry.number, verdict=result, approach=entry.family)
            )
        elif verdict := _objection(review, failures):
            title = one_line(redact(result.title))
            turned_away.append(
                Candidate(
                    number=entry.number, verdict=verdict, approach=entry.family, summary=title
                )
            )
        else:
            approved.append(_with_plan(context, entry, result, review))
            tried.append(_Tried(brief.iteration, entry.number, result))
    store.write(_file(context), _Plans(tried=tried[-_KEPT_PLANS:]))
    return approved, turned_away


def _with_plan(context: Context, entry: Entry, plan: Plan, review: Review | None) -> Entry:
    steering = render_role(context, "follow-plan.md.j2", entry=entry, plan=plan, review=review)
    family = one_line(redact(plan.family), 200) if plan.family else entry.family
    return replace(entry, steering=steering, family=family)


def _objection(review: Review | None, failures: Sequence[Failed]) -> Verdict | None:
    if not review:
        return None
    reason = one_line(review.reason, 400)
    # The critic's word is checked too: what it calls a repeat has to be on record.
    if any(failure.iteration == review.repeats for failure in failures):
        detail = f"The critic found that the plan repeats iteration {review.repeats}. {reason}"
        return Verdict("rejected", "duplicate", detail.strip())
    if review.score < PASS_MARK:
        detail = f"The critic gave the plan {review.score:g} of 10. {reason}"
        return Verdict("rejected", "no-gain", detail.strip())
    return None


def _failures(context: Context, brief: Brief, tried: Sequence[_Tried]) -> list[Failed]:
    """The changes toward the same end that were judged and rejected, or rolled back."""
    plans = {(old.iteration, old.candidate): old.plan for old in tried}
    failures = []
    for entry in history(context.loop, _SHOWN_FAILURES):
        for candidate in entry.candidates if entry.task == brief.task_id else ():
            verdict = candidate.verdict
            if entry.outcome == "rolled-back" and verdict.outcome == "landed":
                why = f"rolled back: {entry.detail}"
            elif (
                verdict.outcome == "rejected" and candidate.commit and not lost_to_another(verdict)
            ):
                why = f"{verdict.reason}: {verdict.detail}"
            else:
                continue
            plan = plans.get((entry.iteration or 0, candidate.number))
            title = plan.title if plan else candidate.summary.partition("\n")[0]
            failures.append(Failed(entry.iteration or 0, title, why, plan.steps if plan else []))
    return failures[-_SHOWN_FAILURES:]


class _Panel:
    """The calls that change nothing. Whatever they leave in a workspace is thrown away."""

    def __init__(self, context: Context, brief: Brief, failures: list[Failed]) -> None:
        self.context, self.brief, self.failures = context, brief, failures

    def draft(self, entry: Entry, notes: str) -> Plan | Verdict:
        try:
            plan = self.ask("plan", entry, lambda text: parse(redact(text), Plan), notes=notes)
        except Ended as ended:
            return ended.verdict
        if old := repeated(plan, self.failures):
            detail = f"The plan is the one that failed in iteration {old.iteration}."
            return Verdict("rejected", "duplicate", detail)
        return plan

    def review(self, plans: dict[int, Plan], notes: str) -> dict[int, Review]:
        """The judge comes after the critic in any case, so a critic that fails stops nothing."""
        self.context.say("Reviewing the plans")
        try:
            return self.ask(
                "critic",
                Entry(1),
                lambda text: parse_critique(text, list(plans)),
                plans=plans,
                notes=notes,
                pass_mark=PASS_MARK,
            )
        except Failure as failure:
            warning = f"The plans went unreviewed. {one_line(str(failure), 300)}"
            self.context.say(warning)
            self.context.write_log("planning.log", warning)
            return {}

    def ask(self, role: Role, entry: Entry, read: Callable[[str], T], **facts: object) -> T:
        """One call, and one more if the answer is malformed."""
        brief = self.brief
        folder = f"plan-{entry.number}" if role == "plan" else role
        context = self.context.logging_to(self.context.logs / folder)
        shell = prepare(context, agent_slot(entry.number), entry.start or brief.baseline.commit)
        facts |= {"task": brief.task, "value": brief.baseline.value, "entry": entry}
        facts |= {"failures": self.failures, "lessons": lessons(context.loop)}
        facts["wishes"] = standing_notes(context.loop)
        facts["profile"] = "" if brief.task else profile(self.context, brief.baseline.commit)
        problem = answer = None
        for _ in range(2):
            prompt = render_role(context, f"{role}.md.j2", problem=problem, answer=answer, **facts)
            sealed = brief.seals.patterns
            call = Call(context, shell, prompt, brief.iteration, entry.number, role, sealed=sealed)
            reply = call_agent(call)
            if reply.ended:
                raise reply.ended
            context.write_log("answer.md", answer := reply.text)
            try:
                return read(answer)
            except Malformed as error:
                problem = str(error)
        raise Failure("agent", f"The answer in the role {role} was malformed twice. {problem}.")
