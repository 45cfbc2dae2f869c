"""An HTTP proxy that reaches only the listed hosts. It opens no TLS, and lives for one command.

Where the command has a network of its own, `system/sandbox/network_entrance.py` listens there
and hands its sockets over. A socket stays in the network that made it, so no relay is needed.
"""

import math
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from urllib.parse import urlsplit

from automaton.system.network import upstream
from automaton.system.network.hosts import LOOPBACK, Host, parse_host
from automaton.system.sandbox.policy import Passage

_MOST_CONNECTIONS = 256
_MOST_NOTED = 50
_CHUNK = 2**17
_OF_ONE_HOP = (b"proxy-authorization", b"proxy-connection", b"connection", b"keep-alive")


class Proxy:
    def __init__(self, allowed: Sequence[Host]) -> None:
        self._allowed = allowed
        self.refused: list[Host] = []
        self.unreached: dict[Host, str] = {}
        """The listed hosts to which the last connection failed, and why."""
        self._sockets: set[socket.socket] = set()
        self._room = threading.Semaphore(_MOST_CONNECTIONS)

    @contextmanager
    def serving(self) -> Iterator[Passage]:
        listener = socket.create_server(("127.0.0.1", 0))
        ours, theirs = socket.socketpair()
        ports = sorted({host.port or 0 for host in self._allowed if host.is_local})
        passage = Passage(listener.getsockname()[1], ports, theirs.fileno())
        self._start(listener, partial(self._accept, self._answer))
        if sys.platform == "linux":
            self._start(ours, partial(self._take_listeners, passage))
        try:
            with theirs:
                yield passage
        finally:
            # On macOS only a connection wakes a thread that waits for one.
            sockets, self._sockets = self._sockets, set()
            with suppress(OSError):
                socket.create_connection(listener.getsockname(), 1).close()
            for each in list(sockets):
                _shut(each)
            ours.close()

    def _start(self, own: socket.socket, work: Callable[[socket.socket], None]) -> None:
        def run() -> None:
            with suppress(OSError, ValueError), own:
                work(own)
            self._sockets.discard(own)

        self._sockets.add(own)
        threading.Thread(target=run, daemon=True).start()

    def _take_listeners(self, passage: Passage, door: socket.socket) -> None:
        for handle in socket.recv_fds(door, 1, 250)[1]:
            listener = socket.socket(fileno=handle)
            port = listener.getsockname()[1]
            answer = self._answer if port == passage.proxy else partial(self._forward, port)
            self._start(listener, partial(self._accept, answer))

    def _accept(self, answer: Callable[[socket.socket], None], listener: socket.socket) -> None:
        def in_turn(client: socket.socket) -> None:
            try:
                answer(client)
            finally:
                self._room.release()

        while listener in self._sockets and self._room.acquire():
            with ExitStack() as unless_answered:
                unless_answered.callback(self._room.release)
                self._start(listener.accept()[0], in_turn)
                unless_answered.pop_all()

    def _forward(self, port: int, client: socket.socket) -> None:
        """A local model is at its usual address, so it needs no CLI to know of proxies."""
        host = Host(LOOPBACK, port)
        self._relay(client, self._reach(host, partial(upstream.connect, host)))

    def _answer(self, client: socket.socket) -> None:
        request, *headers = upstream.read_head(client)
        method, target, _ = request.decode("ascii").split(" ")
        is_tunnel = method == "CONNECT"
        if not (host := parse_host(target)) or not host.port:
            return _reply(client, "400 Bad Request", f"{target} is no address.")
        if "*" in host.name or not any(each.covers(host) for each in self._allowed):
            if host not in self.refused and len(self.refused) < _MOST_NOTED:
                self.refused.append(host)
            return _reply(client, "403 Forbidden", f"Automaton: {host} is not in agent.hosts.")
        most = math.inf
        if not is_tunnel and upstream.users_proxy("http", host):
            # The user's proxy would take whatever follows the body for a request to any host.
            if (length := _length_of(headers)) is None:
                return _reply(client, "411 Length Required", "The request has no clear length.")
            most = length
        connect = partial(upstream.tunnel if is_tunnel else partial(_ask, request, headers), host)
        try:
            server = self._reach(host, connect)
        except OSError as error:
            return _reply(client, "502 Bad Gateway", f"Cannot connect to {host}: {error}.")
        if is_tunnel:
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        return self._relay(client, server, most)

    def _reach(self, host: Host, connect: Callable[[], socket.socket]) -> socket.socket:
        try:
            server = connect()
        except OSError as error:
            self.unreached[host] = error.strerror or str(error)
            raise
        self.unreached.pop(host, None)
        return server

    def _relay(self, client: socket.socket, server: socket.socket, most: float = math.inf) -> None:
        for each in (client, server):
            each.settimeout(None)
            # A model's answer comes in small pieces, and none of them is to wait for the next.
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sockets.add(server)
        with server:
            outward = threading.Thread(target=_pump, args=(client, server, most), daemon=True)
            outward.start()
            _pump(server, client)
            outward.join()
        self._sockets.discard(server)


def _ask(request: bytes, headers: list[bytes], host: Host) -> socket.socket:
    """Pass on a plain request. It is its connection's only one: the next may be for elsewhere."""
    method, target, version = request.split(b" ")
    lines = [line for line in headers if line.partition(b":")[0].lower() not in _OF_ONE_HOP]
    lines.append(b"Connection: close")
    parts = urlsplit(target)
    path = (parts.path or b"/") + (b"?" + parts.query if parts.query else b"")
    if proxy := upstream.users_proxy("http", host):
        server = upstream.connect_to_proxy(proxy)
        path = b"http://" + host.address.encode() + path
        lines += upstream.login_at(proxy)
    else:
        server = upstream.connect(host)
    server.sendall(upstream.head_of([b" ".join([method, path, version]), *lines]))
    return server


def _length_of(headers: list[bytes]) -> int | None:
    fields = [line.lower().partition(b":") for line in headers]
    lengths = [value.strip() for name, _, value in fields if name == b"content-length"] or [b"0"]
    is_odd = any(name == b"transfer-encoding" or name != name.strip() for name, _, _ in fields)
    return None if is_odd or len(lengths) > 1 or not lengths[0].isdigit() else int(lengths[0])


def _pump(source: socket.socket, target: socket.socket, most: float = math.inf) -> None:
    try:
        while most and (chunk := source.recv(int(min(most, _CHUNK)))):
            target.sendall(chunk)
            most -= len(chunk)
        if most:
            socket.socket.shutdown(target, socket.SHUT_WR)
    except OSError:
        _shut(source)
        _shut(target)


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _reply(client: socket.socket, status: str, words: str) -> None:
    body = f"{words}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)
    # To close with a request's body unread would reset the connection, and lose the answer.
    client.shutdown(socket.SHUT_WR)
    client.settimeout(upstream.SECONDS)
    while client.recv(_CHUNK):
        pass
