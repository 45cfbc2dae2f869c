"""A list of hosts, as people write it. Pure."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

LOOPBACK = "localhost"
_LOCAL = (LOOPBACK, "127.0.0.1", "::1", "0.0.0.0")
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_NAME = re.compile(r"[a-z\d_*-]+(\.[a-z\d_*-]+)*|[\da-f.]*:[\da-f:.]+")


class Host(NamedTuple):
    name: str
    port: int | None = None
    """None stands for every port."""

    def __str__(self) -> str:
        return self.address.removesuffix(":443").removesuffix(":80")

    @property
    def address(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    @property
    def is_local(self) -> bool:
        return self.name in _LOCAL

    def covers(self, other: "Host") -> bool:
        """`*.` at the start stands for any subdomains, and another `*` for a part of one label."""
        pattern = re.sub(r"^\\\*(?=\\\.|$)", ".+", re.escape(self.name)).replace(r"\*", "[^.]*")
        is_named = (self.is_local and other.is_local) or re.fullmatch(pattern, other.name)
        return bool(is_named) and self.port in (None, other.port)


def parse_host(text: str) -> Host | None:
    """From `NAME`, `NAME:PORT` or a whole address. None if it is none of those."""
    text = re.sub(r"^\.", "*.", text.strip())
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        name = (parts.hostname or "").removesuffix(".").encode("idna").decode()
        port = parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        return None
    return Host(name, port) if _NAME.fullmatch(name) else None


def parse_hosts(texts: Iterable[str]) -> list[Host]:
    return list(dict.fromkeys(filter(None, map(parse_host, texts))))
