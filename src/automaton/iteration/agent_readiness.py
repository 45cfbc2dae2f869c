"""Whether the loop's agent could work, found out without spending anything."""

import os
import tempfile
from pathlib import Path

from automaton.agents import agent_of, clis
from automaton.agents.calls.session import passed_variables
from automaton.agents.calls.variables import unset_variables
from automaton.agents.cli import startup
from automaton.agents.cli.adapter import Cli, Launch
from automaton.agents.cli.running import login_remedy
from automaton.agents.tune import require_optuna
from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.system.secrets import redact
from automaton.system.workspace import Workspace
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell


def check_agent(context: Context) -> AutomatonError | None:
    """Start the CLI as a tick would, and ask it about its login. No model is called."""
    try:
        agent_of(context.loop, context.definition.agent)
        if context.definition.agent.name == "tune":
            require_optuna()
        if cli := clis().get(context.definition.agent.name or ""):
            context.loop.workspaces.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=context.loop.workspaces) as folder:
                _probe(cli, context, _empty_shell(context, Path(folder)))
    except Failure as failure:
        cause, _, remedy = str(failure).rpartition("\n")
        return AutomatonError(cause, remedy)
    except AutomatonError as error:
        return error
    return None


def agent_notes(loop: Loop, definition: Definition) -> list[str]:
    """What the user should know of the agent's billing before they approve the loop."""
    settings = definition.agent
    notes = [
        f"agent.env names {name}, which is not set." for name in unset_variables(loop, definition)
    ]
    if not (cli := clis().get(settings.name or "")):
        return notes
    for key in (key for key in cli.keys if key.endswith("API_KEY")):
        if key in settings.env:
            notes.append(f"{key} is passed on: calls are billed to it, and not to a subscription.")
        elif key in os.environ:
            notes.append(
                f"{key} is set here and is not passed on, since it would switch a subscription to "
                "metered billing. To use it, name it in agent.env."
            )
    if not cli.tells_cost and not settings.prices:
        notes.append(startup.unknown_cost(cli, definition))
    return notes


def _empty_shell(context: Context, folder: Path) -> Shell:
    workspace = Workspace(context.repo, folder)
    private = (workspace.home, workspace.temporary, workspace.exchange)
    for place in (workspace.tree, *private):
        place.mkdir()
    return Shell(workspace, context.sandbox, context.scope, hidden=context.hidden)


def _probe(cli: Cli, context: Context, shell: Shell) -> None:
    program = startup.require_program(cli, context.loop)
    with startup.private_home(context, shell) as home:
        confined = context.sandbox.name != "none"
        launch = Launch(
            context.definition.agent,
            home,
            confined,
            passed_variables(context.loop, context.definition),
        )
        start = startup.Start(cli, program, context, shell, launch)
        result = start.ask(*cli.probe)
        if result.timed_out:
            raise start.hung(result.wall)
        if not result.ok and not (alone := start.ask("--version")).ok:
            remedy = f"Install it again: `npm install -g {cli.package}`."
            raise Failure("setup", f"{cli.name} {redact(alone.explain())}\n{remedy}")
        if not cli.is_logged_in(launch, result):
            raise Failure("auth", f"{cli.name} is not logged in.\n{login_remedy(cli, context)}")
        start.require_own_sandbox()
