"""Releases: each is an environment built from one commit, and is never changed afterwards.

    releases/NAME/      an environment, complete once it holds release.json
    releases/current    the name of the one that the command runs
    releases/previous   the name of the one that it falls back to

Only the standard library may be used here: the installer runs it before any package is there.
"""

import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import files, process
from automaton.system.files import write_atomic
from automaton.system.process import Result
from automaton.system.text import encode_batch

Say = Callable[[str], None]
_LOCK_SECONDS = 3600


class DoesNotWork(AutomatonError):
    """A release was built, and its own code failed."""


def python_of(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


@dataclass(frozen=True)
class Release:
    folder: Path
    commit: str
    extras: tuple[str, ...]

    @classmethod
    def at(cls, folder: Path) -> "Release | None":
        with suppress(OSError, ValueError, LookupError):
            facts = json.loads((folder / "release.json").read_bytes())
            return cls(folder, facts["commit"], tuple(facts["extras"]))
        return None

    def complete(self) -> None:
        facts = {"version": 1, "commit": self.commit, "extras": self.extras}
        files.write_atomic(self.folder / "release.json", json.dumps(facts).encode())


@dataclass(frozen=True)
class Installation:
    clone: Path

    @property
    def releases(self) -> Path:
        return self.clone / "releases"

    @property
    def launcher(self) -> Path:
        name = "automaton.cmd" if sys.platform == "win32" else "automaton"
        return Path.home() / ".local" / "bin" / name

    def current(self) -> Release | None:
        return self._named_in("current")

    def previous(self) -> Release | None:
        return self._named_in("previous")

    def _named_in(self, pointer: str) -> Release | None:
        path = self.releases / pointer
        return Release.at(self.releases / path.read_text().strip()) if path.exists() else None

    def switch(self, release: Release, fall_back_to: Release | None) -> None:
        """One rename makes `release` the command."""
        for pointer, target in (("previous", fall_back_to), ("current", release)):
            if target:
                files.write_atomic(self.releases / pointer, f"{target.folder.name}\n".encode())

    def refusal(self, commit: str) -> Path:
        """Exists if `commit` failed. The launcher knows it by the start of a release's name."""
        return self.releases / f"{commit[:12]}.refused"

    def wish(self) -> str:
        """Whether the self-improvement loop is `wanted`, was `declined`, or was `deleted`."""
        path = self.releases / "loop-wish"
        return path.read_text().strip() if path.exists() else ""

    def note_wish(self, wish: str) -> None:
        files.put_file(self.releases / "loop-wish", f"{wish}\n".encode())

    def attempt(
        self, release: Release, *module: str, say: Say | None = None, seconds: float = 900
    ) -> Result:
        """Run a module of `release`, with its arguments."""
        own = {"AUTOMATON_HOME": str(self.clone), "AUTOMATON_LAUNCHER": str(self.launcher)}
        argv = [str(python_of(release.folder)), "-I", "-u", "-X", "utf8", "-m", *module]
        return process.run(argv, cwd=self.clone, env=os.environ | own, timeout=seconds, on_line=say)

    def run(self, release: Release, *module: str, say: Say | None = None) -> None:
        if not (result := self.attempt(release, *module, say=say)).ok:
            raise DoesNotWork(
                f"Commit {release.commit[:12]} does not work: {module[0]} {result.explain()}",
                "Mend that if the cause is on this machine. Else wait for the next update.",
            )

    def prune(self) -> None:
        """Remove half-built and old releases, but none that a process still runs on."""
        kept = {found.folder for found in map(self._named_in, ("current", "previous")) if found}
        for folder in self.releases.iterdir():
            if folder.is_dir() and folder not in kept:
                with suppress(OSError):
                    with (folder / "start.py").open("ab") as marker:
                        _lock(marker.fileno())
                    # Windows refuses this while a program in the folder runs.
                    files.remove(folder.rename(folder.with_suffix(".old")))

    @contextmanager
    def locked(self, say: Say) -> Iterator[None]:
        self.releases.mkdir(exist_ok=True)
        with (self.releases / "lock").open("ab") as lock:
            for waited in range(_LOCK_SECONDS):
                with suppress(OSError):
                    _lock(lock.fileno())
                    break
                if not waited:
                    say("Waiting for another installer")
                time.sleep(1)
            else:
                raise AutomatonError("Another installer is stuck.", "End it, then try again.")
            yield


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


_SIGNATURE = b"Automaton's launcher"


def is_ours(launcher: Path) -> bool:
    return launcher.is_file() and _SIGNATURE in launcher.read_bytes()


def require_free_place(installation: Installation) -> None:
    if os.path.lexists(installation.launcher) and not is_ours(installation.launcher):
        raise AutomatonError(
            f"{installation.launcher} is there already, and install.sh did not make it.",
            "Remove or rename it, then try again.",
        )


def write_launcher(installation: Installation) -> None:
    windows = sys.platform == "win32"
    text = Path(__file__).with_name("launcher.cmd" if windows else "launcher.sh").read_text()
    for word, path in (("@HOME@", installation.clone), ("@LAUNCHER@", installation.launcher)):
        text = text.replace(
            word, str(path).replace("%", "%%") if windows else shlex.quote(str(path))
        )
    content = encode_batch(text.replace("\n", "\r\n")) if windows else os.fsencode(text)
    if not installation.launcher.exists() or installation.launcher.read_bytes() != content:
        write_atomic(installation.launcher, content, mode=0o755)
