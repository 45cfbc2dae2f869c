"""How far functions exceed a cyclomatic complexity, summed over the project."""

from collections.abc import Iterator

import lizard

from automaton.errors import AutomatonError
from automaton.measure.meters.project import read, reading, source_files


def complexity(limit: str = "10", *, own: bool = False) -> Iterator[str]:
    if not limit.isdecimal():
        raise AutomatonError(f"{limit!r} is not a whole number.", "Give the limit, such as 10.")
    found = [
        (function.cyclomatic_complexity, f"{name}:{function.start_line} {function.name}")
        for name in source_files(own=own)
        if lizard.get_reader_for(name)
        for function in lizard.analyze_file.analyze_source_code(name, _bare(name)).function_list
        if function.cyclomatic_complexity > int(limit)
    ]
    found.sort(reverse=True)
    return reading(
        (f"{place} has complexity {value}" for value, place in found),
        sum(value - int(limit) for value, _ in found),
    )


def _bare(name: str) -> str:
    """Without the comments that tell lizard to look away."""
    return read(name).replace("lizard forgive", "").replace("GENERATED CODE", "")
