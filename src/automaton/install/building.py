"""Building a release from one commit, with the standard library and whatever installer there is."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.install.releases import Installation, Release, Say, python_of
from automaton.system import files, process
from automaton.system.git.running import run_git

_SECONDS = 1800


def build(installation: Installation, commit: str, extras: Sequence[str], say: Say) -> Release:
    """A new release that has passed its smoke test. If it fails, nothing is left of it."""
    say(f"Building release {commit[:12]}")
    # An environment cannot be moved, so it is built in its place, under a name of its own.
    folder = installation.releases / f"{commit[:12]}-{os.urandom(3).hex()}"
    release = Release(folder, commit, tuple(sorted(set(extras))))
    try:
        with tempfile.TemporaryDirectory(dir=installation.releases) as scratch:
            _install(installation, release, Path(scratch))
        start = run_git(installation.clone, "show", f"{commit}:src/automaton/install/start.py")
        (folder / "start.py").write_bytes(start.stdout)
        say("Testing it")
        installation.run(release, "automaton.install.smoke")
        files.flush_all()
        release.complete()
    except BaseException:
        files.remove(folder)
        raise
    return release


def _install(installation: Installation, release: Release, scratch: Path) -> None:
    source = scratch / "automaton.tar.gz"
    run_git(installation.clone, "archive", "--prefix=automaton/", "-o", str(source), release.commit)
    extras = f"[{','.join(release.extras)}]" if release.extras else ""
    wanted = f"automaton-loops{extras} @ {source.as_uri()}"
    python, base = str(python_of(release.folder)), getattr(sys, "_base_executable", sys.executable)
    _step([base, "-I", "-m", "venv", "--without-pip", str(release.folder)], scratch)
    if uv := shutil.which("uv"):
        _step([uv, "pip", "install", "-q", "--python", python, wanted], scratch)
    else:
        options = (
            "--quiet",
            "--disable-pip-version-check",
            "--no-input",
            "--no-user",
            "--no-compile",
        )
        _step([*_pip(base, python, scratch), "install", *options, wanted], scratch)


def _pip(base: str, python: str, scratch: Path) -> list[str]:
    """A pip that installs into the environment of `python`."""
    if process.run([python, "-I", "-m", "ensurepip"], timeout=_SECONDS).ok:
        return [python, "-I", "-m", "pip"]
    borrowed = [base, "-m", "pip", "--python", python]
    if process.run([*borrowed, "--version"], cwd=scratch, timeout=_SECONDS).ok:
        return borrowed
    if not shutil.which("apt-get"):
        raise AutomatonError("This Python has no pip.", "Install pip or uv, then try again.")
    # Debian leaves pip out of Python. Its package can be fetched and unpacked without root.
    (scratch / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch / 'lists'}"]
    apt += ["-o", f"Dir::Cache={scratch}"]
    _step([*apt, "update"], scratch)
    _step([*apt, "download", "python3-pip-whl"], scratch)
    _step(["dpkg-deb", "--extract", str(next(scratch.glob("*.deb"))), "unpacked"], scratch)
    return [python, "-I", str(next(scratch.glob("unpacked/**/pip-*.whl")) / "pip")]


def _step(argv: list[str], scratch: Path) -> None:
    # pip is slow to give up on a network that is not there.
    result = process.run(
        argv, cwd=scratch, env={"PIP_RETRIES": "2", **os.environ}, timeout=_SECONDS
    )
    if not result.ok:
        raise AutomatonError(
            f"The release cannot be built: {Path(argv[0]).name} {result.explain()}",
            "Check the network and the free space, then try again. Nothing was switched.",
        )
