"""The user's repository: its settings, its checkouts and its refs. Standard library only."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from automaton.errors import AutomatonError
from automaton.system import files
from automaton.system.git.repo import Author, Commit, Repo
from automaton.system.git.running import TIMEOUT, run_git, split_paths
from automaton.system.process import Result
from automaton.system.text import tail

FALLBACK_NAME = "Automaton"
FALLBACK_EMAIL = "automaton@localhost"
_GC_SECONDS = 120
_PUSH_SECONDS = 120
_SIGNING_SECONDS = 30


class Head(NamedTuple):
    id: str
    """What the ref points to."""
    commit: str
    """The same, unless that is a tag's own object."""
    worktree: Path | None
    """Where it is checked out."""


class Project(Repo):
    @classmethod
    def containing(cls, folder: Path) -> "Project":
        if not folder.is_dir():
            raise AutomatonError(
                f"The folder {folder} does not exist or cannot be read.",
                "Pass the project's folder with --project PATH.",
            )
        query = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        root, git_dir = os.fsdecode(run_git(folder, *query).stdout).splitlines()[-2:]
        return cls(Path(root).resolve(), Path(git_dir).resolve())

    def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        check: bool = True,
        env: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT,
    ) -> Result:
        # Newer gits also take hooks from the config, which `core.hooksPath` does not turn off.
        named = (key for key in self.config if re.fullmatch(r"hook\..+\.command", key))
        hooks_off = {f"{key.removesuffix('command')}enabled": "false" for key in named}
        return run_git(
            self.root,
            *arguments,
            stdin=stdin,
            check=check,
            env={**self.identity, **(env or {})},
            config={**hooks_off, **(config or {})},
            timeout=timeout,
        )

    @cached_property
    def settings(self) -> list[tuple[str, str]]:
        """All of the user's config, in order. A key can come several times."""
        fields = os.fsdecode(run_git(self.root, "config", "-lz", "--show-scope").stdout).split("\0")
        scoped = zip(fields[::2], fields[1::2], strict=False)
        entries = (entry.partition("\n") for scope, entry in scoped if scope != "command")
        return [(key, value if separator else "true") for key, separator, value in entries]

    @cached_property
    def config(self) -> dict[str, str]:
        return dict(self.settings)

    @cached_property
    def identity(self) -> dict[str, str]:
        """The variables that name the author: the user, or a fallback where git knows nobody."""
        name = self.config.get("user.name") or FALLBACK_NAME
        email = self.config.get("user.email") or FALLBACK_EMAIL
        return {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            for part, value in (("NAME", name), ("EMAIL", email))
        }

    def commit(
        self,
        tree: str,
        parents: Iterable[str],
        message: str,
        sign: bool = True,
        author: Author | None = None,
        objects: Path | None = None,
    ) -> Commit:
        """`objects` is another repository's store, to read from and to write to."""
        arguments = ["commit-tree", tree, *(word for parent in parents for word in ("-p", parent))]
        place = {"GIT_OBJECT_DIRECTORY": str(objects)} if objects else {}
        if author:
            place |= {f"GIT_AUTHOR_{part.upper()}": text for part, text in author._asdict().items()}
        git = partial(self.git, *arguments, stdin=message.encode(errors="replace"), env=place)
        unsigned = None
        if sign and self.config.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1"):
            if (signed := git("-S", check=False, timeout=_SIGNING_SECONDS)).ok:
                return Commit(signed.out.strip())
            unsigned = tail(signed.err, 300) or "the signer did not answer"
        return Commit(git("--no-gpg-sign").out.strip(), unsigned)

    def refs(self, *patterns: str) -> dict[str, Head]:
        fields = "--format=%(refname)%00%(objectname)%00%(*objectname)%00%(worktreepath)%00"
        rows = os.fsdecode(self.git("for-each-ref", fields, *patterns).stdout).split("\0\n")[:-1]
        return {
            name: Head(target, peeled or target, Path(worktree) if worktree else None)
            for name, target, peeled, worktree in (row.split("\0") for row in rows)
        }

    def ref(self, branch: str) -> str:
        return f"refs/heads/{branch}"

    def tip(self, branch: str) -> str | None:
        return self.resolve(self.ref(branch))

    @property
    def is_shallow(self) -> bool:
        return (self.git_dir / "shallow").exists()

    def current_branch(self) -> str | None:
        ref = self.git("symbolic-ref", "-q", "HEAD", check=False).out.strip()
        return ref.removeprefix("refs/heads/") or None

    def worktrees(self) -> dict[Path, Path]:
        """Each checkout of the repository, with its own git folder."""
        is_main = self.git_dir.name == ".git" and self.config.get("core.bare") != "true"
        found = {self.git_dir.parent: self.git_dir} if is_main else {}
        for pointer in self.git_dir.glob("worktrees/*/gitdir"):
            named = os.fsdecode(pointer.read_bytes()).rstrip("\n")
            found[(pointer.parent / named).resolve().parent] = pointer.parent
        return found if self.root in found else found | {self.root: self.git_dir}

    def checkout_of(self, branch: str, refs: Mapping[str, Head] | None = None) -> Path | None:
        """The worktree in which `branch` is checked out, or is being rebased or bisected."""
        ref = self.ref(branch)
        if (head := (refs or self.refs(ref)).get(ref)) and head.worktree:
            return head.worktree
        names = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
        for worktree, folder in self.worktrees().items():
            notes = filter(Path.is_file, map(folder.joinpath, names))
            spellings = (ref, ref.removeprefix("refs/heads/"))
            if any(os.fsdecode(note.read_bytes()).strip() in spellings for note in notes):
                return worktree
        return None

    def untracked(self, patterns: Sequence[str], beside: Iterable[str] = ()) -> list[str]:
        """The checkout's untracked files that match, but for those under `beside`."""
        if not patterns:
            return []
        wanted = [f"--exclude={pattern}" for pattern in patterns]
        left_out = [f":(exclude,literal){name}" for name in (*beside, ".automaton")]
        listed = self.git("ls-files", "-z", "--others", "--ignored", *wanted, "--", *left_out)
        return [name for name in split_paths(listed.stdout) if (self.root / name).is_file()]

    @property
    def hooks(self) -> Path:
        chosen = self.config.get("core.hookspath")
        return self.root / Path(chosen).expanduser() if chosen else self.git_dir / "hooks"

    @property
    def hooks_in_tree(self) -> str | None:
        """The hooks' folder from the root, if the project keeps it among its own files."""
        inside = self.hooks.is_relative_to(self.root) and not self.hooks.is_relative_to(
            self.git_dir
        )
        return self.hooks.relative_to(self.root).as_posix() if inside else None

    def push(self, remote: str, commit: str, branch: str, *options: str) -> Result:
        """Only that branch. The caller runs `pre-push`, in the sandbox."""
        return self.push_refs(remote, [f"{commit}:refs/heads/{branch}"], *options)

    def push_refs(self, remote: str, refspecs: Iterable[str], *options: str) -> Result:
        only = ("--no-follow-tags", "--recurse-submodules=no", "--porcelain")
        arguments = ("push", *only, *options, remote, *refspecs)
        result = self.git(*arguments, check=False, timeout=_PUSH_SECONDS)
        self.flush_refs()
        return result

    def flush_refs(self, *refs: str) -> None:
        """Call it after any write of refs: git's own flushing leaves gaps for a power cut.

        btrfs can lose a ref's rename, and one reftable that is cut short hides every branch.
        """
        loose = [self.git_dir / name for name in refs]
        for path in (*loose, *self.git_dir.glob("reftable/*")):
            files.flush(path, path.parent)

    def is_collecting(self) -> bool:
        """Whether a `git gc` runs. With `--prune=now` it deletes what has no ref yet."""
        with suppress(FileNotFoundError):
            # git leaves the file behind only when it is killed, and then it grows old.
            return 0 <= time.time() - (self.git_dir / "gc.pid").stat().st_mtime < _GC_SECONDS
        return False

    def await_gc(self) -> None:
        while self.is_collecting():
            time.sleep(0.01)
