"""Linux's Landlock, which needs neither a program nor a namespace.

It can only grant, and a grant covers all that is below it. So a folder with something hidden
inside is granted entry by entry.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from automaton.system.sandbox.policy import Access, Policy, access_to, gpu_devices

_ENTRANCE = Path(__file__).with_name("landlock_entrance.py")
# Root could read any file from the disk's device, so /dev is closed but for these.
_DEVICES = "null zero full random urandom tty ptmx pts shm"
_OLDEST, _TCP = 3, 4
_GAPS = {
    4: "TCP connections",
    6: "signals to your other processes",
    9: "connections to local sockets, such as Docker's",
    10: "UDP",
}


class Landlock:
    name = "Landlock"
    mounts = False
    contains = False

    def problem(self) -> str | None:
        if _version() < 1:
            return "this kernel offers no Landlock"
        # Before that, a confined command can still empty any file.
        return "Landlock needs Linux 6.2 or newer" if _version() < _OLDEST else None

    def warning(self) -> str | None:
        return describe_gaps(_version())

    def passage_gap(self) -> str:
        if _version() < _TCP:
            return "this kernel's Landlock cannot keep a program from going around the proxy"
        return "Landlock goes by port, so the proxy's and a local model's are open on any host"

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        devices = [*(Path("/dev", name) for name in _DEVICES.split()), *gpu_devices()]
        rules = {Path("/dev"): Access.NONE} | dict.fromkeys(devices, Access.WRITE) | policy.rules()
        granted = [f"{access.name[0]}{path}" for path, access in grants(rules)]
        granted += [f"P{port}" for port in policy.passage.ports] if policy.passage else []
        network = "online" if policy.network else "offline"
        return [sys.executable, "-I", "-S", str(_ENTRANCE), network, *granted, "--", *argv]


def _version() -> int:
    from automaton.system.sandbox.landlock_entrance import version

    return version()


def describe_gaps(version: int) -> str | None:
    if gaps := [gap for closed_in, gap in _GAPS.items() if version < closed_in]:
        return f"This kernel's Landlock does not stop {'; '.join(gaps)}. Bubblewrap does."
    return None


def grants(rules: dict[Path, Access]) -> Iterator[tuple[Path, Access]]:
    """Grants that together give what `rules` give, where the deepest rule holds."""
    rules = {path: access for path, access in rules.items() if access or os.path.lexists(path)}
    least: dict[str, Access] = {}
    for path, access in rules.items():
        for folder in map(str, path.parents):
            least[folder] = min(access, least.get(folder, access))
    own = {str(path) for path in rules}

    def within(path: str, access: Access) -> Iterator[tuple[Path, Access]]:
        if whole := min(access, least.get(path, access)):
            yield Path(path), whole
        if whole < access:
            with suppress(OSError), os.scandir(path) as entries:
                for entry in entries:
                    # A link is judged by what it leads to.
                    if entry.path not in own and not entry.is_symlink():
                        yield from within(entry.path, access)

    for path in {Path("/"), *rules}:
        yield from within(str(path), access_to(path, rules))
