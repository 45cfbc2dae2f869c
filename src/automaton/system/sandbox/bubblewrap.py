"""Linux namespaces, through bubblewrap."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from automaton.system import process
from automaton.system.sandbox import node_modules
from automaton.system.sandbox.keystores import listening_sockets
from automaton.system.sandbox.policy import (
    PRIVATE_TEMPORARY,
    Access,
    Policy,
    access_to,
    gpu_devices,
)
from automaton.system.text import one_line

_BASE = (
    *("--ro-bind", "/", "/"),
    *("--dev", "/dev"),
    *("--proc", "/proc"),
    *("--tmpfs", "/tmp", "--dir", PRIVATE_TEMPORARY),
    *("--cap-drop", "ALL"),
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session"),
)
_ENTRANCE = Path(__file__).with_name("network_entrance.py")
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_IN_TMP = re.compile(r"(?<![\w.-])/tmp/[\w+@%=~-][\w+@%=~.-]*")


class Bubblewrap:
    name = "bubblewrap"
    mounts = True
    contains = True

    def problem(self) -> str | None:
        if not shutil.which("bwrap"):
            return "bubblewrap is not installed"
        probe = process.run(["bwrap", *_BASE, "--unshare-net", "/bin/sh", "-c", ":"], timeout=30)
        return None if probe.ok else f"bubblewrap cannot start ({one_line(probe.err)})"

    def remedy(self) -> str:
        if not (program := shutil.which("bwrap")):
            return "Install bubblewrap."
        if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
            profile = f"abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}"
            return (
                "AppArmor keeps bubblewrap from starting. Give it a profile: "
                f"echo {shlex.quote(profile)}"
                " | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
            )
        return "Let bubblewrap make user namespaces, which a container or a sysctl may forbid."

    def warning(self) -> None:
        return None

    def passage_gap(self) -> None:
        return None

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        if passage := policy.passage:
            # As text, since the tree may cover the place where Automaton's own files are.
            entrance = [os.path.realpath(sys.executable), "-I", "-S", "-c", _ENTRANCE.read_text()]
            argv = [*entrance, *map(str, (passage.door, *passage.ports)), "--", *argv]
        # A mount covers those made before it, so outer folders go first.
        mounts = sorted(_mounts(policy), key=lambda mount: len(Path(mount[-1]).parts))
        return [
            shutil.which("bwrap") or "bwrap",
            *_BASE,
            *(() if policy.network else ("--unshare-net",)),
            *(word for mount in mounts for word in mount),
            *("--chdir", str(policy.project), "--"),
            *argv,
        ]


def _mounts(policy: Policy) -> Iterator[tuple[str, ...]]:
    named = sorted(set(_IN_TMP.findall(policy.named)))
    for folder in named:
        yield ("--ro-bind-try", folder, folder)
    for device in gpu_devices():
        yield ("--dev-bind-try", str(device), str(device))
    for path in (*policy.hidden, *_sockets(policy, named)):
        if os.path.lexists(path) and not path.is_relative_to(policy.project):
            yield ("--tmpfs", str(path)) if path.is_dir() else ("--ro-bind", os.devnull, str(path))
    for path in policy.readable:
        yield ("--ro-bind-try", str(path), str(path))
    rules = policy.rules() if policy.links else {}
    for link in policy.links:
        if not access_to(link.parent, rules) and not link.is_relative_to(policy.project):
            yield ("--symlink", str(link.readlink()), str(link))
    for path in policy.writable:
        yield ("--bind-try", str(path), str(path))
    yield ("--bind", str(policy.tree), str(policy.project))
    for place, source in policy.shown.items():
        yield from _shown(place, source)


def _shown(place: Path, source: Path) -> Iterator[tuple[str, ...]]:
    """Read-only, but for the caches that node's tools keep among their packages."""
    caches = node_modules.CACHES if source.name == "node_modules" else ()
    present = [name for name in caches if (source / name).is_dir()]
    if caches and node_modules.lacks_cache(source):
        # No mount point can be made in the user's folder.
        yield ("--tmpfs", str(place))
        for entry in source.iterdir():
            if entry.is_symlink():
                yield ("--symlink", str(entry.readlink()), str(place / entry.name))
            elif entry.name not in caches:
                yield ("--ro-bind", str(entry), str(place / entry.name))
    else:
        yield ("--ro-bind", str(source), str(place))
        yield from (("--tmpfs", str(place / name)) for name in present)


def _sockets(policy: Policy, named: list[str]) -> list[Path]:
    """A read-only mount does not stop a connection, so the sockets in sight are covered."""
    private = {Path("/tmp"): Access.NONE, Path("/dev"): Access.NONE}
    rules = private | dict.fromkeys(map(Path, named), Access.READ) | policy.rules()
    return [path for path in listening_sockets() if access_to(path, rules) == Access.READ]
