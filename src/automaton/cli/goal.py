"""`--create-loop --goal`: the questions that cannot be worked out, and showing the draft."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from automaton.cli.choosing import project_at
from automaton.cli.clarifying import MOST_QUESTIONS, clarify
from automaton.cli.output import has_terminal
from automaton.cli.working import at_work
from automaton.errors import AutomatonError
from automaton.iteration.drafting import Draft, draft_judge, keep_behaviour
from automaton.languages import find_build_commands, find_test_command
from automaton.loops.agent_names import CODING_AGENTS
from automaton.loops.config import load_config
from automaton.loops.lifecycle import configure_loop
from automaton.loops.loop_json import load_definition, read_raw, with_settings
from automaton.loops.templates import Template, files_to_copy, source_of
from automaton.store.loop import Loop
from automaton.store.wording import describe_cost
from automaton.system.git.project import Project

_SHOWN_LINES = 120


def understand(
    goal: str, here: Path, settings: Sequence[str], may_ask: bool
) -> tuple[str, Template | None]:
    """The goal, and the template for it. A metric of the user's own leaves nothing to ask."""
    given = with_settings({}, settings)
    if "metric" in given or not (repo := project_at(here)):
        return goal, None
    # `fill_in` may have to ask for these, and no more than three questions are asked in all.
    lacks_agent = not (given.get("agent") or load_config().agent.name)
    lacks_gate = "gates" not in given and not find_test_command(source_of(repo, "HEAD", given))
    questions = MOST_QUESTIONS - lacks_agent - lacks_gate
    return clarify(goal, repo, here, questions if may_ask and has_terminal() else 0)


def fill_in(loop: Loop, announce: Callable[[str], None]) -> None:
    """Complete a loop that has little but its goal. If it has a metric, none is drafted."""
    definition = configure_loop(loop, _worked_out(loop))
    if definition.metric.command:
        if definition.metric.read in ("cpu", "wall", "instructions"):
            keep_behaviour(loop, definition.metric.command)
        return
    with at_work(loop) as context:
        draft = draft_judge(context)
    announce(_render(loop, draft))


def _worked_out(loop: Loop) -> list[str]:
    definition, given = load_definition(loop), read_raw(loop.definition_file)
    repo = Project.containing(loop.project)
    commit = f"refs/heads/{definition.base}"
    found: dict[str, object] = {}
    if not definition.agent.name:
        found["agent.name"] = _ask_agent()
    elif definition.agent.is_free and not definition.metric.command:
        found["agent.name"] = _ask_agent(f"The agent {definition.agent.name} cannot draft.")
    if "gates" not in given and (
        command := find_test_command(source_of(repo, commit, given)) or _ask_gate()
    ):
        found["gates"] = [command]
    if "setup" not in given and (builds := find_build_commands(source_of(repo, commit, given))):
        found["setup"] = builds
    if "copy" not in given and (patterns := files_to_copy(repo, commit)):
        found["copy"] = patterns
    return [f"{key}={json.dumps(value)}" for key, value in found.items()]


def _ask_agent(why: str = "The loop has no agent.") -> str:
    """An agent that merely is installed is never chosen: its calls cost money."""
    installed = [name for name in CODING_AGENTS if shutil.which(name)]
    if not installed or not has_terminal():
        raise AutomatonError(
            f"{why} Nothing was created.",
            f"Name one with --set agent.name=NAME: {', '.join(installed or CODING_AGENTS)}.",
        )
    question = "Which agent does the work? Its calls may cost money"
    return str(click.prompt(question, installed[0], type=click.Choice(installed), err=True))


def _ask_gate() -> str:
    if not has_terminal():
        return ""
    question = "Which command runs the project's tests? Leave it empty if there are none"
    return str(click.prompt(question, "", show_default=False, err=True)).strip()


def _render(loop: Loop, draft: Draft) -> str:
    places = {
        **{f"{path}, on {loop.branch}": text for path, text in draft.benchmark.items()},
        **{f"{loop.folder / path}, kept from agents": text for path, text in draft.holdout.items()},
    }
    lines = [
        f"The agent drafted these (cost: {describe_cost(draft.cost)}). They run, and are steady."
    ]
    for title, text in places.items():
        content = text.splitlines()
        lines += ["", f"--- {title}", *(f"  {line[:200]}" for line in content[:_SHOWN_LINES])]
        if len(content) > _SHOWN_LINES:
            lines.append(f"  [{len(content) - _SHOWN_LINES:,} more lines]")
    return "\n".join([*lines, ""])
