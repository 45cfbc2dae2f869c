"""The record's ref in git: fetching it, reading it and making its commits."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.store.loop import Loop
from automaton.store.shared.record import Files
from automaton.store.shared.sharing import Sharing, local_refs, remote_refs
from automaton.system.git.project import FALLBACK_EMAIL, FALLBACK_NAME, Project
from automaton.system.git.running import split_paths
from automaton.system.secrets import redact
from automaton.system.text import one_line, tail

_FETCH_SECONDS = 600
_MOST_BYTES = 10**8
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", FALLBACK_NAME), ("EMAIL", FALLBACK_EMAIL), ("DATE", "@0 +0000"))
}


class Unreachable(AutomatonError):
    """The remote did not answer, or would not take a push."""


def fetch(project: Project, loop: Loop, sharing: Sharing) -> dict[str, str]:
    """Returns the commits of `base` and, if the remote has one, of `record`."""
    here = local_refs(loop)
    only = (
        "--no-tags --prune --no-prune-tags --refmap= --no-write-fetch-head --no-recurse-submodules"
    )
    result = project.git(
        *("fetch", "--quiet", *only.split()),
        # Only the whole history shows which changes were merged, and which were taken back.
        *["--unshallow"] * project.is_shallow,
        sharing.remote,
        f"+refs/heads/{sharing.base}:{here}base",
        f"+{remote_refs(loop)}*:{here}remote/*",
        check=False,
        timeout=_FETCH_SECONDS,
    )
    if not result.ok:
        words = "it timed out" if result.timed_out else redact(one_line(tail(result.err, 300), 300))
        raise Unreachable(
            f"{loop.name} lives in {sharing.remote}, which could not be fetched: {words}",
            f"If you are online, try `git fetch {sharing.remote} {sharing.base}`.",
        )
    return {ref.rpartition("/")[2]: head.id for ref, head in project.refs(here).items()}


def read_files(project: Project, commit: str) -> Files:
    """Raises `ValueError` if it holds anything but files, or too much."""
    listed = project.git("ls-tree", "-zl", f"{commit}^{{commit}}", check=False).stdout
    rows = [
        (*row.partition("\t")[0].split(), row.partition("\t")[2]) for row in split_paths(listed)
    ]
    if any(row[1] != "blob" for row in rows) or sum(int(row[3]) for row in rows) > _MOST_BYTES:
        raise ValueError("it holds a folder, or is far too large")
    asked = "".join(f"{row[2]}\n" for row in rows).encode()
    output, files, place = project.git("cat-file", "--batch", stdin=asked).stdout, Files(), 0
    for *_, size, name in rows:
        start = output.index(b"\n", place) + 1
        files[name], place = output[start : start + int(size)], start + int(size) + 1
    return files


def commit_of(project: Project, files: Files, parents: Iterable[str], message: str) -> str:
    """It names no person and no time, so the same content makes the same commit."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        names = "".join(f"{Path(folder, name)}\n" for name in files).encode()
        blobs = project.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names).out
    rows = (f"100644 blob {b}\t{name}\n" for b, name in zip(blobs.split(), files, strict=True))
    tree = project.git("mktree", stdin="".join(rows).encode()).out.strip()
    links = (word for parent in parents for word in ("-p", parent))
    made = project.git("commit-tree", "--no-gpg-sign", "-m", message, *links, tree, env=_NOBODY)
    return made.out.strip()
