"""A loop's branch: keeping it up with the base branch, and moving the base when the user asks."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from automaton import paths
from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Iteration, Skip
from automaton.store.state import JOURNAL, POSITION, Landing, Position, halt
from automaton.system import files
from automaton.system.git.filters import confined_filters
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import Project
from automaton.system.git.repo import Repo
from automaton.system.text import listing, tail
from automaton.workspaces.context import Context

_SQUASH_SEARCH = 200


@dataclass(frozen=True)
class Branch:
    loop: Loop
    definition: Definition
    repo: PrivateRepo

    @classmethod
    def of(cls, context: Context) -> "Branch":
        return cls(context.loop, context.definition, context.repo)

    @property
    def name(self) -> str:
        return self.loop.branch

    @property
    def base(self) -> str:
        if not self.definition.base:
            raise AutomatonError(
                f"{self.loop.name} names no base branch.",
                f"Name one: {self.loop.command('configure-loop', '--set', 'base=main')}.",
            )
        return self.definition.base

    def base_tip(self) -> str:
        return self.repo.tip(self.base) or self._no_base()

    def latest(self) -> str:
        """The branch's tip, or the base's before there is a branch."""
        return self.repo.tip(self.name) or self.base_tip()

    def _no_base(self) -> NoReturn:
        raise AutomatonError(
            f"The base branch {self.base!r} does not exist.",
            f"Name another: {self.loop.command('configure-loop', '--set', 'base=BRANCH')}.",
        )

    def follow_base(self) -> str:
        """Take in whatever is new on the base branch, and return the baseline."""
        repo, position = self.repo, self.loop.store.read(POSITION)
        heads = repo.heads(self.base, self.name)
        if worktree := repo.project.checkout_of(self.name, heads):
            raise Skip(
                "checked-out",
                f"{self.name} is checked out in {worktree}, and is never moved under you. "
                "Switch to another branch there.",
            )
        base = (heads.get(f"refs/heads/{self.base}") or self._no_base()).id
        tip = head.id if (head := heads.get(f"refs/heads/{self.name}")) else None
        if tip and position.origin and (base, tip) == (position.followed, position.tip):
            return tip
        baseline = self._joined(tip, base, position.followed) if tip else base
        if baseline != tip and not repo.swap(self.name, tip, baseline, f"follow {self.base}"):
            raise Skip("locked", f"Somebody else is moving {self.name}.")
        origin = position.origin if baseline == tip and position.origin else baseline
        self.loop.store.write(POSITION, Position(base, origin, baseline))
        return baseline

    def _joined(self, tip: str, base: str, followed: str | None) -> str:
        repo = self.repo
        if repo.contains(base, tip):
            return base
        # Commits that the user has amended or dropped must not come back with the loop's work.
        rewritten = followed and repo.contains(tip, followed) and not repo.contains(base, followed)
        if repo.contains(tip, base) and not rewritten:
            return tip
        taken = [followed] if followed and rewritten else []
        taken += _squashed(repo, tip, base)
        # As parents of a stand-in for the base, these become the point from which git merges.
        theirs = repo.commit(repo.tree(base), [base, *taken], "-", sign=False).id if taken else base
        tree, conflicts = repo.merge(tip, theirs)
        if conflicts and repo.root == paths.installation():
            # Upstream wins over self-made changes, which stay reachable as the first parent.
            tree = repo.tree(base)
        elif conflicts:
            reason = (
                f"{self.base} and {self.name} conflict in {listing(conflicts)}. Merge {self.base} "
                f"into {self.name} yourself, or drop the loop's unmerged work with "
                f"`git branch -D {self.name}`. Then run {self.loop.command('resume-loop')}."
            )
            halt(self.loop, reason)
            raise Skip("halted", reason)
        return repo.commit(tree, [tip, base], f"Merge branch '{self.base}' into {self.name}\n").id

    def move(
        self, old: str, new: str, record: Iteration, also: Mapping[str, str] | None = None
    ) -> bool:
        """Compare and swap. If a kill follows, recovery logs `record` exactly if it moved."""
        with (
            (store := self.loop.store).editing(JOURNAL) as journal,
            store.editing(POSITION) as position,
        ):
            journal.landing = Landing(new, record)
            position.tip = new if position.tip == old else None
        return self.repo.swap(
            self.name, old, new, f"iteration {record.iteration} {record.outcome}", also
        )

    def merge_if_asked(self, commit: str) -> str | None:
        """Under `land.mode: merge`, advance the base branch. Returns git's objection, if any."""
        if self.definition.land.mode != "merge" or self.loop.scratch:
            return None
        if not (objection := self.advance_base(commit)) and self.base_tip() == commit:
            with self.loop.store.editing(POSITION) as position:
                position.followed = commit
        return objection

    def advance_base(self, commit: str) -> str | None:
        """Fast-forward the base branch to `commit`. Returns git's objection, if it has one."""
        repo, base = self.repo, self.base_tip()
        if repo.contains(base, commit):
            return None
        if not repo.contains(commit, base):
            return f"{self.base} has moved on."
        if not (worktree := repo.project.checkout_of(self.base)):
            moved = repo.swap(self.base, base, commit, f"take {self.name}")
            return None if moved else f"{self.base} has moved on."
        if (checkout := Project(worktree, repo.project.git_dir)).current_branch() != self.base:
            return f"A rebase or a bisection of {self.base} is under way in {worktree}."
        repo.project.await_gc()
        repo.send([commit], base)
        options = (
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-squash",
            "--no-stat",
        )
        with tempfile.TemporaryDirectory() as scratch:
            config = {
                "core.fsync": "all",
                **confined_filters(checkout, repo.confine, Path(scratch).resolve()),
            }
            merged = checkout.git("merge", *options, commit, config=config, check=False)
        if not merged.ok:
            return tail(merged.err, 600)
        files.flush(*(worktree / c.path for c in repo.changes(base, commit) if c.status != "D"))
        repo.project.flush_refs(f"refs/heads/{self.base}")
        return None


def _squashed(repo: Repo, tip: str, base: str) -> list[str]:
    """The loop's newest commit whose work the base has taken as a squash or as copies."""
    recent = ("--no-merges", f"--max-count={_SQUASH_SEARCH}")
    if not (own := repo.ask("rev-list", *recent, f"{base}..{tip}").split()):
        return []
    theirs = repo.git("rev-list", *recent, f"{tip}..{base}").stdout
    known = set(_patch_ids(repo, repo.git("diff-tree", "--stdin", "-p", stdin=theirs).stdout))
    for index, commit in enumerate(own):
        together = repo.git(
            "diff", "--no-ext-diff", "--no-renames", f"{base}...{commit}", check=False
        )
        each = "\n".join([*own[index:], ""]).encode()
        apart = repo.git("diff-tree", "--stdin", "-p", stdin=each).stdout
        for patches in (together.stdout, apart):
            if (ids := _patch_ids(repo, patches)) and known.issuperset(ids):
                return [commit]
    return []


def _patch_ids(repo: Repo, patches: bytes) -> list[str]:
    return repo.git("patch-id", "--stable", stdin=patches).out.split()[::2]
