"""The record as a remote holds it: a few JSON files, and the log in parts of a hundred iterations.

It has no approval, no program and no output of a command. Anybody who may push could have written
it, so all of it is checked before any of it is used.
"""

import re
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from automaton.store import log
from automaton.store.database import Document
from automaton.store.healing import FAILURES, HARM, LOOKS
from automaton.store.loop import Loop
from automaton.store.money import SPENDING
from automaton.store.notes import LESSONS, NOTES
from automaton.store.outbox import OUTBOX, Notices
from automaton.store.records import Iteration
from automaton.store.redoing import LOST
from automaton.store.refusals import REFUSALS
from automaton.store.runs import RUNS
from automaton.store.shared.sharing import Lease
from automaton.store.state import JOURNAL, POSITION, STATE, TIMING
from automaton.store.tasks import TASKS
from automaton.system.secrets import redact
from automaton.system.text import one_line

FORMAT = 1
HEADER = "record.json"
STEERING: tuple[Document[Any], ...] = (STATE, TASKS, NOTES, LESSONS, FAILURES)
"""What a person may change from any clone, even while another holds the lease."""
_OF_THE_HOLDER: tuple[Document[Any], ...] = (
    *(JOURNAL, POSITION, REFUSALS, OUTBOX, RUNS, LOOKS, HARM, LOST, SPENDING),
    *(Document("record/study", dict), Document("record/plans", dict)),
)
_PART, _MOST_ITERATIONS = 100, 20_000
_COMMIT = re.compile("[0-9a-f]{40,64}")
_LONGEST_LEASE = 367 * 86400

Files = dict[str, bytes]


class Header(Struct, kw_only=True):
    format: int = FORMAT
    loop: str
    identity: str
    """The same for as long as the record lives."""
    serial: int
    """It grows with each push, so a record that was set back shows."""
    work: str | None = None
    lease: Lease | None = None
    last_scheduled: float | None = None
    recent_starts: list[float] = []
    bad_tries: int = 0


class Record(Struct):
    header: Header
    documents: dict[str, Any]
    log: list[Iteration]


def file_of(document: Document[Any]) -> str:
    return f"{document.name.removeprefix('record/')}.json"


def _brief(entry: Iteration) -> Iteration:
    """What follows the first line of a detail is a command's output."""

    def line(text: str) -> str:
        return one_line(redact(text.strip().partition("\n")[0]), 160)

    return replace(
        entry,
        detail=entry.detail and line(entry.detail),
        summary=line(entry.summary),
        files=entry.files[:20],
        candidates=[],
        warnings=[],
    )


def _line(entry: Iteration) -> bytes:
    facts = msgspec.to_builtins(_brief(entry)).items()
    return msgspec.json.encode({key: value for key, value in facts if value not in (None, [])})


def export(loop: Loop, header: Header) -> Files:
    store, files = loop.store, Files()
    with store.transaction():
        values = {each.name: store.read(each) for each in (*STEERING, *_OF_THE_HOLDER)}
        entries, timing = log.history(loop, _MOST_ITERATIONS), store.read(TIMING)
    journal, outbox = values[JOURNAL.name], values[OUTBOX.name]
    if journal.in_flight:
        journal.in_flight = replace(_brief(journal.in_flight), commit=None)
    if journal.landing:
        journal.landing = replace(journal.landing, record=_brief(journal.landing.record))
    # Each machine tells its own user.
    outbox.notices = Notices()
    header.last_scheduled, header.bad_tries = timing.last_scheduled, timing.bad_tries
    header.recent_starts = timing.recent_starts
    files[HEADER] = msgspec.json.encode(header)
    for document in (*STEERING, *_OF_THE_HOLDER):
        files[file_of(document)] = msgspec.json.encode(values[document.name])
    for entry in entries:
        name = f"log-{(entry.iteration or 0) // _PART:05}.jsonl"
        files[name] = files.get(name, b"") + _line(entry) + b"\n"
    return files


def format_of(files: Files) -> object:
    return msgspec.json.decode(files.get(HEADER, b"{}"), type=dict).get("format")


def parse(loop: Loop, files: Files) -> Record:
    """Raises `ValueError` unless it is a whole and sound record of this loop."""
    documents = {file_of(each): each for each in (*STEERING, *_OF_THE_HOLDER)}
    parts = sorted(name for name in files if re.fullmatch(r"log-\d+\.jsonl", name))
    if odd := sorted((files.keys() - {*parts}) ^ {HEADER, *documents}):
        raise ValueError(f"it {'has' if odd[0] in files else 'lacks'} the file {odd[0]!r}")
    lines = msgspec.json.Decoder(Iteration)
    record = Record(
        msgspec.json.decode(files[HEADER], type=Header),
        {d.name: msgspec.json.decode(files[name], type=d.kind) for name, d in documents.items()},
        [entry for name in parts for entry in lines.decode_lines(files[name])],
    )
    for flaw in _flaws(loop, record):
        raise ValueError(flaw)
    return record


def _flaws(loop: Loop, record: Record) -> Iterator[str]:
    header, values = record.header, record.documents
    journal, position, outbox = (values[each.name] for each in (JOURNAL, POSITION, OUTBOX))
    if header.loop != loop.name:
        yield f"it belongs to the loop {header.loop!r}"
    if header.lease and header.lease.until > time.time() + _LONGEST_LEASE:
        yield "its lease would never end"
    if any(not 0 < (entry.iteration or 0) <= journal.last_iteration for entry in record.log):
        yield "its log has a number that was never given out"
    spending = values[SPENDING.name]
    sums = (*spending.days.values(), *spending.promised.values(), *spending.recent)
    if any(amount < 0 for spent in sums for amount in astuple(spent)):
        yield "it books a negative amount"
    entries = [*record.log, journal.in_flight, journal.landing and journal.landing.record]
    named = [n for e in entries if e for n in (e.commit, e.baseline, e.measured_on)]
    named += [position.followed, position.origin, position.tip, header.work]
    named += [journal.landing and journal.landing.commit, *outbox.commits()]
    named += [n for run in values[RUNS.name].runs for n in (run.first_commit, run.last_commit)]
    if any(name and not _COMMIT.fullmatch(name) for name in named):
        yield "it has other text in the place of a commit"


def adopt(loop: Loop, record: Record) -> None:
    """Take over all but the steering. An iteration that this clone ran keeps its full account."""
    store, values, header = loop.store, record.documents, record.header
    with store.transaction():
        values[OUTBOX.name].notices = store.read(OUTBOX).notices
        for document in _OF_THE_HOLDER:
            store.write(document, values[document.name])
        store.query("DELETE FROM log WHERE iteration > ?", values[JOURNAL.name].last_iteration)
        known = {entry.iteration: _brief(entry) for entry in log.history(loop)}
        for entry in record.log:
            if known.get(entry.iteration) != entry:
                log.record(loop, entry)
        with store.editing(TIMING) as timing:
            timing.last_scheduled, timing.bad_tries = header.last_scheduled, header.bad_tries
            timing.recent_starts = header.recent_starts
