"""The store: one SQLite file for each loop, and one for the machine.

A loop's store has three parts. The record is what happened, and could go on elsewhere. What is
local holds only on this machine, such as an approval. The cache can be worked out again.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from automaton import paths
from automaton.errors import AutomatonError
from automaton.system.files import Busy, write_atomic
from automaton.system.text import fingerprint

FORMAT = 2
_SCHEMA = """
    CREATE TABLE documents (name TEXT PRIMARY KEY, body BLOB, old_file BLOB);
    CREATE TABLE log (line INTEGER PRIMARY KEY, iteration INT, segment INT, size INT, body BLOB);
    CREATE INDEX by_iteration ON log (iteration);
    CREATE INDEX by_segment ON log (segment, size);
    CREATE TABLE cache (name TEXT, key TEXT, body BLOB, UNIQUE (name, key));
    CREATE TABLE written (path BLOB PRIMARY KEY, mode INT, content BLOB)
"""
_WAIT_SECONDS = 60
_OPEN = threading.local()

T = TypeVar("T")


class Damaged(AutomatonError):
    """Something that was stored cannot be understood."""


class Document(Struct, Generic[T], frozen=True):
    """A value under a name that starts with `record/` or `local/`. It begins as `kind()`."""

    name: str
    kind: type[T]


class Cache(Struct, Generic[T], frozen=True):
    """A finding, kept under the facts that it rests on. Only the latest `kept` stay."""

    name: str
    kind: type[T]
    kept: int = 1


class Store:
    """Safe in threads and across processes. One that was never written reads as empty."""

    def __init__(self, path: Path | None, on_commit: Callable[[], None] = lambda: None) -> None:
        self.path, self._on_commit = path, on_commit
        self._memory = None if path else _in_memory()
        self.refusal: Busy | None = None
        """Why it takes no writes."""

    def read(self, document: Document[T]) -> T:
        query = "SELECT body, old_file FROM documents WHERE name = ?"
        for body, old_file in self.query(query, document.name):
            if old_file:
                # It was damaged when the loop was upgraded, and may have been mended since.
                return read_file(Path(os.fsdecode(old_file)), document.kind) or document.kind()
            return _decoded(body, document.kind, f"{document.name} in {self.path}")
        return document.kind()

    def write(self, document: Document[T], value: T) -> None:
        with self.transaction():
            body = msgspec.json.encode(value)
            self.query("REPLACE INTO documents VALUES (?, ?, NULL)", document.name, body)

    @contextmanager
    def editing(self, document: Document[T]) -> Iterator[T]:
        with self.transaction():
            before = msgspec.json.encode(value := self.read(document))
            yield value
            if msgspec.json.encode(value) != before:
                self.write(document, value)

    def cached(self, cache: Cache[T], *facts: object) -> T | None:
        query = "SELECT body FROM cache WHERE name = ? AND key = ?"
        for (body,) in self.query(query, cache.name, fingerprint(ascii(facts), 32)):
            # Another release may have kept it in another shape.
            with suppress(ValueError):
                return msgspec.json.decode(body, type=cache.kind)
        return None

    def cache(self, cache: Cache[T], value: T, *facts: object) -> None:
        row = (cache.name, fingerprint(ascii(facts), 32), msgspec.json.encode(value))
        with self.transaction():
            self.query("REPLACE INTO cache VALUES (?, ?, ?)", *row)
            old = "SELECT rowid FROM cache WHERE name = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            self.query(f"DELETE FROM cache WHERE rowid IN ({old})", cache.name, cache.kept)

    def forget(self, *names: str) -> None:
        """Drop the caches of these names, or all."""
        with self.transaction():
            for name in names or ["%"]:
                self.query("DELETE FROM cache WHERE name LIKE ?", name)

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._connected(writing=False) as connection:
            return connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes, or none. A transaction inside another is a part of it."""
        if self.refusal:
            raise self.refusal
        with self._connected(writing=True) as connection:
            if connection.in_transaction:
                yield
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not _format_of(connection):
                    _create(connection)
                yield
            changed = connection.total_changes
        if changed:
            self._on_commit()

    def copy_to(self, path: Path) -> None:
        with self._connected(writing=False) as connection, closing(_open(path)) as copy:
            connection.backup(copy)

    @contextmanager
    def _connected(self, writing: bool) -> Iterator[sqlite3.Connection]:
        """No connection outlives its work, so no fork, thread or deletion meets a stale one."""
        if connection := self._memory or vars(_OPEN).get(str(self.path)):
            yield connection
            return
        assert self.path
        try:
            connection = _open(self.path) if writing or self.path.exists() else _in_memory()
            if not writing and not _format_of(connection):
                connection.close()
                connection = _in_memory()
            vars(_OPEN)[str(self.path)] = connection
            yield connection
        except sqlite3.Error as error:
            raise _explained(self.path, error) from None
        finally:
            vars(_OPEN).pop(str(self.path), None)
            if connection:
                connection.close()


def _open(path: Path) -> sqlite3.Connection:
    if not path.exists():
        # It can hold an agent's key.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    # A rollback journal, unlike a write-ahead log, needs no shared memory, which a home on a
    # network may lack. EXTRA makes a commit outlast a power cut.
    connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
    if (found := _format_of(connection)) > FORMAT:
        connection.close()
        raise newer(path, found)
    return connection


def _in_memory() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    _create(connection)
    return connection


def _create(connection: sqlite3.Connection) -> None:
    for statement in (*_SCHEMA.split(";"), f"PRAGMA user_version = {FORMAT}"):
        connection.execute(statement)


def _format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _explained(path: Path, error: sqlite3.Error) -> Exception:
    match error.sqlite_errorname.split("_")[1]:
        case "CORRUPT" | "NOTADB":
            return Damaged(
                f"{path} is damaged: {error}.",
                "Restore it from a backup, or move it away. A loop then starts from the log in "
                "its project, and needs your approval again.",
            )
        case "BUSY":
            return AutomatonError(f"Another process holds {path}.", "Try again when it ends.")
        case "FULL" | "IOERR" | "CANTOPEN" | "READONLY" | "PERM":
            remedy = "Free some space, or check that you may write there. Then try again."
            return AutomatonError(f"{path} cannot be used: {error}.", remedy)
    return error


def newer(path: Path, found: int) -> AutomatonError:
    cause = f"{path} was written by a newer Automaton (format {found})."
    return AutomatonError(cause, "Run `automaton --update`.")


def _decoded(body: bytes, kind: type[T], source: object) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except ValueError as error:
        raise Damaged(f"{source} is damaged: {error}.", "Restore it, or delete it.") from None


def read_file(path: Path, kind: type[T]) -> T | None:
    """JSON that has to be a file of its own. None if there is no such file."""
    try:
        return _decoded(path.read_bytes(), kind, path)
    except FileNotFoundError:
        return None


def write_file(path: Path, value: object) -> None:
    write_atomic(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def machine_store() -> Store:
    """What holds for all loops together, or outlives one."""
    return Store(paths.state_dir() / "machine.sqlite")


def machine_lock(name: str) -> Path:
    return paths.state_dir() / f"{name}.lock"
