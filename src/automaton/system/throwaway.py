"""The `.git` that commands see in a workspace. It borrows the project's objects."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from automaton.system.repo import FALLBACK_EMAIL, FALLBACK_NAME, Repo


def make_throwaway(
    tree: Path, repo: Repo, head: str, index: Path, borrowed: Path, excluded: Iterable[str]
) -> None:
    """`borrowed` is where a sandbox shows the objects, and `excluded` are gitignore patterns."""
    settings = f"[user]\nname = {FALLBACK_NAME}\nemail = {FALLBACK_EMAIL}\n[gc]\nauto = 0\n"
    if object_format := repo.config.get("extensions.objectformat"):
        settings += "[core]\nrepositoryformatversion = 1\n"
        settings += f"[extensions]\nobjectformat = {object_format}\n"
    stores = (repo.git_dir / "objects", borrowed)
    content = {
        "HEAD": b"ref: refs/heads/work\n",
        "refs/heads/work": f"{head}\n".encode(),
        # A build may take its version from the nearest tag, and a run's tags are no versions.
        "packed-refs": b"".join(tag for tag in repo.tags if b" refs/tags/automaton/" not in tag),
        "config": settings.encode(),
        "info/exclude": os.fsencode("\n".join(excluded)),
        "objects/info/alternates": b"".join(os.fsencode(store) + b"\n" for store in stores),
    }
    throwaway = tree / ".git"
    for name, data in content.items():
        (throwaway / name).parent.mkdir(parents=True, exist_ok=True)
        (throwaway / name).write_bytes(data)
    shutil.copy2(index, throwaway / "index")
    if (repo.git_dir / "shallow").is_file():
        shutil.copy(repo.git_dir / "shallow", throwaway)
