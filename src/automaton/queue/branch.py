"""A loop's branch and its base: where they stand, and moving each of them."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Iteration, Skip
from automaton.store.shared.project import SharedProject
from automaton.store.state import JOURNAL, POSITION, Landing
from automaton.system import files
from automaton.system.git.filters import confined_filters
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import Project
from automaton.system.text import tail
from automaton.workspaces.context import Context, Say


@dataclass(frozen=True)
class Branch:
    loop: Loop
    definition: Definition
    repo: PrivateRepo
    say: Say

    @classmethod
    def of(cls, context: Context) -> "Branch":
        return cls(context.loop, context.definition, context.repo, context.log.say)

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

    def tips(self) -> tuple[str, str | None]:
        """The base's and the branch's, for one who is about to move the branch."""
        heads = self.repo.heads(self.base, self.name)
        if worktree := self.repo.project.checkout_of(self.name, heads):
            raise Skip(
                "checked-out",
                f"{self.name} is checked out in {worktree}, and is never moved under you. "
                "Switch to another branch there.",
            )
        base, own = (heads.get(self.repo.project.ref(name)) for name in (self.base, self.name))
        return (base or self._no_base()).id, own.id if own else None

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

    def advance_base(self, judged: str, commit: str) -> str | None:
        """Fast-forward the base branch, if it is still at `judged`. Returns any objection."""
        if objection := self._fast_forward(judged, commit):
            return objection
        with self.loop.store.editing(POSITION) as position:
            # From now on the changes are the base's: if the user resets them away, they stay gone.
            if position.followed == judged and self.repo.contains(position.tip or judged, commit):
                position.followed = commit
        return None

    def _fast_forward(self, base: str, commit: str) -> str | None:
        repo = self.repo
        if isinstance(repo.project, SharedProject):
            repo.send([commit], base)
            return repo.project.advance_base(base, commit)
        if not (worktree := repo.project.checkout_of(self.base)):
            moved = repo.swap(self.base, base, commit, f"take {self.name}")
            return None if moved else f"{self.base} has moved on."
        if (checkout := Project(worktree, repo.project.git_dir)).current_branch() != self.base:
            return f"A rebase or a bisection of {self.base} is under way in {worktree}."
        repo.project.await_gc()
        repo.send([commit], base)
        # `git merge` would also go forward from an ancestor, to which the user has just reset.
        if repo.project.tip(self.base) != base:
            return f"{self.base} has moved on."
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
