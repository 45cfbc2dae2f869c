"""Connecting to a host as the user's own programs would: directly, or through their proxy."""

import base64
import socket
import ssl
import urllib.request
from urllib.parse import SplitResult, unquote, urlsplit

from automaton.system.network.hosts import Host

SECONDS = 30
_LONGEST_HEAD = 2**16


def users_proxy(scheme: str, host: Host) -> SplitResult | None:
    proxies = urllib.request.getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or host.is_local or urllib.request.proxy_bypass(host.address):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


def connect(host: Host) -> socket.socket:
    return socket.create_connection((host.name, host.port or 443), SECONDS)


def connect_to_proxy(proxy: SplitResult) -> socket.socket:
    if proxy.scheme not in ("http", "https"):
        raise OSError(f"your proxy speaks {proxy.scheme}; set HTTPS_PROXY to one that speaks HTTP")
    name, is_secure = proxy.hostname or "", proxy.scheme == "https"
    connection = connect(Host(name, proxy.port or (443 if is_secure else 80)))
    if is_secure:
        return ssl.create_default_context().wrap_socket(connection, server_hostname=name)
    return connection


def login_at(proxy: SplitResult) -> list[bytes]:
    """The header for a proxy whose address has a name and a password."""
    if proxy.username is None:
        return []
    login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return [b"Proxy-Authorization: Basic " + base64.b64encode(login.encode())]


def tunnel(host: Host) -> socket.socket:
    if not (proxy := users_proxy("http" if host.port == 80 else "https", host)):
        return connect(host)
    connection = connect_to_proxy(proxy)
    target = host.address.encode()
    lines = [b"CONNECT %s HTTP/1.1" % target, b"Host: " + target, *login_at(proxy)]
    try:
        connection.sendall(head_of(lines))
        status = read_head(connection)[0].decode(errors="replace").partition(" ")[2]
        if not status.startswith("2"):
            raise OSError(f"your proxy {proxy.hostname} answered {status}")
    except OSError:
        connection.close()
        raise
    return connection


def head_of(lines: list[bytes]) -> bytes:
    return b"\r\n".join([*lines, b"", b""])


def read_head(connection: socket.socket) -> list[bytes]:
    """The lines of an HTTP message's head. Not a byte of what follows it is taken."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _LONGEST_HEAD or not (byte := connection.recv(1)):
            raise OSError("the connection ended early")
        head += byte
    return bytes(head[:-4]).splitlines() or [b""]
