"""What a report tells its reader to do next. Pure."""

import shlex

from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.state import State
from automaton.system.text import counted


def next_step(
    loop: Loop, definition: Definition, state: State, entries: list[Iteration], waiting: int
) -> str:
    """The one thing that is most worth doing now."""
    held = [entry.iteration for entry in entries if entry.outcome == "held"]
    if waiting:
        commits = counted(waiting, "commit")
        return f"Merge {commits} into {definition.base} with {loop.command('apply')}."
    if state.status == "halted":
        return f"Mend what halted the loop, then run {loop.command('resume-loop')}."
    if held:
        return f"Decide on iteration {held[0]}: read it with {loop.command('show', held[0])}."
    if not entries:
        return f"Nothing has been tried yet. Start with {loop.command('tick')}."
    if entries[-1].outcome == "failed":
        return f"Find out why it fails with {loop.command('show', entries[-1].iteration)}."
    if state.status == "done":
        higher = loop.command("configure-loop", "--set", "metric.target=NUMBER")
        return f"Set a new target with {higher}, or leave it at that."
    if state.status == "paused":
        return f"Let it go on with {loop.command('resume-loop')}."
    if not any(entry.outcome == "landed" for entry in entries[-definition.limits.stall :]):
        goal = loop.command("configure-loop", "--set", "goal=TEXT")
        return f"Nothing is landing. Tell the agent where to look with {goal}."
    return "All of its work is merged. Leave it running."


def commands_for(
    loop: Loop, definition: Definition, entries: list[Iteration], waiting: set[str]
) -> dict[str, str]:
    landings = [entry for entry in entries if entry.outcome == "landed"]
    held = [entry for entry in entries if entry.outcome == "held"]
    commands = {"Inspect the log": typed(loop, "log")}
    if waiting:
        commands["Inspect the diff"] = shlex.join(
            ["git", "diff", f"{definition.base}...{loop.branch}"]
        )
        commands["Keep all"] = typed(loop, "apply")
        commands["Keep as one"] = typed(loop, "apply", "--squash")
    if open_ones := [landing.iteration for landing in landings if landing.commit in waiting]:
        commands["Keep some"] = typed(loop, "apply", "--only", open_ones[0])
    if held:
        commands["Keep a held one"] = typed(loop, "apply", held[0].iteration)
    if landings:
        commands["Undo one"] = typed(loop, "rollback", landings[-1].iteration)
    return commands


def typed(loop: Loop, verb: str, *arguments: object) -> str:
    return loop.command(verb, *arguments).strip("`")
