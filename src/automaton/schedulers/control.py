"""Running a scheduler's own program, and keeping its unit files."""

import os
import shutil
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import process
from automaton.system.files import write_atomic
from automaton.system.process import Result

PROBE_SECONDS = 3600


def control(*argv: str, stdin: bytes = b"") -> Result:
    environment = {**os.environ, "LC_ALL": "C"}
    return process.run(argv, stdin=stdin, env=environment, timeout=60, limit=2**28)


def insist(*argv: str) -> None:
    if not (result := control(*argv)).ok:
        raise refusal(argv, result)


def refusal(argv: tuple[str, ...], result: Result) -> AutomatonError:
    return AutomatonError(
        f"`{' '.join(argv)}` {result.explain()}",
        "Mend that and try again, or choose another --scheduler.",
    )


def missing(program: str) -> str | None:
    return None if shutil.which(program) else f"there is no {program} command"


def put(path: Path, content: bytes, mode: int = 0o644) -> bool:
    """Give `path` this content, and say whether it had another."""
    if changed := not path.is_file() or path.read_bytes() != content:
        write_atomic(path, content, mode)
    return changed


def plain_path(scheduler: str, path: Path) -> str:
    """`path` as text that a unit file can hold."""
    if not str(path).isprintable():
        raise AutomatonError(
            f"{scheduler} cannot run {str(path)!r}: the path is not printable text.",
            "Set AUTOMATON_STATE_DIR to a plainer folder.",
        )
    return str(path)
