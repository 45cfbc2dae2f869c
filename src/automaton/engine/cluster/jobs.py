"""What the coordinator and a worker say to each other. They share no disk."""

import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from automaton.engine.steering import Entry
from automaton.judge.gates import GateReport
from automaton.loops.definition import Definition
from automaton.loops.records import Candidate, Comparison, Cost, Verdict
from automaton.loops.tasks import Task
from automaton.system.repo import Repo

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
    files: dict[str, File]
    """What git does not carry, by its path under `PROJECT` or `HOOKS`."""


class Passed(Struct, frozen=True):
    gates: GateReport
    proven: bool | None


class Job(Struct, frozen=True, kw_only=True):
    step: Step
    setting: Setting
    entry: Entry
    candidate: Candidate | None = None
    passed: Passed | None = None
    pairs: int = 0
    seconds: float = 0
    usd: float | None = None
    """This call's share of what is left of today's money."""
    ticket: str = ""
    """A paid job runs once on one ticket, however often Dask starts it."""
    bundle: bytes = b""
    contents: dict[str, bytes] = {}

    @property
    def objects(self) -> list[str]:
        own = (self.entry.start, self.candidate.commit if self.candidate else None)
        return [*dict.fromkeys([*self.setting.refs.values(), *filter(None, own)])]


class Lacking(Struct, frozen=True, tag=True):
    """The worker needs more before it can start. `has` lets the bundle leave out what it knows."""

    worker: str
    objects: list[str]
    has: list[str]
    contents: list[str]


class Lost(Struct, frozen=True, tag=True):
    """Another worker began this paid job, and died."""


class Done(Struct, frozen=True, kw_only=True, tag=True):
    worker: str = ""
    candidate: Candidate | None = None
    verdict: Verdict | None = None
    """What ended the job early."""
    passed: Passed | None = None
    comparison: Comparison | None = None
    bundle: bytes = b""
    cost: Cost | None = None
    called: bool = False
    wait: tuple[float, str | None] = (0, None)
    lessons: list[str] = []
    logs: dict[str, bytes] = {}


Answer = Lacking | Lost | Done


def pack(repo: Repo, objects: Sequence[str], known: Sequence[str]) -> bytes:
    """A bundle of `objects` for whoever has `known`. git bundles only what a ref names."""
    refs = {f"refs/automaton-transit/{uuid.uuid4().hex}": name for name in objects}
    revisions = [*refs, *(f"^{name}" for name in set(known) - set(repo.absent(known)))]
    update_refs(repo, refs)
    try:
        with tempfile.TemporaryDirectory() as folder:
            repo.git("bundle", "create", "-q", f"{folder}/bundle", *revisions)
            return Path(folder, "bundle").read_bytes()
    finally:
        repo.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs).encode())
        repo.flush_refs()


def unpack(repo: Repo, bundle: bytes, check: bool = True) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bundle").write_bytes(bundle)
        repo.git("bundle", "unbundle", f"{folder}/bundle", check=check)


def update_refs(repo: Repo, refs: dict[str, str]) -> None:
    lines = "".join(f"update {ref} {name}\n" for ref, name in refs.items())
    repo.git("update-ref", "--stdin", stdin=lines.encode())
    repo.flush_refs()
