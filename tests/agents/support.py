"""Loops made and ticked in this process, and a scripted stand-in for an agent CLI."""

import json
import shlex
import subprocess
from pathlib import Path

import msgspec

from automaton.iteration.admission import open_context
from automaton.loops.lifecycle import create_loop
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import approve
from automaton.system.scope import Scope
from automaton.tick import tick
from tests.support import settings

_AUTOMATONS = (".cache/automaton/", ".local/state/automaton/")


def make_loop(project, name="demo", **values):
    usual = {"metric__command": "cat value", "metric__exact": True, "healer__every": 0}
    usual["agent__timeout_seconds"] = 60
    loop = create_loop(name, project.path, None, settings(usual | values)[1::2])
    approve(loop, load_definition(loop))
    return loop


def context_of(loop):
    return open_context(loop, load_definition(loop), Scope(loop.private), lambda _: None)


def ends(loop, outcome, reason=None):
    record = msgspec.to_builtins(tick(loop))
    assert (record["outcome"], record["reason"]) == (outcome, reason), record
    return record


def emit(*events):
    """Shell commands that print these JSON lines."""
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}\n" for event in events)


def stand_in(script, name="claude", folder="bin"):
    path = Path.home() / folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(script if script.startswith("#!") else f"#!/bin/sh\n{script}")
    path.chmod(0o755)
    return path


def answer(text="", key="1", **usage):
    """One of claude's `assistant` events."""
    content = [{"type": "text", "text": text}]
    return {"type": "assistant", "message": {"id": key, "content": content, "usage": usage}}


def result(text="Lower the value", **facts):
    """claude's last event."""
    usual = {"type": "result", "subtype": "success", "is_error": False, "result": text}
    return usual | {"total_cost_usd": 0.01, "usage": {"input_tokens": 100}} | facts


def files_in(home):
    """The user's own files."""
    found = {str(path.relative_to(home)): path for path in home.rglob("*") if path.is_file()}
    own = (name for name in found if not name.startswith((*_AUTOMATONS, "bin/")))
    return {name: found[name].read_bytes() for name in own}


def everything_stored(project, home, but=()):
    """All that Automaton has written: logs, prompts, state, stubs, workspaces and git objects."""
    folders = [project.path / ".automaton", *(home / name for name in _AUTOMATONS)]
    paths = (path for folder in folders for path in folder.rglob("*") if path not in but)
    objects = ["git", "cat-file", "--batch-all-objects", "--batch"]
    repositories = [project.path, *home.glob(".local/state/automaton/repositories/*.git")]
    history = b"".join(subprocess.check_output(objects, cwd=place) for place in repositories)
    return history + b"\n".join(path.read_bytes() for path in paths if path.is_file())
