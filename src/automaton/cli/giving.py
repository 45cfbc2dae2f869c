"""What the verbs that give a loop a task, a note or an idea have in common."""

import sys

from automaton.cli.output import report, warn
from automaton.engine.work import wake
from automaton.errors import AutomatonError
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.notes import Kind, add_note
from automaton.loops.state import load_state
from automaton.system.text import decoded

_STDIN_LIMIT = 2**20


def text_of(argument: str) -> str:
    if argument != "-":
        return argument
    try:
        return decoded(sys.stdin.buffer.read(_STDIN_LIMIT), "strict")
    except UnicodeDecodeError:
        raise AutomatonError("The text on stdin is not UTF-8.", "Save it as UTF-8.") from None


def warn_if_unheard(loop: Loop) -> None:
    agent = load_definition(loop).agent
    if not (name := agent.name) or agent.is_free:
        remedy = loop.command("configure-loop", "--set", "agent.name=claude")
        cause = f"the agent {name} reads no prompt" if name else "the loop has no agent"
        warn(f"Warning: {cause}, so this waits until you name a coding agent, as in {remedy}.")
    if (status := load_state(loop).status) in ("paused", "halted"):
        warn(f"Warning: the loop is {status}, so this waits for {loop.command('resume-loop')}.")


def give_note(loop: Loop, kind: Kind, text: str, effect: str, as_json: bool) -> None:
    warn_if_unheard(loop)
    note = add_note(loop, kind, text_of(text))
    wake(loop)
    report(as_json, note, f"Added {kind} {note.id} to {loop.name}. {effect}")
