"""Confines its own process with Landlock, then becomes the command.

Usage: landlock_entrance.py online|offline [Rpath|Wpath|Pport]... -- COMMAND...
It runs before every command, so it imports next to nothing. See landlock(7) for the numbers.
"""

import ctypes
import os
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH, _ASK_VERSION, _NO_NEW_PRIVILEGES, _CAPABILITIES_V3 = 1, 1, 38, 0x20080522
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_TRUNCATE, _IOCTL, _CONNECT_SOCKET = 1 << 14, 1 << 15, 1 << 16
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL | _CONNECT_SOCKET
_NET_PORT, _CONNECT_TCP, _SEND_UDP = 2, 2, 8
_ABSTRACT_SOCKETS_AND_SIGNALS = 3
_SIGPIPE, _SIGXFSZ = 13, 25

# Windows has no handle for "this program", and an installation imports every module as a test.
_libc = ctypes.CDLL("msvcrt" if os.name == "nt" else None, use_errno=True)


def _syscall(*arguments: int | bytes | None) -> int:
    return int(_libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def version() -> int:
    """Below 1 where the kernel has no Landlock, or it is switched off."""
    return _syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        place = os.open(path, os.O_PATH)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(place).st_mode):
        rights &= _FOR_FILES
    _checked(_syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0))
    os.close(place)


def _confine(online: bool, grants: list[str]) -> None:
    known = version()
    everything = (1 << (15 + (known >= 5) + (known >= 9))) - 1
    network = 0 if online else _CONNECT_TCP * (known >= 4) | _SEND_UDP * (known >= 10)
    handled = struct.pack("=QQQ", everything, network, _ABSTRACT_SOCKETS_AND_SIGNALS * (known >= 6))
    ruleset = _checked(_syscall(_CREATE_RULESET, handled, len(handled), 0))
    # Programs list the folders above their own, so names stay visible everywhere.
    _grant(ruleset, "/", _READ_DIR)
    for grant in grants:
        if grant[0] != "P":
            _grant(ruleset, grant[1:], everything if grant[0] == "W" else _EXECUTE | _READ_FILE)
        elif network & _CONNECT_TCP:
            port = struct.pack("=QQ", _CONNECT_TCP, int(grant[1:]))
            _checked(_syscall(_ADD_RULE, ruleset, _NET_PORT, port, 0))
    _checked(_libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _checked(_libc.capset(struct.pack("=Ii", _CAPABILITIES_V3, 0), bytes(24)))
    _checked(_syscall(_RESTRICT_SELF, ruleset, 0))


def main(arguments: list[str]) -> None:
    end = arguments.index("--")
    command = arguments[end + 1 :]
    # Python ignores these, and the command would inherit that.
    for number in (_SIGPIPE, _SIGXFSZ):
        _libc.signal(number, None)
    try:
        _confine(arguments[0] == "online", arguments[1:end])
        os.execvp(command[0], command)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main(sys.argv[1:])
