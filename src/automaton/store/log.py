"""The log: one line for each iteration, and another whenever its outcome changes."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.store.database import Store
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.runs import Run

SEGMENT_BYTES = 2**19
"""Past this size, `.state.log` is renamed and begun again."""
_DECODER = msgspec.json.Decoder(Iteration)
_LATEST = """
    SELECT body FROM log WHERE line IN
    (SELECT max(line) FROM log GROUP BY iteration ORDER BY iteration DESC LIMIT ?)
    ORDER BY iteration
"""


def record(loop: Loop, iteration: Iteration) -> None:
    line = msgspec.json.encode({"version": 1, **msgspec.to_builtins(iteration)})
    with (store := loop.store).transaction():
        segment, size = end_of_log(store)
        if size > SEGMENT_BYTES:
            segment, size = segment + 1, 0
        row = (iteration.iteration or 0, segment, size + len(line) + 1, line)
        store.query("INSERT INTO log VALUES (NULL, ?, ?, ?, ?)", *row)


def end_of_log(store: Store) -> tuple[int, int]:
    """The number of the last file of the view, and its size."""
    rows = store.query("SELECT segment, size FROM log ORDER BY line DESC LIMIT 1")
    return rows[0] if rows else (1, 0)


def history(loop: Loop, last: int | None = None) -> list[Iteration]:
    """The iterations, or the `last` of them, oldest first and each with its latest outcome."""
    return [_DECODER.decode(body) for (body,) in loop.store.query(_LATEST, last or -1)]


def newest_first(loop: Loop) -> Iterator[Iteration]:
    """Each iteration with its latest outcome, by when that was logged. It reads as it goes."""
    query = "SELECT line, iteration, body FROM log WHERE line < ? ORDER BY line DESC LIMIT 50"
    line, seen = 2**62, set()
    while rows := loop.store.query(query, line):
        line = rows[-1][0]
        for _, number, body in rows:
            if number not in seen:
                seen.add(number)
                yield _DECODER.decode(body)


def standing_landings(loop: Loop, last: int = 200) -> list[Iteration]:
    """Those of the latest iterations that have landed and were not taken back, oldest first."""
    return [e for e in history(loop, last) if e.outcome == "landed" and e.commit and e.baseline]


def logged(loop: Loop, number: int | None) -> Iteration | None:
    query = "SELECT body FROM log WHERE iteration = ? ORDER BY line DESC LIMIT 1"
    rows = loop.store.query(query, number) if number and abs(number) < 2**62 else []
    return _DECODER.decode(rows[0][0]) if rows else None


def since(loop: Loop, moment: float) -> list[Iteration]:
    """Enough of the latest iterations to reach back to `moment`, without reading all of the log."""
    count = 100
    while len(entries := history(loop, last=count)) == count:
        if entries[0].started and entries[0].started.timestamp() < moment:
            break
        count *= 8
    return entries


def of_run(loop: Loop, run: Run) -> list[Iteration]:
    return [entry for entry in since(loop, run.started.timestamp()) if entry.run == run.id]


def find_iteration(loop: Loop, number: int) -> Iteration:
    if found := logged(loop, number):
        return found
    raise AutomatonError(
        f"{loop.name} has no iteration {number}.", f"See which it has with {loop.command('log')}."
    )


class Record(Struct):
    """The part of a store that can go on in another place. It grants no trust."""

    documents: list[tuple[str, bytes]]
    log: list[tuple[int, int, int, int, bytes]]


def export_record(store: Store, lines: int = -1) -> Record:
    """With `lines`, only the end of the log."""
    query = "SELECT name, body FROM documents WHERE name LIKE 'record/%' AND body IS NOT NULL"
    with store.transaction():
        log = store.query("SELECT * FROM log ORDER BY line DESC LIMIT ?", lines)
        return Record(store.query(query), log)


def import_record(store: Store, record: Record) -> None:
    """In place of the record that `store` has."""
    with store.transaction():
        store.query("DELETE FROM documents WHERE name LIKE 'record/%'")
        store.query("DELETE FROM log")
        for document in record.documents:
            store.query("INSERT INTO documents VALUES (?, ?, NULL)", *document)
        for row in record.log:
            store.query("INSERT INTO log VALUES (?, ?, ?, ?, ?)", *row)
