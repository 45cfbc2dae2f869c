"""Telling an agent CLI of the seals, through the hook in `hooks/guard.py`."""

import json
import sys
from pathlib import Path

from automaton.agents.protocol import Call
from automaton.system import files

HOOKS = Path(__file__).with_name("hooks")
_REFUSED = "refused"


def write_rules(call: Call) -> dict[str, bool]:
    """Leave the rules for the hook, and return whether each file of the baseline may change."""
    context, exchange = call.context, call.shell.workspace.exchange
    # Not the workspace's files: a test that this candidate added is still its own to mend.
    baseline = context.repo.tip(context.loop.branch) or context.repo.tip(
        context.definition.base or ""
    )
    tracked = {
        name: call.may_change(name) for name in (context.repo.files(baseline) if baseline else ())
    }
    rules = {
        "root": str(call.shell.root),
        "tracked": tracked,
        "sealed": list(call.sealed),
        "allow": context.definition.allow if call.role in ("work", "repair") else [],
        "refused": str(exchange / _REFUSED),
    }
    files.remove(exchange / _REFUSED)
    files.write_atomic(exchange / "rules.json", json.dumps(rules).encode())
    return tracked


def guard_command(call: Call) -> list[str]:
    rules = call.shell.workspace.exchange / "rules.json"
    return [sys.executable, "-P", str(HOOKS / "guard.py"), str(rules)]


def refused_paths(call: Call) -> list[str]:
    listed = files.read_untrusted(call.shell.workspace.exchange, _REFUSED, 2**16) or b""
    return sorted(set(listed.decode(errors="replace").splitlines()))
