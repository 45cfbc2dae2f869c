"""Telling an agent CLI of the seals, through the hook in `hooks/guard.py`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from automaton.agents.protocol import Call
from automaton.system import files
from automaton.workspaces.shell import Shell

HOOKS = Path(__file__).with_name("hooks")
_REFUSED = "refused"


def write_rules(call: Call) -> dict[str, bool]:
    """Leave the rules for the hook, and return whether each file of the baseline may change."""
    context = call.context
    # Not the workspace's files: a test that this candidate added is still its own to mend.
    baseline = context.repo.tip(context.loop.branch) or context.repo.tip(
        context.definition.base or ""
    )
    tracked = {
        name: call.may_change(name) for name in (context.repo.files(baseline) if baseline else ())
    }
    allow = context.definition.allow if call.role in ("work", "repair") else []
    leave_rules(call.shell, tracked, call.sealed, allow)
    return tracked


def leave_rules(
    shell: Shell, tracked: dict[str, bool], sealed: Sequence[str], allow: Sequence[str]
) -> None:
    exchange = shell.workspace.exchange
    rules = {
        "root": str(shell.root),
        "tracked": tracked,
        "sealed": list(sealed),
        "allow": list(allow),
        "refused": str(exchange / _REFUSED),
    }
    files.remove(exchange / _REFUSED)
    files.write_atomic(exchange / "rules.json", json.dumps(rules).encode())


def guard_command(shell: Shell) -> list[str]:
    rules = shell.workspace.exchange / "rules.json"
    return [sys.executable, "-P", str(HOOKS / "guard.py"), str(rules)]


def refused_paths(call: Call) -> list[str]:
    listed = files.read_untrusted(call.shell.workspace.exchange, _REFUSED, 2**16) or b""
    return sorted(set(listed.decode(errors="replace").splitlines()))
