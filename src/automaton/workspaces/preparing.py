"""Getting a workspace ready for commands: the checkout, the user's environment, `copy`, `setup`."""

import os
import posixpath
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct

from automaton.languages import CACHES, LANGUAGES, installed, installed_elsewhere, words
from automaton.languages.python_commands import EXTENSION_SOURCES, EXTENSIONS
from automaton.loops.definition import Definition
from automaton.store import snapshots
from automaton.store.database import Cache, Damaged, read_file, write_file
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.store.state import POSITION
from automaton.system import deadline, files
from automaton.system.bounds import Bounds
from automaton.system.git.running import split_paths
from automaton.system.names import Names
from automaton.system.sandbox.keystores import private_places
from automaton.system.sandbox.node_modules import link_packages
from automaton.system.text import fingerprint
from automaton.system.workspace import Workspace
from automaton.workspaces.build_caches import kept_in_tree, warmed
from automaton.workspaces.context import Context, writable_folders
from automaton.workspaces.shell import Shell
from automaton.workspaces.variables import passed_on, written_out

# The two are measured against each other, so their paths are of equal length.
BASELINE_SLOT = "judge-a"
CANDIDATE_SLOT = "judge-b"
CONTROL_SLOT = "judge-c"
APPLY_SLOT = "apply"
_JUDGING = (BASELINE_SLOT, CANDIDATE_SLOT, CONTROL_SLOT, APPLY_SLOT)
_SETUP_SECONDS = 1800
_MANIFESTS = Names(words(lambda each: f"{each.manifests} {each.builds}"))
_SETUP_BUILDS = Cache("setup-builds-source", bool)


class SetupRecord(Struct):
    """What `setup` made in a workspace, with each file's stamp, and from which inputs."""

    inputs: str = ""
    made: list[str] = []
    stamps: dict[str, tuple[int, int]] = {}


def agent_slot(number: int | str) -> str:
    return f"agent-{number}"


def prepare(
    context: Context, slot: str, commit: str, head: str | None = None, warm: bool = True
) -> Shell:
    """A clean checkout of `commit` in the workspace `slot`, plus the project's environment.

    If `warm`, it has a copy of the project's build cache too.
    """
    settings, project = context.definition, context.repo.project
    workspace = Workspace(context.repo, context.loop.workspaces / slot, CACHES)
    record = _reusable_setup(context, workspace, commit)
    builds = kept_in_tree(context) if warm else []
    workspace.reset(commit, [*builds, *(record.made if record else ())], head)
    lent = _lend(context, workspace, slot)
    trained_on = snapshots.furnish(context.loop, project, settings.data, workspace.tree)
    copied = copy_ignored(settings.copy, workspace, lent)
    _drop_stale_extensions(context, workspace, commit, copied)
    elsewhere = installed_elsewhere(project.root / settings.folder, settings.setup)
    shell = Shell(
        workspace,
        context.sandbox,
        context.scope,
        network=settings.sandbox.network,
        writable=writable_folders(project.root, settings.sandbox),
        # A tick is long, and meanwhile the user may have made a `.env` or a link to a key store.
        hidden=sorted({*(path.resolve() for path in context.hidden), *private_places(project)}),
        lent=lent,
        elsewhere=elsewhere if _may_lend(context, slot) else {},
        folder=settings.folder,
        env=written_out(settings),
        services=settings.services,
        bounds=Bounds(settings.limits.memory_bytes, settings.limits.disk_bytes),
        furnished=[*lent, *trained_on, *copied],
    )
    trusted = replace(shell, env={**shell.env, **passed_on(context.loop, settings)})
    if settings.setup and not (record and _restore(workspace, record)):
        record = _run_setup(context, trusted, commit, head)
    # An agent has the network, so it gets no value of the user's unless `agent.env` names it.
    shell = trusted if slot in _JUDGING else shell
    shell = replace(shell, furnished=[*shell.furnished, *(record.made if record else ())])
    return warmed(context, shell, builds) if warm else shell


def _may_lend(context: Context, slot: str) -> bool:
    """Without a sandbox nothing keeps the user's environment read-only, so no agent gets it."""
    return context.sandbox.name != "none" or slot in _JUDGING


def _lend(context: Context, workspace: Workspace, slot: str) -> list[str]:
    if not _may_lend(context, slot):
        return []
    lent = []
    for name in installed(context.repo.root, context.definition.setup, context.definition.folder):
        place = workspace.tree / name
        if os.path.lexists(place) or not place.parent.is_dir():
            continue
        if not files.is_inside(workspace.tree, name):
            continue
        if context.sandbox.mounts:
            place.mkdir()
        elif place.name == "node_modules" and context.sandbox.name != "none":
            link_packages(place, context.repo.root / name)
        else:
            files.link_folder(place, context.repo.root / name)
        lent.append(name)
    return lent


