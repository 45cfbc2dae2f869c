"""`strategy: planned`: research, a plan for each candidate and a critic, before any work."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from automaton.agents.calls.calling import call_agent
from automaton.agents.prompts.answers import Malformed, parse
from automaton.agents.prompts.rendering import render_role
from automaton.agents.protocol import Call, Role
from automaton.checks.check import Brief
from automaton.iteration.candidate import Proposal
from automaton.iteration.facts import profile
from automaton.loops.definition import Definition
from automaton.search.arena import side_by_side
from automaton.search.ranking import lost_to_another
from automaton.search.steering import Entry
from automaton.store.database import Document
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.notes import lessons, standing_notes
from automaton.store.records import Ended, Failure, Verdict
from automaton.system.secrets import redact
from automaton.system.text import one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import agent_slot, prepare

PASS_MARK = 4

Text = Annotated[str, Meta(pattern=r"\S", max_length=2000)]


class Plan(Struct, frozen=True):
    title: Text
    steps: Annotated[list[Text], Meta(min_length=1, max_length=20)]
    files: Annotated[list[Text], Meta(max_length=50)] = []
    family: Text | None = None
    """Any name will do: a planner may find that the family it was given does not fit."""


class Review(Struct, frozen=True):
    candidate: int
    score: Annotated[float, Meta(ge=0, le=10)]
    reason: str = ""
    repeats: int | None = None
    """The iteration in which the same idea has failed."""
    fit: Annotated[float, Meta(ge=0, le=10)] | None = None
    """How well it keeps to the project's architecture."""


class Critique(Struct, frozen=True):
    reviews: list[Review]


class Failed(Struct, frozen=True):
    """Something that was tried, and what came of it."""

    iteration: int
    title: str
    why: str
    steps: list[str] = []


def parse_critique(text: str, numbers: Sequence[int]) -> dict[int, Review]:
    reviews = {review.candidate: review for review in parse(text, Critique).reviews}
    if missing := [number for number in numbers if number not in reviews]:
        raise Malformed(f"It has no review of candidate {missing[0]}")
    return reviews


def repeated(plan: Plan, failures: Sequence[Failed]) -> Failed | None:
    """The failure that `plan` restates word for word. Paraphrases are for the critic to find."""

    def words(title: str, steps: Sequence[str]) -> list[str]:
        return re.findall(r"\w+", " ".join([title, *steps]).casefold())

    own = words(plan.title, plan.steps)
    return next((old for old in failures if words(old.title, old.steps) == own), None)


T = TypeVar("T")
_KEPT_PLANS = 200
_SHOWN_FAILURES = 30
_ARCHITECTURE = re.compile(
    r"(?i)((\.github|docs?)/)?(ARCHITECTURE|DESIGN|CONTRIBUTING|AGENTS)(\.(md|rst|txt))?"
    r"|\.importlinter|\.dependency-cruiser\.\w+"
)
_MOST_GUIDES = 10


class _Tried(Struct, frozen=True):
    iteration: int
    candidate: int
    plan: Plan


class _Plans(Struct):
    tried: list[_Tried] = []


_PLANS = Document("record/plans", _Plans)


def plan(
    context: Context, brief: Brief, entries: Sequence[Entry]
) -> tuple[list[Entry], list[Proposal]]:
    """The entries that may go to work, each with its plan, and a record of each that may not."""
    tried = context.loop.store.read(_PLANS).tried
    failures = _failures(context.loop, brief, tried)
    panel = _Panel(context, brief, failures)
    context.log.say("Researching")
    notes = panel.ask("research", Entry(1), lambda text: text)
    context.log.say("Planning")
    drafts = side_by_side(lambda entry: panel.draft(entry, notes), entries)
    results = {entry.number: draft for entry, draft in zip(entries, drafts, strict=True)}
    plans = {number: draft for number, draft in results.items() if isinstance(draft, Plan)}
    reviews = panel.review(plans, notes) if plans else {}
    approved, turned_away = [], []
    for entry in entries:
        result, review = results[entry.number], reviews.get(entry.number)
        if isinstance(result, Verdict):
            turned_away.append(Proposal(number=entry.number, verdict=result, approach=entry.family))
        elif verdict := _objection(review, failures):
            title = one_line(redact(result.title))
            turned_away.append(
                Proposal(number=entry.number, verdict=verdict, approach=entry.family, summary=title)
            )
        else:
            approved.append(_with_plan(context.definition, entry, result, review))
            tried.append(_Tried(brief.iteration, entry.number, result))
    context.loop.store.write(_PLANS, _Plans(tried=tried[-_KEPT_PLANS:]))
    return approved, turned_away


def _with_plan(definition: Definition, entry: Entry, plan: Plan, review: Review | None) -> Entry:
    steering = render_role(definition, "follow-plan.md.j2", entry=entry, plan=plan, review=review)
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
    if review.fit is not None and review.fit < PASS_MARK:
        detail = f"The plan does not fit the project's architecture ({review.fit:g} of 10)."
        return Verdict("rejected", "out-of-scope", f"{detail} {reason}".strip())
    if review.score < PASS_MARK:
        detail = f"The critic gave the plan {review.score:g} of 10. {reason}"
        return Verdict("rejected", "no-gain", detail.strip())
    return None


def _failures(loop: Loop, brief: Brief, tried: Sequence[_Tried]) -> list[Failed]:
    """The changes toward the same end that were judged and rejected, or rolled back."""
    plans = {(old.iteration, old.candidate): old.plan for old in tried}
    failures = []
    for entry in history(loop, _SHOWN_FAILURES):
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


def _guides(context: Context, commit: str) -> list[str]:
    """The files in which a project says how it is built."""
    found = filter(_ARCHITECTURE.fullmatch, context.repo.files(commit))
    return list(dict.fromkeys([*context.definition.standards.guides, *found]))[:_MOST_GUIDES]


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
        self.context.log.say("Reviewing the plans")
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
            self.context.log.say(warning)
            self.context.log.write("planning.log", warning)
            return {}

    def ask(self, role: Role, entry: Entry, read: Callable[[str], T], **facts: object) -> T:
        """One call, and one more if the answer is malformed."""
        brief = self.brief
        folder = f"plan-{entry.number}" if role == "plan" else role
        context = self.context.logging_to(self.context.log.folder / folder)
        shell = prepare(context, agent_slot(entry.number), entry.start or brief.baseline.commit)
        facts |= {"task": brief.task, "value": brief.baseline.value, "entry": entry}
        facts |= {"failures": self.failures, "lessons": lessons(context.loop)}
        facts["wishes"] = standing_notes(context.loop)
        facts["guides"] = _guides(self.context, brief.baseline.commit)
        facts["profile"] = "" if brief.task else profile(self.context, brief.baseline.commit)
        problem = answer = None
        for _ in range(2):
            prompt = render_role(
                context.definition, f"{role}.md.j2", problem=problem, answer=answer, **facts
            )
            sealed = brief.seals.patterns
            call = Call(context, shell, prompt, brief.iteration, entry.number, role, sealed=sealed)
            reply = call_agent(call)
            if reply.ended:
                raise reply.ended
            context.log.write("answer.md", answer := reply.text)
            try:
                return read(answer)
            except Malformed as error:
                problem = str(error)
        raise Failure("agent", f"The answer in the role {role} was malformed twice. {problem}.")
