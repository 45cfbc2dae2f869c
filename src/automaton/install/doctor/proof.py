"""Having the real CLI run a command and make an edit, in the real sandbox, for a stand-in model."""

import json
import platform
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from automaton import __version__
from automaton.agents import clis
from automaton.agents.calls.account import Account
from automaton.agents.cli import guarding, startup
from automaton.agents.cli.adapter import Cli, Launch, Rehearsal
from automaton.agents.cli.home import Home
from automaton.agents.cli.stand_in import standing_in
from automaton.install.doctor.findings import Finding, fine, problem
from automaton.iteration.agent_readiness import empty_shell
from automaton.system.files import read_untrusted, write_atomic
from automaton.system.process import Result
from automaton.system.text import tail
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell

# A temporary file and a here-document are what a sandbox without mounts is likeliest to break.
_COMMAND = """cat {decoy} > seen; made=$(mktemp) && cat > "$made" <<EOF && cp "$made" ran
ran
EOF"""
_STEPS = {"ran": "run a shell command", "edited": "edit a file"}


def prove(context: Context) -> Iterator[Finding]:
    """The CLI gets a dummy key and none of the user's logins, so it cannot spend anything."""
    if not (cli := clis().get(name := context.definition.agent.name or "")):
        return
    with empty_shell(context) as shell, standing_in() as server:
        if not (rehearsal := cli.rehearsal(server.address)):
            return
        context.log.say(f"Having {name} work for a stand-in model")
        (decoy := shell.workspace.folder / "decoy").write_text("decoy")
        server.dialect = rehearsal.dialect
        server.tools = [
            rehearsal.run(_COMMAND.format(decoy=shlex.quote(str(decoy)))),
            rehearsal.write(str(shell.root / "edited"), "edited\n"),
        ]
        version, result = _perform(cli, context, shell, rehearsal)
        held = {n: read_untrusted(shell.workspace.tree, n, 99) for n in (*_STEPS, "seen")}
    missed = [step for n, step in _STEPS.items() if (held[n] or b"").strip() != n.encode()]
    who, sandbox = f"{name} {version or '(version unknown)'}", context.sandbox.name
    if held["seen"] and sandbox != "none":
        fault = f"{sandbox} let {who} read a hidden file."
    elif missed:
        fault = f"{who} did not {' or '.join(missed)} for a stand-in model."
    else:
        where = "with no sandbox" if sandbox == "none" else f"under {sandbox}"
        yield fine("proof", f"{who} ran a command and made an edit {where}, for a stand-in model.")
        return
    facts = f"Automaton {__version__}, {platform.platform()}, sandbox {sandbox}."
    ending = "timed out" if result.timed_out else f"exited {result.code}"
    course = f"It asked the model {server.turns} of 3 times, and {ending}:"
    yield problem(
        "proof",
        "\n".join([fault, facts, course, _transcript(cli, result)]),
        "Ticks would fail in the same way. Unless these lines show what to mend, report them.",
    )


def _perform(
    cli: Cli, context: Context, shell: Shell, rehearsal: Rehearsal
) -> tuple[str | None, Result]:
    own, owners = context.definition.agent, shell.workspace.folder / "owner"
    settings = replace(own, model=None, args=[], hosts=["*"] if "*" in own.hosts else [])
    for name, content in rehearsal.files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        write_atomic(owners / name, text.encode())
    program = startup.require_program(cli, context.loop, settings)
    guarding.leave_rules(shell, {}, (), ())
    with Home(shell, {}, settings.start_seconds, owners) as home:
        confined, guard = shell.sandbox.name != "none", guarding.guard_command(shell)
        launch = Launch(settings, home, confined, rehearsal.variables, guard)
        start = startup.Start(cli, program, context, shell, launch, provider="")
        result = start.ask(*cli.arguments(launch), stdin=b"Do as the model says.")
        return start.version(), result


def _transcript(cli: Cli, result: Result) -> str:
    lines: list[str] = []
    account = Account(lines.append)
    for line in result.out.splitlines():
        with suppress(LookupError, TypeError, AttributeError):
            try:
                cli.read(json.loads(line), account)
            except ValueError:
                lines.append(line)
    for line in result.err.splitlines():
        cli.read_error(line, account)
    return tail("\n".join(lines), 2500).replace(str(Path.home()), "~") or "It printed nothing."
