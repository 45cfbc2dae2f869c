"""The project as a shared loop sees it: with the remote's base, and a branch of its own."""

from collections.abc import Iterable

from automaton.store.loop import Loop
from automaton.store.shared.sharing import SHARING
from automaton.system.files import git_dir_of
from automaton.system.git.project import Project
from automaton.system.process import Result
from automaton.system.secrets import redact
from automaton.system.text import tail


class SharedProject(Project):
    def __init__(self, loop: Loop) -> None:
        super().__init__(loop.project, git_dir_of(loop.project))
        self.loop, self.sharing = loop, loop.store.read(SHARING)

    def ref(self, branch: str) -> str:
        return self.sharing.branches(self.loop).get(branch) or super().ref(branch)

    def push_refs(self, remote: str, refspecs: Iterable[str], *options: str) -> Result:
        """The record goes along, so the remote shows no change that it does not account for."""
        # `--apply` moves the base beside the tick, and changes nothing that the record holds.
        if "--dry-run" in options or not self.loop.is_at_work():
            return super().push_refs(remote, refspecs, *options)
        from automaton.store.shared.syncing import Remote

        return Remote(self.loop).save_with([*refspecs], options)

    def advance_base(self, judged: str, commit: str) -> str | None:
        """Move the remote's base, if it is still at `judged`. Returns any objection."""
        remote, base = self.sharing.remote, self.sharing.base
        result = self.push(remote, commit, base, f"--force-with-lease=refs/heads/{base}:{judged}")
        if not result.ok:
            return redact(tail(f"{result.out}{result.err}", 600))
        self.git("update-ref", self.ref(base), commit)
        return None
