"""A worker's copy of a project: one repository for the machine, and a seat for each job at a time.

A seat is a linked worktree with nothing checked out. It stands for the user's checkout, and holds
the loop's folder and the ignored files that workspaces get. All of it is in the cache folder.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from automaton import paths
from automaton.search.cluster.jobs import HOOKS, PROJECT, File, Job, Lacking, Setting
from automaton.store.database import read_file, write_file
from automaton.store.log import import_record
from automaton.store.loop import Loop
from automaton.store.state import TIMING, Timing
from automaton.system import files
from automaton.system.git.project import Project
from automaton.system.git.running import run_git

_PATIENCE = 1800
_OWN_FOLDER = ".automaton/"


class _Furnished(Struct):
    files: dict[str, File] = {}


class Mirror:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.folder = paths.cache_dir() / "cluster" / setting.key
        self.repo = Project(self.folder / "repository", self.folder / "repository" / ".git")

    @contextmanager
    def seat(self, job: Job, worker: str) -> Iterator[Loop | Lacking]:
        """The loop at a seat that has all that `job` needs, or what the coordinator has to send."""
        with ExitStack() as held:
            with files.locked(self.folder / "lock", _PATIENCE):
                found = self._receive(job, worker) or self._furnish(self._free_seat(held))
            yield found

    def _receive(self, job: Job, worker: str) -> Lacking | None:
        repo, setting = self.repo, self.setting
        if not repo.git_dir.exists():
            repo.root.mkdir(parents=True, exist_ok=True)
            kind = f"--object-format={setting.object_format}"
            run_git(repo.root, "init", "-q", "-b", "automaton-mirror", kind)
        if setting.shallow:
            files.write_atomic(repo.git_dir / "shallow", setting.shallow)
        # It may have been made for another worker, who had more. Then this one asks in turn.
        if job.pack and not repo.absent(job.assumed):
            repo.git("index-pack", "--stdin", stdin=job.pack)
        for digest, content in job.contents.items():
            files.write_atomic(self._content(digest), content)
        digests = {file.digest for file in setting.files.values()}
        contents = [digest for digest in digests if not self._content(digest).exists()]
        if (objects := repo.absent(job.objects)) or contents:
            has = repo.ask("for-each-ref", "--format=%(objectname)", "refs/heads").split()
            return Lacking(worker, objects, has, contents)
        updates = "".join(f"update {ref} {name}\n" for ref, name in setting.refs.items())
        repo.git("update-ref", "--stdin", stdin=os.fsencode(updates))
        repo.flush_refs()
        for key, value in setting.config.items() - repo.config.items():
            repo.git("config", key, value)
        for old in self.folder.glob("contents/*"):
            if old.name not in digests:
                old.unlink()
        return None

    def _content(self, digest: str) -> Path:
        return self.folder / "contents" / digest

    def _free_seat(self, held: ExitStack) -> Path:
        for number in count(1):
            with suppress(files.Busy):
                held.enter_context(files.locked(self.folder / f"seat-{number}.lock", wait=0))
                break
        seat = self.folder / f"seat-{number}"
        if not (seat / ".git").exists():
            files.remove(seat)
            options = ("--force", "--detach", "--no-checkout", str(seat), self.setting.baseline)
            run_git(self.repo.root, "worktree", "add", *options)
        return seat

    def _furnish(self, seat: Path) -> Loop:
        loop = Loop(self.setting.definition.name, seat)
        files.remove(seat / _OWN_FOLDER)
        self._place(self.repo.git_dir / "hooks", self._under(HOOKS))
        wanted = self._under(PROJECT)
        own = {name: file for name, file in wanted.items() if name.startswith(_OWN_FOLDER)}
        for name, file in own.items():
            self._put(seat / name, file)
        if self._place(seat, {name: file for name, file in wanted.items() if name not in own}):
            loop.store.forget("baseline", "gates")
        import_record(loop.store, self.setting.record)
        loop.store.write(TIMING, Timing())
        files.remove(loop.logs(self.setting.iteration))
        return loop

    def _under(self, top: str) -> dict[str, File]:
        named = self.setting.files.items()
        return {name[len(top) + 1 :]: file for name, file in named if name.startswith(f"{top}/")}

    def _place(self, folder: Path, wanted: dict[str, File]) -> bool:
        """Bring the files in `folder` up to date, and say whether any was not."""
        record = self.folder / f"{folder.name}.json"
        present = (read_file(record, _Furnished) or _Furnished()).files
        for name in present.keys() - wanted.keys():
            files.remove(folder / name)
        for name, file in wanted.items():
            if present.get(name) != file or not (folder / name).exists():
                self._put(folder / name, file)
        if present != wanted:
            write_file(record, _Furnished(files=wanted))
        return present != wanted

    def _put(self, place: Path, file: File) -> None:
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self._content(file.digest), place)
        place.chmod(0o755 if file.executable else 0o644)
