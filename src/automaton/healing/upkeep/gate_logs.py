"""Reading back what an iteration's gates printed, and how long each took."""

import re
from typing import NamedTuple

from automaton.loops.definition import Definition
from automaton.reports.evidence import read_log
from automaton.store.loop import Loop
from automaton.store.records import Iteration

_END = re.compile(r"\[exit (-?\d+), (\d+\.\d+) s]$", re.MULTILINE)


class GateLog(NamedTuple):
    command: str
    output: str
    passed: bool
    seconds: float


def gate_logs(loop: Loop, definition: Definition, entry: Iteration) -> list[GateLog]:
    """Each run of one of the definition's gates. There are none once the logs are pruned."""
    text = read_log(loop, entry.iteration or 0, "gates.log")
    commands = "|".join(re.escape(gate.command.rstrip()) for gate in definition.all_gates)
    _, *parts = re.split(rf"(?m)^\$ ({commands})\n", text)
    return [
        GateLog(command, rest[: ends[-1].start()], ends[-1][1] == "0", float(ends[-1][2]))
        for command, rest in zip(parts[::2], parts[1::2], strict=True)
        if (ends := list(_END.finditer(rest)))
    ]
