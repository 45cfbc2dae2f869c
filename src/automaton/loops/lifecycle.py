"""Creating, changing, pausing, resuming, stopping and deleting a loop."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from automaton.errors import AutomatonError
from automaton.loops.definition import VERSION, Definition
from automaton.loops.directory import directory_for
from automaton.loops.loop_json import Raw, parse_definition, read_raw, with_settings, write_raw
from automaton.loops.neighbours import require_own_branch
from automaton.loops.templates import Template, complete, tailor
from automaton.store.database import Damaged
from automaton.store.loop import Loop
from automaton.store.register import erase, register, start_afresh
from automaton.store.state import STATE, TIMING, change_status
from automaton.store.views import hide, keep_written
from automaton.system import files
from automaton.system.git.project import Project
from automaton.system.scope import request_stop
from automaton.system.survivors import end_survivors

_STOP_SECONDS = 30
_MOST_WAITING = 20
_WALLS = ("hosts", "readable")


def create_loop(
    name: str, folder: Path, template: Template | None, settings: Sequence[str]
) -> Loop:
    """Make the loop whole or not at all. It is running, but neither approved nor scheduled."""
    repo = Project.containing(folder)
    loop = Loop(name, repo.root)
    if loop.definition_file.exists():
        raise AutomatonError(
            f"{repo.root} already has a loop called {name}.",
            f"Change it with {loop.command('configure-loop', '--set', 'KEY=VALUE')}, "
            "or choose another name.",
        )
    require_own_branch(loop, repo)
    raw = draft(loop, repo, folder.resolve(), template, settings)
    start_afresh(loop)
    hide(loop)
    if template:
        beside = shutil.ignore_patterns(".*", "iterations", "tasks.json*", "loop.json")
        shutil.copytree(template.folder, loop.folder, dirs_exist_ok=True, ignore=beside)
        files.flush(*loop.folder.rglob("*"))
    # It is a loop once this file is there.
    write_raw(loop, raw)
    register(loop)
    keep_written(loop)
    return loop


def draft(
    loop: Loop, repo: Project, here: Path, template: Template | None, settings: Sequence[str]
) -> Raw:
    """The definition that the loop would get. It writes nothing."""
    if not (head := repo.resolve("HEAD")):
        raise AutomatonError(
            f"{repo.root} has no commit yet.", "Make one: `git add -A && git commit -m Start`."
        )
    raw = template.read() if template else {}
    if here != repo.root and here.is_relative_to(repo.root) and "directory" not in raw:
        inside = PurePosixPath(here.relative_to(repo.root).as_posix())
        raw |= {"directory": found} if (found := directory_for(inside, repo.files(head))) else {}
    raw = with_settings(raw, [each for each in settings if each.startswith("directory=")])
    if template and template.built_in:
        raw = tailor(raw, repo, head)
    if template and isinstance(limits := raw.get("limits", {}), dict):
        raw["limits"] = {"waiting": _MOST_WAITING} | limits
    if template and template.built_in and _names_command(settings):
        raw.get("agent", {}).pop("name", None)
    raw = {"version": VERSION, "name": loop.name} | raw | {"name": loop.name}
    raw = with_settings(raw, settings)
    if template:
        raw = complete(template, raw, repo, head)
    # Whichever agent the loop has now: an agent CLI may be chosen later.
    raw = _walled(raw, {key: [] for key in _WALLS})
    raw["base"] = raw.get("base") or repo.current_branch()
    source = f"{template.folder / 'loop.json'}" if template and not settings else "The definition"
    _check_branches(loop, repo, parse_definition(raw, loop.name, source))
    return raw


def _walled(raw: Raw, walls: Raw) -> Raw:
    if not isinstance(agent := raw.get("agent", {}), dict):
        return raw
    return raw | {"agent": agent | {key: walls[key] for key in walls if key not in agent}}


def _names_command(settings: Sequence[str]) -> bool:
    """A template's own agent would ignore it."""
    return any(s.startswith("agent.command=") and s != "agent.command=null" for s in settings)


def _check_branches(loop: Loop, repo: Project, definition: Definition) -> None:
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
    if (folder := definition.folder) and not repo.ask("ls-tree", definition.base, "--", folder):
        raise AutomatonError(
            f"{definition.base} has no folder {folder}, which `directory` names.",
            "Commit it, or name another from the project's root with --set directory=FOLDER.",
        )
    if repo.tip("automaton"):
        raise AutomatonError(
            f"git cannot make the branch {loop.branch} beside your branch `automaton`.",
            "Rename yours: `git branch -m automaton NEW-NAME`.",
        )


def configure_loop(loop: Loop, settings: Sequence[str]) -> Definition:
    with loop.store.transaction():
        raw = with_settings(before := read_raw(loop.definition_file), settings)
        if any(setting.startswith("agent=") for setting in settings):
            # To replace the agent as a whole is not to open the home and the network to it.
            old = before.get("agent")
            raw = _walled(
                raw,
                {key: old[key] for key in _WALLS if key in old} if isinstance(old, dict) else {},
            )
        definition = parse_definition(raw, loop.name, "The definition")
        if any(setting.startswith(("base=", "directory=")) for setting in settings):
            _check_branches(loop, Project.containing(loop.project), definition)
        write_raw(loop, raw)
        keep_written(loop)
        change_status(loop, "done", "running")
        with loop.store.editing(TIMING) as timing:
            timing.due_at = 0
    return definition


def wake(loop: Loop) -> None:
    """The user has given the loop something new, so it stops backing off."""
    with loop.store.editing(STATE) as state, loop.store.editing(TIMING) as timing:
        state.stall, state.exhausted, timing.due_at, timing.bad_tries = 0, None, 0, 0
        if state.status == "done":
            state.status = "running"


def pause_loop(loop: Loop) -> None:
    with loop.store.editing(STATE) as state:
        state.status, state.reason = "paused", None


def resume_loop(loop: Loop) -> None:
    """Give the loop a fresh start: the user has looked at whatever held it up."""
    with loop.store.editing(STATE) as state, loop.store.editing(TIMING) as timing:
        if state.status == "halted":
            loop.store.forget("baseline", "gates")
        state.status, state.reason, state.exhausted = "running", None, None
        state.failures = state.stall = state.rollbacks = timing.bad_tries = 0
        state.waiting_for = state.waiting_since = None
        timing.due_at = timing.wait_until = 0


def stop_loop(loop: Loop) -> None:
    if loop.store.refusal:
        # A tick of the release before is still running, and no pause can be stored until it ends.
        end_tick(loop)
    if loop.definition_file.exists():
        pause_loop(loop)
    end_tick(loop)


def end_tick(loop: Loop) -> None:
    """Return once the loop's tick, and all that it started, have ended."""
    request_stop(loop.private)
    with files.locked(loop.lock("tick"), _STOP_SECONDS, loop.busy()):
        end_survivors(loop.private)


def delete_loop(loop: Loop) -> None:
    """Remove all but the branch and the refs of its latest candidates."""
    with suppress(Damaged):
        stop_loop(loop)
    erase(loop)
