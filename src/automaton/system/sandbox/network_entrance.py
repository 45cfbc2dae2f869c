"""In a network of its own: listens on the loopback, hands the sockets out, and becomes the command.

Usage: network_entrance.py DOOR PORT... -- COMMAND...
DOOR is the number of an inherited socket, at whose other end Automaton's proxy waits.
"""

import os
import signal
import socket
import sys
from contextlib import suppress


def main(arguments: list[str]) -> None:
    end = arguments.index("--")
    (door, *ports), command = map(int, arguments[:end]), arguments[end + 1 :]
    listeners = []
    for port in ports:
        for address, family in (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)):
            # The machine may have no IPv6.
            with suppress(OSError):
                listeners.append(socket.create_server((address, port), family=family))
    with socket.socket(fileno=door) as outside:
        socket.send_fds(outside, [b"!"], [each.fileno() for each in listeners])
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    main(sys.argv[1:])
