"""macOS's sandbox, through `sandbox-exec`. In its profiles the last rule that matches holds."""

import os
from collections.abc import Iterator, Mapping, Sequence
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
(deny process-info*)
(allow process-info* (target same-sandbox))
(deny mach-priv-task-port)
(allow mach-priv-task-port (target same-sandbox))
(deny user-preference-write)
(deny lsopen)
(deny appleevent-send)
(deny job-creation)
(deny network-outbound)
(deny mach-lookup)"""
# A service that runs outside would act for the command: read the clipboard, fetch an address.
_SERVICES = """
    audio.systemsoundserver bsd.dirhelper coreservices.launchservicesd
    distributed_notifications@Uv3 FontObjectsServer fonts logd lsd.mapdb PowerManagement.control
    SecurityServer securityd.xpc system.logger system.notification_center
    system.opendirectoryd.libinfo system.opendirectoryd.membership
    cfprefsd.agent cfprefsd.daemon FSEvents MTLCompilerService
""".split()
# TLS in Go and Rust asks the first, and HTTP clients ask the others for the system's proxy.
_ONLINE_SERVICES = """
    trustd trustd.agent ocspd SystemConfiguration.configd SystemConfiguration.DNSConfiguration
""".split()
_ONLINE = """\
(allow network-outbound (remote ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd"))"""
# Without a template, macOS's own goes to a folder that all of the user's programs share.
_MKTEMP = """#!/bin/sh
flags= prefix=tmp
for word; do
    case $flags:$word in
    *-t:*) flags=${flags%-t} prefix=$word ;;
    *:-d | *:-q | *:-u | *:-t) flags="$flags $word" ;;
    *:-dt | *:-qt | *:-ut) flags="$flags ${word%t} -t" ;;
    *) exec /usr/bin/mktemp "$@" ;;
    esac
done
exec /usr/bin/mktemp $flags "$TMPDIR/$prefix.XXXXXXXXXX"
"""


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

    def passage_gap(self) -> None:
        return None

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        # Paths go in as parameters, so that no name can be read as a rule.
        paths = [f"P{number}={path}" for number, path in enumerate(policy.rules())]
        paths += [f"A{number}={path}" for number, path in enumerate(_above(policy))]
        parameters = [word for path in paths for word in ("-D", path)]
        return [_PROGRAM, "-p", "\n".join(_profile(policy)), *parameters, "--", *argv]


def furnish_for_macos(temporary: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables with which the Mac's own tools keep to what the profile allows."""
    (programs := temporary / ".bin").mkdir(exist_ok=True)
    (programs / "mktemp").write_text(_MKTEMP)
    (programs / "mktemp").chmod(0o755)
    # Java's loopback is else an IPv4 address inside an IPv6 one, which `localhost` does not match.
    java = f"-Djava.net.preferIPv4Stack=true -Djava.io.tmpdir={temporary}"
    return {
        "PATH": f"{programs}{os.pathsep}{variables['PATH']}",
        "JAVA_TOOL_OPTIONS": f"{java} {variables.get('JAVA_TOOL_OPTIONS', '')}".strip(),
        "CLANG_MODULE_CACHE_PATH": str(temporary / "modules"),
        "xcrun_db": str(temporary / "xcrun_db"),
    }


def _profile(policy: Policy) -> Iterator[str]:
    yield _BASE
    services = [*_SERVICES, *(_ONLINE_SERVICES if policy.network or policy.passage else ())]
    yield from (f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in services)
    if policy.network:
        yield _ONLINE
    else:
        is_narrow = policy.passage and 0 not in policy.passage.local
        for port in policy.passage.ports if policy.passage and is_narrow else ["*"]:
            yield f'(allow network-outbound (remote ip "localhost:{port}"))'
    for number, access in enumerate(policy.rules().values()):
        place = f'(subpath (param "P{number}"))'
        # Only contents are denied: the way to a workspace leads through a hidden folder.
        yield f"({'allow' if access else 'deny'} file-read-data {place})"
        yield f"({'allow' if access == Access.WRITE else 'deny'} file-write* {place})"
        if access == Access.WRITE:
            yield f"(allow network-outbound (remote unix-socket {place}))"
    for number, _ in enumerate(_above(policy)):
        yield f'(allow file-read-data (literal (param "A{number}")))'


def _above(policy: Policy) -> list[Path]:
    """bun lists each folder on the way to those in which it works. That shows only names."""
    return sorted({folder for path in (policy.tree, *policy.writable) for folder in path.parents})
