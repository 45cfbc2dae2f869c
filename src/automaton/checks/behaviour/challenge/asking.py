"""Calling the challenger in a workspace of its own, and collecting its programs."""

import os
import re
import shutil
import textwrap
from pathlib import Path

from msgspec import Struct

from automaton.agents.calls.calling import call_agent
from automaton.agents.prompts.answers import take_remarks
from automaton.agents.prompts.rendering import render_role
from automaton.agents.protocol import Call
from automaton.checks.behaviour.challenge.trial import PROGRAM_SECONDS, Trial
from automaton.store.records import Cost, Ended
from automaton.system import files
from automaton.system.secrets import redact
from automaton.system.workspace import literal_pattern
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import agent_slot, prepare
from automaton.workspaces.shell import Shell

_FOLDER = ".challenge"
_MOST_PROGRAMS = 5
_LONGEST_PROGRAM = 50_000
_BLOCK = re.compile(r"(?ms)^( *)(`{3,})(?:sh|bash|shell)[ \r]*\n(.*?)^\1\2[ \r]*$")


class Answer(Struct, frozen=True):
    programs: list[str] = []
    """Shell scripts, the shortest first."""
    found_nothing: bool = False
    trouble: str | None = None
    """Why the call was not made, or did not come to its end."""
    cost: Cost | None = None


def ask(context: Context, iteration: int, number: int, trial: Trial) -> Answer:
    """The workspace has the change as staged edits, so that its history has no word of it."""
    context.log.say("Asking the challenger")
    try:
        shell = prepare(context, agent_slot(1), trial.after, head=trial.before)
    except Ended as ended:
        return Answer(trouble=str(ended))
    _furnish(context, shell, trial)
    prompt = render_role(
        context.definition,
        "challenge.md.j2",
        diff=context.repo.patch(trial.before, trial.after).decode(errors="replace"),
        gates=[gate.command for gate in context.definition.all_gates],
        private=sorted(trial.private),
        most=_MOST_PROGRAMS,
        seconds=PROGRAM_SECONDS,
    )
    reply = call_agent(Call(context, shell, prompt, iteration, number, "challenge", lambda _: True))
    context.log.write("answer.md", reply.text)
    # One that ran out of time or money may have left good programs by then.
    programs = _in_folder(shell.workspace.tree) or _in_message(reply.text, prompt)
    programs = sorted(dict.fromkeys(programs), key=len)[:_MOST_PROGRAMS]
    for index, program in enumerate(programs, 1):
        context.log.write(f"program-{index}.sh", program)
    found_nothing = bool(take_remarks(reply.text, "Nothing found", prompt)[0])
    return Answer(programs, found_nothing, str(reply.ended) if reply.ended else None, reply.cost)


def _furnish(context: Context, shell: Shell, trial: Trial) -> None:
    """The change's author may have left a folder of this name, with programs of its choosing."""
    files.empty_folder(folder := shell.workspace.tree / _FOLDER)
    shutil.copyfile(Path(__file__).with_name("try.sh"), folder / "try")
    trees = map(context.repo.tree, (trial.before, trial.after))
    (folder / "sides").write_text(" ".join(trees) + "\n")
    spared = (f"{literal_pattern(name)}\n" for name in (_FOLDER, *shell.furnished))
    (folder / "spared").write_bytes(os.fsencode("".join(spared)))


def _in_folder(tree: Path) -> list[str]:
    names = sorted(f"{_FOLDER}/{path.name}" for path in (tree / _FOLDER).glob("*.sh"))
    contents = (files.read_untrusted(tree, name, _LONGEST_PROGRAM) for name in names[:100])
    return [redact(content.decode(errors="replace")) for content in contents if content]


def _in_message(message: str, prompt: str) -> list[str]:
    """For an agent that has no tools. An echo of the prompt's examples is no answer."""
    blocks = (textwrap.dedent(block[3]) for block in _BLOCK.finditer(message))
    return [block[:_LONGEST_PROGRAM] for block in blocks if block not in prompt]
