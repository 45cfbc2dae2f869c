"""Whether the loop's agent could work, found out without spending anything."""

import getpass
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton.agents import agent_of, clis
from automaton.agents.calls.session import passed_variables
from automaton.agents.calls.variables import place_variables, unset_variables
from automaton.agents.cli import keychain, startup
from automaton.agents.cli.adapter import Cli, Launch
from automaton.agents.cli.reach import listed_hosts, readable_places
from automaton.agents.cli.running import login_remedy, token_remedy
from automaton.agents.tune import require_optuna
from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.system import files
from automaton.system.secrets import redact
from automaton.system.workspace import Workspace
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell

_ANOTHER_LOGIN = re.compile(r"apiKeyHelper|ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH|USE)_")
_WHY_A_TOKEN = """\
claude keeps its login in the Keychain, which stays closed to agents, as it has your other keys too.
Run `claude setup-token` in another terminal, and paste the long-lived token that it prints."""


def check_agent(context: Context) -> AutomatonError | None:
    """Start the CLI as a tick would, and ask it about its login. No model is called."""
    try:
        agent_of(context.loop, context.definition.agent)
        if context.definition.agent.name == "tune":
            require_optuna()
        if cli := clis().get(context.definition.agent.name or ""):
            with empty_shell(context) as shell:
                _probe(cli, context, shell)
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
    if lacks_token(loop, definition):
        notes.append(token_remedy(loop))
    try:
        listed_hosts(settings)
        cli.program(settings)
    except Failure as failure:
        notes.append(" ".join(str(failure).splitlines()))
    notes += [
        f"agent.readable names {place}, which does not exist."
        for place in readable_places(settings)
        if not place.exists()
    ]
    if not cli.tells_cost and not settings.prices:
        notes.append(startup.unknown_cost(cli, definition))
    return notes


def lacks_token(loop: Loop, definition: Definition) -> bool:
    """Whether the loop's agent is claude on a Mac, with no login but that in the Keychain."""
    if not keychain.is_in_use() or definition.agent.name != "claude" or keychain.kept_token():
        return False
    folder = Path(place_variables(loop).get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    settings = folder / "settings.json"
    text = settings.read_text(errors="replace") if settings.is_file() else ""
    has_another = _ANOTHER_LOGIN.search(" ".join([text, *definition.agent.env]))
    return not (has_another or (folder / ".credentials.json").is_file())


def ask_for_token(loop: Loop, definition: Definition) -> None:
    """At a terminal, once for all loops. An empty answer leaves it for later."""
    if not (sys.stdin.isatty() and sys.stderr.isatty() and lacks_token(loop, definition)):
        return
    print(_WHY_A_TOKEN, file=sys.stderr)
    while pasted := getpass.getpass("Token (or Enter, to leave it for later): ").strip():
        try:
            return keychain.keep_token(pasted)
        except AutomatonError as error:
            print(error, file=sys.stderr)
    return None


@contextmanager
def empty_shell(context: Context) -> Iterator[Shell]:
    context.loop.workspaces.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(context.repo, Path(tempfile.mkdtemp(dir=context.loop.workspaces)))
    try:
        for place in (workspace.tree, workspace.home, workspace.temporary, workspace.exchange):
            place.mkdir()
        yield Shell(workspace, context.sandbox, context.scope, hidden=context.hidden)
    finally:
        files.remove(workspace.folder)


def _probe(cli: Cli, context: Context, shell: Shell) -> None:
    program = startup.require_program(cli, context.loop, context.definition.agent)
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
            again = f"Install it again: `npm install -g {cli.package}`."
            remedy = again if cli.package else "Check that agent.command starts it for ACP."
            raise Failure("setup", f"{cli.name} {redact(alone.explain())}\n{remedy}")
        if not cli.is_logged_in(launch, result):
            raise Failure("auth", f"{cli.name} is not logged in.\n{login_remedy(cli, context)}")
        start.require_own_sandbox()
