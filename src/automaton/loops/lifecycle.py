"""Creating, changing, pausing, resuming, stopping and deleting a loop."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.definition import VERSION, Definition
from automaton.loops.loop import Loop
from automaton.loops.loop_json import Raw, parse_definition, read_raw, write_raw
from automaton.loops.register import register
from automaton.loops.settings import with_settings
from automaton.loops.spare import hide, keep_spare, spare_folder
from automaton.loops.state import State, editing_state
from automaton.loops.templates import Template, complete, tailor
from automaton.system import files
from automaton.system.repo import Repo
from automaton.system.scope import request_stop
from automaton.system.survivors import end_survivors

_STOP_SECONDS = 30


def create_loop(
    name: str, folder: Path, template: Template | None, settings: Sequence[str]
) -> Loop:
    """Make the loop whole or not at all. It is running, but neither approved nor scheduled."""
    repo = Repo.containing(folder)
    loop = Loop(name, repo.root)
    if loop.definition_file.exists():
        raise AutomatonError(
            f"{repo.root} already has a loop called {name}.",
            f"Change it with {loop.command('configure-loop', '--set', 'KEY=VALUE')}, "
            "or choose another name.",
        )
    raw = _draft(loop, repo, template, settings)
    hide(loop)
    draft = Path(tempfile.mkdtemp(dir=loop.folder.parent.parent, prefix=".new-"))
    try:
        if template:
            beside = shutil.ignore_patterns(".*", "iterations", "tasks.json*", "loop.json")
            shutil.copytree(template.folder, draft, dirs_exist_ok=True, ignore=beside)
            files.flush(*draft.rglob("*"))
        store.write(draft / ".state.loop", State())
        (draft / ".state.log").touch()
        if not loop.folder.exists():
            draft.rename(loop.folder)
        files.remove(loop.private / "trust.json")
        files.remove(spare_folder(loop))
        write_raw(loop, raw)
    finally:
        files.remove(draft)
    register(loop)
    keep_spare(loop)
    return loop


def _draft(loop: Loop, repo: Repo, template: Template | None, settings: Sequence[str]) -> Raw:
    if not (head := repo.resolve("HEAD")):
        raise AutomatonError(
            f"{repo.root} has no commit yet.", "Make one: `git add -A && git commit -m Start`."
        )
    raw = template.read() if template else {}
    if template and template.built_in:
        raw = tailor(raw, repo, head)
    raw = {"version": VERSION, "name": loop.name} | raw | {"name": loop.name}
    raw = with_settings(raw, settings)
    if template:
        raw = complete(template, raw, repo, head)
    raw["base"] = raw.get("base") or repo.current_branch()
    source = f"{template.folder / 'loop.json'}" if template and not settings else "The definition"
    _check_branches(loop, repo, parse_definition(raw, loop.name, source))
    return raw


def _check_branches(loop: Loop, repo: Repo, definition: Definition) -> None:
    if not definition.base:
        raise AutomatonError(
            "No branch is checked out, so the loop has none to follow.",
            "Check one out, or name it with --set base=BRANCH.",
        )
    if not repo.tip(definition.base):
        raise AutomatonError(
            f"The base branch {definition.base} does not exist.",
            "Name one from `git branch` with --set base=BRANCH.",
        )
    if repo.tip("automaton"):
        raise AutomatonError(
            f"git cannot make the branch {loop.branch} beside your branch `automaton`.",
            "Rename yours: `git branch -m automaton NEW-NAME`.",
        )


def configure_loop(loop: Loop, settings: Sequence[str]) -> Definition:
    with editing_state(loop) as state:
        raw = with_settings(read_raw(loop.definition_file), settings)
        definition = parse_definition(raw, loop.name, "The definition")
        if any(setting.startswith("base=") for setting in settings):
            _check_branches(loop, Repo.containing(loop.project), definition)
        write_raw(loop, raw)
        state.due_at = 0
        if state.status == "done":
            state.status = "running"
    keep_spare(loop)
    return definition


def pause_loop(loop: Loop) -> None:
    with editing_state(loop) as state:
        state.status, state.reason = "paused", None


def resume_loop(loop: Loop) -> None:
    """Give the loop a fresh start: the user has looked at whatever held it up."""
    with editing_state(loop) as state:
        if state.status == "halted":
            files.remove(loop.baseline_file)
        state.status, state.reason, state.exhausted = "running", None, None
        state.failures = state.stall = state.rollbacks = 0
        state.due_at = state.wait_until = 0


def stop_loop(loop: Loop) -> None:
    if loop.definition_file.exists():
        pause_loop(loop)
    end_tick(loop)


def end_tick(loop: Loop) -> None:
    """Return once the loop's tick, and all that it started, have ended."""
    request_stop(loop.private)
    with loop.locked(_STOP_SECONDS):
        end_survivors(loop.private)


def delete_loop(loop: Loop) -> None:
    """Remove all but the branch and the audit refs."""
    stop_loop(loop)
    for folder in (loop.workspaces, loop.folder, loop.private):
        files.remove(folder)
