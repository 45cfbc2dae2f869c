"""The healer: a look at many iterations at once, which ends in a note and perhaps some tasks."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct, structs

from automaton.agents.calls.calling import call_agent
from automaton.agents.prompts.answers import Malformed, parse
from automaton.agents.prompts.rendering import render_role
from automaton.agents.protocol import Call, Reply
from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.healing.patterns import Finding, Trials, find_patterns, gate_failures
from automaton.iteration.own.recording import is_chore
from automaton.loops.definition import Definition
from automaton.measure.measuring_lock import making_noise
from automaton.queue.branch import Branch
from automaton.reports.scores import score
from automaton.store.healing import HealerNote, Score, healer_notes, write_note
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.notes import lessons
from automaton.store.records import Cost, Ended, Failure, Iteration, sum_costs
from automaton.store.tasks import add_task, all_tasks
from automaton.store.wording import describe_cost
from automaton.system import files
from automaton.system.secrets import redact
from automaton.system.text import fingerprint, listing, one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, agent_slot, prepare

MOST_TURNS = 15
WINDOW = 20
"""How many of the latest iterations a look covers."""
_TRIALS = 4
_MOST_FINDINGS = 10
_SLOT = "healer"


class Look(Struct, frozen=True):
    """It has either a note or the reason why there is none."""

    note: HealerNote | None = None
    failure: str | None = None


class _Answer(Struct):
    # An agent that echoes its prompt returns the example, whose summary has no words.
    summary: Annotated[str, Meta(pattern=r"\w")]
    findings: list[str] = []
    tasks: list[str] = []


def look_in_passing(context: Context, after: Iteration) -> None:
    """The look of a tick. What kept the iteration from starting would waste an agent's call too."""
    if after.reason == "untrusted":
        return
    try:
        result = look(context, rules_only=after.outcome == "failed")
    except Interrupted:
        return
    context.log.say(f"The healer: {result.note.summary if result.note else result.failure}")


def look(context: Context, rules_only: bool = False) -> Look:
    """The caller holds the tick's lock. A look that fails leaves only its own logs."""
    context = context.logging_to(context.loop.logs("healer"))
    files.remove(context.log.folder)
    try:
        with context.scope.limited(context.definition.limits.iteration_seconds):
            return Look(note=_look(context, rules_only))
    except (Ended, AutomatonError, OSError, OutOfTime) as error:
        failure = redact(str(error)) or "It used up limits.iteration_seconds."
        context.log.write("failure.log", failure)
        return Look(failure=failure)
    finally:
        files.remove(context.loop.workspaces / _SLOT)


def _look(context: Context, rules_only: bool) -> HealerNote:
    loop = context.loop
    entries = [entry for entry in history(loop, last=WINDOW) if not is_chore(entry)]
    scores = score(entries, all_tasks(loop))
    found = find_patterns(context.definition, entries, _try_gates(context, entries))
    by, cost = "rules", None
    if rules_only or context.definition.agent.is_free:
        kinds = listing(sorted({finding.key.split()[0] for finding in found}))
        summary = f"The rules find trouble: {kinds}." if found else "The rules find no trouble."
        answer = _Answer(summary, [finding.text for finding in found])
        wanted = {finding.key: f"{finding.text} {finding.advice}" for finding in found}
    else:
        reply = _ask(context, entries, scores, found)
        by, cost, answer = str(context.definition.agent.name), reply.cost, _understand(reply.text)
        wanted = {" ".join(re.findall(r"\w+", text.casefold())): text for text in answer.tasks}
    note = HealerNote(
        time=datetime.now(UTC),
        iteration=_latest(entries),
        by=by,
        summary=_slim(answer.summary, 600),
        findings=[_slim(text, 400) for text in answer.findings[:_MOST_FINDINGS]],
        tasks=_file_tasks(context.loop, context.definition, wanted),
        scores=scores,
        cost=cost,
    )
    write_note(loop, note)
    return note


def _latest(entries: list[Iteration]) -> int:
    return max((entry.iteration or 0 for entry in entries), default=0)


def _slim(text: str, limit: int) -> str:
    return one_line(redact(text), limit)


def _try_gates(context: Context, entries: list[Iteration]) -> Trials:
    """Run each gate that has failed since the last look a few times on one commit.

    The log cannot tell a flaky gate from a bad change, as no change is judged twice.
    """
    seen = max((note.iteration for note in healer_notes(context.loop, 1)), default=0)
    failed = gate_failures([entry for entry in entries if (entry.iteration or 0) > seen])
    trials: dict[str, list[bool]] = {}
    for gate in context.definition.all_gates:
        if gate.command in failed:
            context.log.say(f"Trying whether this gate is flaky: {gate.command}")
            shells = (
                prepare(context, BASELINE_SLOT, Branch.of(context).latest()) for _ in range(_TRIALS)
            )
            runs = (
                shell.run(gate.command, timeout=gate.timeout_seconds, served=True)
                for shell in shells
            )
            with making_noise(context):
                trials[gate.command] = [result.ok for result in runs]
    return trials


def _ask(
    context: Context, entries: list[Iteration], scores: list[Score], found: list[Finding]
) -> Reply:
    """The agent reads a throwaway checkout, and may write to none of the loop's extra folders."""
    loop = context.loop
    prompt = render_role(
        context.definition,
        "healer.md.j2",
        iterations=entries,
        scores=scores,
        findings=found,
        tasks=all_tasks(loop)[-30:],
        lessons=lessons(loop),
        earlier=healer_notes(loop, 3),
        cost=describe_cost,
        total=sum_costs(entry.cost for entry in entries) or Cost(),
        room=_room(context.loop, context.definition),
    )
    bare = replace(context, definition=structs.replace(context.definition, setup=[], copy=[]))
    # The first agent's workspace saves a checkout, unless it holds what `setup` has made.
    slot = _SLOT if context.definition.setup else agent_slot(1)
    shell = replace(prepare(bare, slot, Branch.of(context).latest()), writable=())
    call = Call(context, shell, prompt, _latest(entries), role="healer", max_turns=MOST_TURNS)
    reply = call_agent(call)
    if reply.ended:
        raise reply.ended
    if edited := shell.workspace.modified():
        raise Failure("agent", f"It edited {listing(edited)}, so its whole look is thrown away.")
    return reply


def _understand(text: str) -> _Answer:
    try:
        return parse(text, _Answer)
    except Malformed:
        raise Failure("agent", "Its answer is not the JSON object that was asked for.") from None


def _room(loop: Loop, definition: Definition) -> int:
    tasks = all_tasks(loop)
    waiting = sum(task.source == "healer" and task.status in ("open", "held") for task in tasks)
    return max(0, definition.healer.max_tasks - waiting)


def _file_tasks(loop: Loop, definition: Definition, wanted: dict[str, str]) -> list[int]:
    """A task is filed once, whatever became of it: the log shows a trouble long after its cure."""
    known = {task.key for task in all_tasks(loop)}
    keyed = {f"healer-{fingerprint(key)}": text for key, text in wanted.items() if key}
    new = [(key, text) for key, text in keyed.items() if key not in known][
        : _room(loop, definition)
    ]
    return [add_task(loop, _slim(text, 2000), "healer", key=key).id for key, text in new]
