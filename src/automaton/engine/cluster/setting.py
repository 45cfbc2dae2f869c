"""Gathering what a worker needs of this machine. The project's environment is no part of it."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from automaton.engine.brief import Brief
from automaton.engine.cluster.jobs import HOOKS, PROJECT, File, Setting
from automaton.loops import data
from automaton.loops.context import Context
from automaton.loops.state import load_state
from automaton.system import dependencies

_IDENTITY = ["user.name", "user.email"]
_STAYS_HERE = ("iterations", "run.log", "runs.json", "study.json")


def gather(context: Context, brief: Brief) -> tuple[Setting, dict[str, bytes | Path]]:
    """The iteration's setting, and each file's content by its hash."""
    repo, baseline = context.repo, brief.baseline.commit
    copied = repo.untracked(context.definition.copy, beside=dependencies.installed(repo.root))
    config = {key: repo.config[key] for key in _IDENTITY if key in repo.config}
    top = HOOKS
    if place := repo.hooks_in_tree:
        config["core.hookspath"], top = place, f"{PROJECT}/{place}"
    own = f"{PROJECT}/.automaton/loops/{context.loop.name}"
    sources = {
        **{name: path for name, path in _walk(repo.hooks, top) if path.suffix != ".sample"},
        **{name: path for name, path in _walk(context.loop.folder, own) if path.suffix != ".lock"},
        **{f"{PROJECT}/{name}": repo.root / name for name in copied},
    }
    files: dict[str, File] = {}
    contents: dict[str, bytes | Path] = {}
    for name, path in sources.items():
        # The loop's own files change while it works, so they are read once.
        content = path.read_bytes()
        files[name] = File(hashlib.sha256(content).hexdigest(), os.access(path, os.X_OK))
        contents[files[name].digest] = content
    if patterns := context.definition.data:
        for name, digest in data.in_use(context.loop, repo, patterns).files.items():
            files[f"{PROJECT}/{name}"] = File(digest)
            contents[digest] = data.content(context.loop, digest)
    shallow = repo.git_dir / "shallow"
    setting = Setting(
        key=context.loop.key,
        definition=context.definition,
        digest=context.digest,
        iteration=brief.iteration,
        baseline=baseline,
        task=brief.task,
        refs=_refs(context, baseline),
        shallow=shallow.read_bytes() if shallow.is_file() else b"",
        config=config,
        object_format=repo.config.get("extensions.objectformat", "sha1"),
        files=files,
    )
    return setting, contents


def _refs(context: Context, baseline: str) -> dict[str, str]:
    """Tags go along, as many builds take their version from them."""
    repo, state = context.repo, load_state(context.loop)
    query = ("for-each-ref", f"--merged={baseline}", "--format=%(refname) %(objectname)")
    tags = (line.split() for line in repo.ask(*query, "refs/tags").splitlines())
    return {
        f"refs/heads/{context.loop.branch}": baseline,
        f"refs/heads/{context.base}": state.followed or baseline,
        **{ref: name for ref, name in tags if not ref.startswith("refs/tags/automaton/")},
    }


def _walk(folder: Path, top: str) -> Iterator[tuple[str, Path]]:
    for child in folder.glob("*"):
        if child.name in _STAYS_HERE or child.name.startswith(".state.log."):
            continue
        for path in child.rglob("*") if child.is_dir() else [child]:
            if path.is_file():
                yield f"{top}/{path.relative_to(folder).as_posix()}", path
