"""Small JSON files that Automaton alone writes: typed, versioned and replaced atomically."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from automaton.errors import AutomatonError
from automaton.system.files import locked, write_atomic

VERSION = 1


class Stored(msgspec.Struct, kw_only=True):
    version: int = VERSION


class Damaged(AutomatonError):
    """A stored file cannot be understood."""


S = TypeVar("S", bound=Stored)


def read(path: Path, kind: type[S]) -> S | None:
    """What `path` holds, or None if there is no such file."""
    try:
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=Stored).version
        if version > VERSION:
            raise AutomatonError(
                f"{path} was written by a newer Automaton (format {version}).",
                "Run `automaton --update`.",
            )
        return msgspec.json.decode(content, type=kind)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise Damaged(f"{path} is damaged: {error}.", "Restore it, or delete it.") from None


def read_cache(path: Path, kind: type[S]) -> S | None:
    """Like `read`, for what can be worked out again."""
    try:
        return read(path, kind)
    except AutomatonError:
        return None


def encoded(value: Stored) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write(path: Path, value: Stored) -> None:
    write_atomic(path, encoded(value))


@contextmanager
def editing(path: Path, kind: type[S], save: Callable[[Path, Stored], None] = write) -> Iterator[S]:
    """Read, change and write under a lock, so that no other process's change is lost."""
    with locked(path.with_name(f"{path.name}.lock")):
        value = read(path, kind) or kind()
        yield value
        save(path, value)
