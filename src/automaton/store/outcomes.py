"""Finding iterations in the log by their outcome or their number, without decoding the others."""

import msgspec

from automaton.store.loop import Loop
from automaton.store.records import Iteration, Outcome

_DECODER = msgspec.json.Decoder(Iteration)
_LATEST = "SELECT max(line) FROM log GROUP BY iteration"
# A candidate's outcome matches too, so whatever this finds is decoded and checked.
_NAMES = """instr(body, CAST('"outcome":"' || ? || '"' AS BLOB))"""


def all_held(loop: Loop) -> list[Iteration]:
    """Every iteration that waits for the user's decision, however old."""
    query = f"SELECT body FROM log WHERE line IN ({_LATEST}) AND {_NAMES} ORDER BY iteration"
    found = (_DECODER.decode(body) for (body,) in loop.store.query(query, "held"))
    return [entry for entry in found if entry.outcome == "held"]


def when_logged(loop: Loop, outcome: Outcome, first: int) -> dict[int, int]:
    """For each iteration from `first` on that has ever had this outcome, its place in the log."""
    query = f"SELECT line, body FROM log WHERE iteration >= ? AND {_NAMES} ORDER BY line DESC"
    rows = ((line, _DECODER.decode(body)) for line, body in loop.store.query(query, first, outcome))
    return {entry.iteration or 0: line for line, entry in rows if entry.outcome == outcome}


def history_before(loop: Loop, number: int, count: int) -> list[Iteration]:
    """The `count` iterations that come before `number`, oldest first."""
    lines = f"{_LATEST} HAVING iteration < ? ORDER BY iteration DESC LIMIT ?"
    query = f"SELECT body FROM log WHERE line IN ({lines}) ORDER BY iteration"
    return [_DECODER.decode(body) for (body,) in loop.store.query(query, number, count)]
