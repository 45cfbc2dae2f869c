"""Showing a loop's plan and getting the user's approval."""

import click
from msgspec import Struct

from automaton.agents.readiness import agent_notes
from automaton.cli.output import has_terminal, progress, show, warn
from automaton.judge.rehearsal import Rehearsal, rehearse
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.remote import confirm_remote
from automaton.loops.trust import approve
from automaton.reports.plan import Plan, plan_of, render_plan
from automaton.system.files import Busy
from automaton.system.scope import Scope


class Review(Struct):
    name: str
    project: str
    trusted: bool
    plan: Plan
    scheduler: str | None = None


def review(
    loop: Loop, *, trust: bool, own: bool, checks: bool, as_json: bool, question: str = "Approve?"
) -> Review:
    """Show the plan, and approve it if `trust` says so or the user does.

    Nothing runs before approval, unless the commands are the user's `own`, typed just now or found
    in their project, and they are there to watch.
    """
    definition, asking = load_definition(loop), not trust and has_terminal()
    context = Context.open(loop, definition, Scope(loop.private), progress)
    context.warnings.extend(agent_notes(loop, definition))
    commit = context.repo.tip(loop.branch) or context.repo.tip(context.base) or "HEAD"
    rehearsal = _rehearsal(context, commit) if checks and (trust or (own and asking)) else None
    plan = plan_of(context, commit, rehearsal)
    for text in (f"The plan for {loop.name}, in {loop.project}:", render_plan(plan)):
        (warn if as_json else show)(text)
    approved = trust or (asking and click.confirm(question, err=True))
    if approved:
        approve(loop, definition)
        confirm_remote(loop, plan.destination)
    return Review(loop.name, str(loop.project), approved, plan)


def _rehearsal(context: Context, commit: str) -> Rehearsal | None:
    try:
        with context.loop.locked(), context.scope.active():
            return rehearse(context, commit)
    except Busy:
        progress("A tick is running, so the next one will try the commands.")
        return None


def not_approved(loop: Loop) -> str:
    return f"It runs nothing until you approve it with {loop.command('trust-loop')}."
