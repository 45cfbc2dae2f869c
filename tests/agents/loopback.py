"""In a new network namespace: hand a listening socket to the model server, then run a command."""

import os
import socket
import subprocess
import sys

door, port, *argv = sys.argv[1:]
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
subprocess.run(["ip", "address", "add", "192.0.2.1/32", "dev", "lo"], check=True)
with (
    socket.create_server(("", int(port))) as listener,
    socket.socket(socket.AF_UNIX) as server,
):
    server.connect(door)
    socket.send_fds(server, [b"!"], [listener.fileno()])
    server.recv(1)
os.execvp(argv[0], argv)