def copy_ignored(patterns: Sequence[str], workspace: Workspace, lent: list[str]) -> list[str]:
    copied = []
    for name in workspace.repo.project.untracked(patterns, beside=lent):
        deadline.heed()
        place = workspace.tree / name
        if files.is_inside(workspace.tree, name) and not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(workspace.repo.root / name, place)
            copied.append(name)
    return copied


def _drop_stale_extensions(
    context: Context, workspace: Workspace, commit: str, copied: list[str]
) -> None:
    """What the user has compiled says nothing of a commit that changes its source."""
    binaries = [name for name in copied if name.endswith(EXTENSIONS)]
    if binaries and (base := context.loop.store.read(POSITION).followed):
        changes = context.repo.changes(base, commit)
        if any(change.path.endswith(EXTENSION_SOURCES) for change in changes):
            for name in binaries:
                files.remove(workspace.tree / name)


def rebuild_for_each_commit(loop: Loop, digest: str, wanted: bool = True) -> None:
    """Note that `setup` compiles or installs the source, which makes every file its input."""
    loop.store.cache(_SETUP_BUILDS, wanted, digest)


def _inputs(context: Context, commit: str) -> str:
    commands = "\n".join(context.definition.setup)
    everything = context.loop.store.cached(_SETUP_BUILDS, context.digest)
    folder, words = context.definition.folder, re.findall(r"[\w./-]+", commands)
    named = {posixpath.normpath(folder + word) for word in words}
    compiled = tuple(suffix for each in LANGUAGES for suffix in each.build_inputs(commands))
    entries = [
        entry
        for entry in split_paths(context.repo.git("ls-tree", "-rz", commit).stdout)
        for path in [entry.partition("\t")[2]]
        if everything or path in named or path.endswith(compiled) or _MANIFESTS.match(path)
    ]
    facts = [commands, context.sandbox.name, *context.definition.copy, *entries]
    facts += [folder] * bool(folder) + [f"{n}={v}" for n, v in context.definition.variables.items()]
    return fingerprint("\0".join(facts), 64)


def _reusable_setup(context: Context, workspace: Workspace, commit: str) -> SetupRecord | None:
    if not context.definition.setup:
        return None
    with suppress(Damaged):
        record = read_file(workspace.folder / "setup.json", SetupRecord)
        return record if record and record.inputs == _inputs(context, commit) else None
    return None


def _stamps(workspace: Workspace, made: list[str]) -> dict[str, tuple[int, int]]:
    """The time of the last change cannot be set by a program, so it shows any tampering."""
    stamps = {}
    waiting = [workspace.tree / name for name in made if os.path.lexists(workspace.tree / name)]
    while waiting:
        path = waiting.pop()
        name = quote(os.fsencode(path.relative_to(workspace.tree)))
        if path.is_dir() and not files.is_link(path):
            stamps[name] = (0, 0)
            waiting += path.iterdir()
        else:
            facts = path.lstat()
            stamps[name] = (files.changed_at(facts), facts.st_size)
    return stamps


def _restore(workspace: Workspace, record: SetupRecord) -> bool:
    """Remove what was added to `setup`'s products, and say whether the rest is as it left them."""
    now = _stamps(workspace, record.made)
    for name in now.keys() - record.stamps.keys():
        files.remove(workspace.tree / os.fsdecode(unquote_to_bytes(name)))
    return all(now.get(name) == stamp for name, stamp in record.stamps.items())


def _run_setup(context: Context, shell: Shell, commit: str, head: str | None) -> SetupRecord:
    workspace = shell.workspace
    files.remove(workspace.folder / "setup.json")
    workspace.clean(keep=shell.furnished)
    given = set(workspace.untracked())
    for command in context.definition.setup:
        context.log.say(f"Setting up: {command}")
        result = shell.run(command, timeout=_SETUP_SECONDS, network=True)
        context.log.command("setup.log", command, result)
        if not result.ok:
            raise Failure("setup", f"The setup command `{command}` {result.explain()}")
    made = sorted(set(workspace.untracked()) - given)
    # Installers rewrite lock files, which would else look like the agent's work.
    workspace.reset(commit, keep=[*made, *given], head=head)
    record = SetupRecord(_inputs(context, commit), made, _stamps(workspace, made))
    write_file(workspace.folder / "setup.json", record)
    return record


def prune(loop: Loop, definition: Definition, latest: int) -> None:
    """Remove the logs and workspaces beyond the definition's bounds, which the user may lower."""
    for folder in loop.logs(latest).parent.glob("*"):
        if folder.name.isdecimal() and int(folder.name) <= latest - definition.limits.kept_logs:
            files.remove(folder)
    wanted = {agent_slot(number + 1) for number in range(definition.candidates)}
    for folder in loop.workspaces.glob(agent_slot("*")):
        if folder.name not in wanted:
            files.remove(folder)
