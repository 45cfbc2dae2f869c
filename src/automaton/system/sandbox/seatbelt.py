"""macOS's sandbox, through `sandbox-exec`. In its profiles the last rule that matches holds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from automaton.system import process
from automaton.system.sandbox.policy import Access, Policy
from automaton.system.text import one_line

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper)$"))
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(deny signal)
(allow signal (target same-sandbox))
(deny lsopen)
(deny appleevent-send)
(deny job-creation)
(deny network-outbound)"""
_ONLINE = """\
(allow network-outbound (remote ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))"""
_OFFLINE = '(allow network-outbound (remote ip "localhost:*"))'


class Seatbelt:
    name = "sandbox-exec"
    mounts = False
    contains = False

    def problem(self) -> str | None:
        if not Path(_PROGRAM).exists():
            return f"{_PROGRAM} is missing"
        nowhere = Path("/var/empty")
        trial = self.wrap(["/usr/bin/true"], Policy(nowhere, nowhere, True, hidden=[nowhere / "x"]))
        probe = process.run(trial, timeout=30)
        return None if probe.ok else f"sandbox-exec cannot start ({one_line(probe.err)})"

    def warning(self) -> None:
        return None

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        # Paths go in as parameters, so that no name can be read as a rule.
        paths = (f"P{number}={path}" for number, path in enumerate(policy.rules()))
        parameters = [word for path in paths for word in ("-D", path)]
        return [_PROGRAM, "-p", "\n".join(_profile(policy)), *parameters, "--", *argv]


def _profile(policy: Policy) -> Iterator[str]:
    yield _BASE
    yield _ONLINE if policy.network else _OFFLINE
    for number, access in enumerate(policy.rules().values()):
        place = f'(subpath (param "P{number}"))'
        # Only contents are denied: the way to a workspace leads through a hidden folder.
        yield f"({'allow' if access else 'deny'} file-read-data {place})"
        yield f"({'allow' if access == Access.WRITE else 'deny'} file-write* {place})"
        if access == Access.WRITE:
            yield f"(allow network-outbound {place})"
