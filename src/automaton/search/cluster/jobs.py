"""What the coordinator and a worker say to each other. They share no disk and no environment."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from automaton.checks.check import Brief
from automaton.iteration.candidate import Proposal
from automaton.languages import installed
from automaton.loops.definition import Definition
from automaton.search.steering import Entry
from automaton.store import snapshots
from automaton.store.log import Record, export_record
from automaton.store.records import Comparison, Cost, Verdict
from automaton.store.state import POSITION
from automaton.store.tasks import Task
from automaton.workspaces.context import Context

Step = Literal["propose", "mend", "admit", "admit-and-measure", "race", "measure"]
PROJECT, HOOKS = "project", "hooks"


class File(Struct, frozen=True):
    digest: str
    executable: bool = False


class Setting(Struct, frozen=True, kw_only=True):
    """What every job of one iteration has in common."""

    key: str
    definition: Definition
    digest: str
    iteration: int
    baseline: str
    task: Task | None
    refs: dict[str, str]
    shallow: bytes
    config: dict[str, str]
    object_format: str
    record: Record
    files: dict[str, File]
    """What git does not carry, by its path under `PROJECT` or `HOOKS`."""


class Job(Struct, frozen=True, kw_only=True):
    step: Step
    setting: Setting
    entry: Entry
    candidate: Proposal | None = None
    pairs: int = 0
    seconds: float = 0
    usd: float | None = None
    """This call's share of what is left of today's money."""
    ticket: str = ""
    """A paid job runs once on one ticket, however often Dask starts it."""
    pack: bytes = b""
    assumed: list[str] = []
    """The commits without which `pack` is not whole."""
    contents: dict[str, bytes] = {}

    @property
    def objects(self) -> list[str]:
        own = (self.entry.start, self.candidate.commit if self.candidate else None)
        return [*dict.fromkeys([*self.setting.refs.values(), *filter(None, own)])]


class Lacking(Struct, frozen=True, tag=True):
    """The worker needs more before it can start. `has` lets the pack leave out what it knows."""

    worker: str
    objects: list[str]
    has: list[str]
    contents: list[str]


class Lost(Struct, frozen=True, tag=True):
    """Another worker began this paid job, and died."""


class Done(Struct, frozen=True, kw_only=True, tag=True):
    worker: str = ""
    candidate: Proposal | None = None
    verdict: Verdict | None = None
    """What ended the job early."""
    comparison: Comparison | None = None
    pack: bytes = b""
    cost: Cost | None = None
    called: bool = False
    wait: tuple[float, str | None] = (0, None)
    lessons: list[str] = []
    logs: dict[str, bytes] = {}


Answer = Lacking | Lost | Done


_IDENTITY = ["user.name", "user.email"]
_LOG_LINES = 200


def gather(context: Context, brief: Brief) -> tuple[Setting, dict[str, bytes | Path]]:
    """The iteration's setting, and each file's content by its hash."""
    repo, baseline = context.repo.project, brief.baseline.commit
    copied = repo.untracked(context.definition.copy, beside=installed(repo.root))
    config = {key: repo.config[key] for key in _IDENTITY if key in repo.config}
    top = HOOKS
    if place := repo.hooks_in_tree:
        config["core.hookspath"], top = place, f"{PROJECT}/{place}"
    own = f"{PROJECT}/.automaton/loops/{context.loop.name}"
    sources = {
        **{name: path for name, path in _walk(repo.hooks, top) if path.suffix != ".sample"},
        **dict(_walk(context.loop.folder, own)),
        **{f"{PROJECT}/{name}": repo.root / name for name in copied},
    }
    files: dict[str, File] = {}
    contents: dict[str, bytes | Path] = {}
    for name, path in sources.items():
        content = path.read_bytes()
        files[name] = File(hashlib.sha256(content).hexdigest(), os.access(path, os.X_OK))
        contents[files[name].digest] = content
    if patterns := context.definition.data:
        for name, digest in snapshots.in_use(context.loop, repo, patterns).files.items():
            files[f"{PROJECT}/{name}"] = File(digest)
            contents[digest] = snapshots.content(context.loop, digest)
    setting = Setting(
        key=context.loop.key,
        definition=context.definition,
        digest=context.digest,
        iteration=brief.iteration,
        baseline=baseline,
        task=brief.task,
        refs=_refs(context, baseline),
        shallow=context.repo.shallow,
        config=config,
        object_format=repo.config.get("extensions.objectformat", "sha1"),
        record=export_record(context.loop.store, _LOG_LINES),
        files=files,
    )
    return setting, contents


def _refs(context: Context, baseline: str) -> dict[str, str]:
    """Tags go along, as many builds take their version from them."""
    tags = (line.split() for line in os.fsdecode(context.repo.tags).splitlines())
    return {
        f"refs/heads/{context.loop.branch}": baseline,
        f"refs/heads/{context.definition.base}": context.loop.store.read(POSITION).followed
        or baseline,
        **{ref: name for name, ref in tags},
    }


def _walk(folder: Path, top: str) -> Iterator[tuple[str, Path]]:
    for child in folder.glob("*"):
        if child.name.startswith(".state."):
            continue
        for path in child.rglob("*") if child.is_dir() else [child]:
            if path.is_file():
                yield f"{top}/{path.relative_to(folder).as_posix()}", path
