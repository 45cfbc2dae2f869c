"""The share of the statements in Python functions that run under a test which checks something.

A test counts if it passes, reaches an assertion, and fails once the project's functions are
hollowed out. That takes two runs of the suite, each watched by `probes/checking.py`.
"""

from collections.abc import Iterator

from automaton.measure.meters.suite import share, watch


def coverage(command: str) -> Iterator[str]:
    notes = watch(command, "checking")
    statements = next(note["statements"] for note in notes if "statements" in note)
    passed = {note["test"]: note for note in notes if note.get("passed")}
    asserting = {test: note["seconds"] for test, note in passed.items() if note["asserted"]}
    hollow = watch(command, "checking", hollow=asserting) if asserting else []
    checking = {note["test"] for note in hollow if note.get("passed") is False} & asserting.keys()
    covered = {(name, line) for test in checking for name, line in passed[test]["ran"]}
    idle = [test for test in passed.keys() - checking if passed[test]["ran"]]
    return share(statements, covered, idle)
