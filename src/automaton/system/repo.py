"""The user's repository: the questions that Automaton asks it, and the refs that it moves."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import files
from automaton.system.git import OWN_INDEX, explained, join_paths, run_git, split_paths
from automaton.system.process import Result
from automaton.system.text import tail

FALLBACK_NAME = "Automaton"
FALLBACK_EMAIL = "automaton@localhost"
_GC_SECONDS = 120
_PUSH_SECONDS = 120
_SUBMODULE = "160000"


@dataclass(frozen=True)
class Change:
    """One path's difference between two trees. `status` is A, D, M or T."""

    path: str
    status: str
    mode: str
    blob: str


@dataclass(frozen=True)
class Commit:
    """A new commit. `unsigned` holds the signer's words if it should have been signed."""

    id: str
    unsigned: str | None = None


@dataclass(frozen=True)
class Repo:
    """Nothing here touches its files, index, HEAD, stash or config."""

    root: Path
    git_dir: Path

    @classmethod
    def containing(cls, folder: Path) -> "Repo":
        if not folder.is_dir():
            raise AutomatonError(
                f"The folder {folder} does not exist or cannot be read.",
                "Pass the project's folder with --project PATH.",
            )
        query = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        root, git_dir = os.fsdecode(run_git(folder, *query).stdout).splitlines()[-2:]
        return cls(Path(root).resolve(), Path(git_dir).resolve())

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> Result:
        return run_git(self.root, *arguments, stdin=stdin, check=check)

    def ask(self, *arguments: str) -> str:
        return self.git(*arguments).out.strip()

    @cached_property
    def _answers(self) -> dict[tuple[str, ...], Result]:
        return {}

    def _once(self, ask: Callable[..., Result], *arguments: str) -> Result:
        """For a question that several steps of a tick ask, and whose answer does not change."""
        if arguments not in self._answers:
            self._answers[arguments] = ask(*arguments)
        return self._answers[arguments]

    def _diff_tree(self, *arguments: str, check: bool = True) -> Result:
        """git would first read the checkout's index, which it has no use for."""
        nowhere = {"GIT_INDEX_FILE": str(self.git_dir / "automaton-no-index")}
        return run_git(self.root, "diff-tree", *arguments, env=nowhere, check=check)

    @cached_property
    def config(self) -> dict[str, str]:
        entries = (item.partition("\n") for item in self.git("config", "-lz").out.split("\0"))
        return {key: value if separator else "true" for key, separator, value in entries}

    @cached_property
    def tags(self) -> list[bytes]:
        """As the lines of a packed-refs file."""
        query = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        return self.git(*query, check=False).stdout.splitlines(keepends=True)

    def resolve(self, name: str) -> str | None:
        """The commit that `name` stands for, if there is one."""
        query = ("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self.git(*query, check=False).out.strip() or None

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def tree(self, commit: str) -> str:
        return self.ask("rev-parse", f"{commit}^{{tree}}")

    def message(self, commit: str) -> str:
        return self.ask("log", "-1", "--no-show-signature", "--format=%B", commit, "--") + "\n"

    def subjects(self, commit: str) -> list[str]:
        """Those of the latest commits, which show the project's convention."""
        options = ("-20", "--no-merges", "--no-show-signature", "--format=%s")
        return self._once(self.git, "log", *options, commit, "--").out.strip().splitlines()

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
        """Only that branch, and never by force."""
        only = ("--no-follow-tags", "--recurse-submodules=no", "--porcelain")
        arguments = ("push", *only, *options, remote, f"{commit}:refs/heads/{branch}")
        result = run_git(self.root, *arguments, check=False, timeout=_PUSH_SECONDS)
        self.flush_refs()
        return result

    def current_branch(self) -> str | None:
        ref = self.git("symbolic-ref", "-q", "HEAD", check=False).out.strip()
        return ref.removeprefix("refs/heads/") or None

    def contains(self, commit: str, ancestor: str) -> bool:
        query = ("merge-base", "--is-ancestor", ancestor, commit)
        return commit == ancestor or self.git(*query, check=False).ok

    def files(self, commit: str) -> list[str]:
        return split_paths(self.git("ls-tree", "-r", "-z", "--name-only", commit).stdout)

    def read(self, commit: str, path: str) -> bytes | None:
        result = self.git("cat-file", "blob", f"{commit}:{path}", check=False)
        return result.stdout if result.ok else None

    def absent(self, objects: Iterable[str]) -> list[str]:
        names = "".join(f"{name}\n" for name in objects).encode()
        lines = self.git("cat-file", "--batch-check", stdin=names).out.splitlines()
        return [line.split()[0] for line in lines if line.endswith(" missing")]

    def changes(self, before: str, after: str) -> list[Change]:
        """Both are ids, and not names."""
        fields = split_paths(
            self._once(self._diff_tree, "-r", "-z", "--no-renames", before, after).stdout
        )
        return [
            Change(path, status, mode, blob)
            for header, path in zip(fields[::2], fields[1::2], strict=True)
            for _, mode, _, blob, status in [header.split()]
        ]

    def patch(self, before: str, after: str) -> bytes:
        return self._diff_tree("-p", "--no-ext-diff", "--no-textconv", before, after).stdout

    def checkout_of(self, branch: str) -> Path | None:
        """The worktree in which `branch` is checked out, or is being rebased or bisected."""
        ref, worktree = f"refs/heads/{branch}", self.root
        for field in split_paths(self.git("worktree", "list", "--porcelain", "-z").stdout):
            key, _, value = field.partition(" ")
            if key == "worktree":
                worktree = Path(value)
            elif (key, value) == ("branch", ref) or (
                key == "detached" and worktree.is_dir() and _interrupted(worktree) & {ref, branch}
            ):
                return worktree
        return None

    def commit(self, tree: str, parents: Iterable[str], message: str, sign: bool = True) -> Commit:
        """Store a commit that no ref points to yet, signed if the user's config asks for that."""
        arguments = ["commit-tree", tree, *(word for parent in parents for word in ("-p", parent))]
        text, unsigned = message.encode(errors="replace"), None
        if sign and self.config.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1"):
            signed = run_git(
                self.root, *arguments, "-S", env=self.identity, stdin=text, check=False, timeout=30
            )
            if signed.ok:
                return Commit(signed.out.strip())
            unsigned = tail(signed.err, 300) or "the signer did not answer"
        result = run_git(self.root, *arguments, "--no-gpg-sign", env=self.identity, stdin=text)
        return Commit(result.out.strip(), unsigned)

    def variant(self, commit: str, add: Iterable[Change] = (), drop: Iterable[str] = ()) -> str:
        """A commit on no branch that is `commit` with some files put in or left out."""
        entries = [f"0 {'0' * len(commit)}\t{path}" for path in drop]
        entries += [f"{change.mode} {change.blob}\t{change.path}" for change in add]
        with tempfile.TemporaryDirectory() as folder:
            git = partial(run_git, self.root, *OWN_INDEX, env={"GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", commit)
            git("update-index", "--replace", "-z", "--index-info", stdin=join_paths(entries))
            tree = git("write-tree").out.strip()
        return self.commit(tree, [commit], "A variant for judging", sign=False).id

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

    def set_ref(self, ref: str, commit: str) -> None:
        self.move_ref(ref, self.resolve(ref), commit, commit)

    def move_ref(self, ref: str, old: str | None, commit: str, new: str) -> None:
        """`new` is the commit that brings new files, which `commit` is or holds."""
        run_git(self.root, "update-ref", ref, commit, env=self.identity)
        self.flush_refs(ref)
        self._require_whole(ref, old, commit, new)

    def flush_refs(self, *refs: str) -> None:
        """Call it after any write of refs: git's own flushing leaves gaps for a power cut.

        btrfs can lose a ref's rename, and one reftable that is cut short hides every branch.
        """
        loose = [self.git_dir / name for name in refs]
        for path in (*loose, *self.git_dir.glob("reftable/*")):
            files.flush(path, path.parent)

    def await_gc(self) -> None:
        """Let a running `git gc` end. With `--prune=now` it deletes what has no ref yet."""
        marker = self.git_dir / "gc.pid"
        with suppress(FileNotFoundError):
            # git leaves the file behind only when it is killed, and then it grows old.
            while 0 <= time.time() - marker.stat().st_mtime < _GC_SECONDS:
                time.sleep(0.01)

    def _require_whole(self, ref: str, old: str | None, commit: str, new: str) -> None:
        """A ref to objects that a gc has just pruned would break the user's own git commands."""
        self.await_gc()
        options = ("-r", "-m", "--no-commit-id", "--no-renames", "--diff-filter=d")
        listed = self._diff_tree(*options, new, "--", check=False)
        entries = (line.split() for line in listed.out.split("\n") if line)
        blobs = [blob for _, mode, _, blob, *_ in entries if mode != _SUBMODULE]
        if not listed.ok or self.absent([commit, *blobs]):
            self.git("update-ref", *([ref, old] if old else ["-d", ref]))
            self.flush_refs(ref)
            raise AutomatonError(
                "A `git gc --prune=now` deleted a commit while it was being made.",
                "The repository is whole, and the next tick tries again.",
            )

    def swap(self, branch: str, old: str | None, new: str, why: str) -> bool:
        """Move `branch` to `new` only if it is still at `old` (None: if it does not exist)."""
        ref = f"refs/heads/{branch}"
        arguments = ("update-ref", "-m", f"automaton: {why}", ref, new, old or "")
        result = run_git(self.root, *arguments, env=self.identity, check=False)
        if not result.ok and self.tip(branch) == old:
            raise explained(self.root, result)
        if result.ok:
            self.flush_refs(ref)
            self._require_whole(ref, old, new, new)
        return result.ok

    def merge(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The tree that merges two commits, and the paths in conflict. No file is written."""
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        result = self.git("merge-tree", *options, ours, theirs, check=False)
        if "usage:" in result.err or "unknown rev --write-tree" in result.err:
            raise AutomatonError("This git is too old to merge.", "Install git 2.38 or newer.")
        if not result.stdout:
            raise explained(self.root, result)
        tree, *conflicts = split_paths(result.stdout)
        return tree, conflicts


def _interrupted(worktree: Path) -> set[str]:
    """The branches that a rebase or a bisection in `worktree` will return to."""
    folder = Path(run_git(worktree, "rev-parse", "--absolute-git-dir", check=False).out.strip())
    notes = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
    return {(folder / note).read_text().strip() for note in notes if (folder / note).is_file()}
