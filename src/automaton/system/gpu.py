"""How much memory a local model could have here, and what size of model fits in it."""

import csv
import platform
import shutil
from typing import NamedTuple

from automaton.system import process

_GIB = 2**30
# Weights of about 4.8 bits, as in Q4_K_M, and room for an agent's context of 32,000 tokens.
_GIB_FOR_A_BILLION = 0.56
_CONTEXT_GIB = 3.0
_USUAL_BILLIONS = (4, 8, 14, 24, 32, 70, 120)
# macOS keeps the rest of the unified memory from the GPU.
_APPLE_SHARE = 2 / 3


class Gpu(NamedTuple):
    name: str
    gib: float


def describe_gpu() -> str:
    """One line for the installer and for `--doctor`."""
    gpus = _apple() or _nvidia()
    if not gpus:
        return "No NVIDIA or Apple GPU was found: a local model would run slowly, on the CPU."
    names = ", ".join(f"{gpu.name} with {gpu.gib:.0f} GiB" for gpu in gpus)
    if billions := largest_model(sum(gpu.gib for gpu in gpus)):
        return f"{names}: a local model of up to about {billions}B parameters fits, at 4 bits."
    return f"{names}: too little for a local coding model."


def largest_model(gib: float) -> int | None:
    """The largest of the usual sizes that fits, in billions of parameters."""
    room = (gib - _CONTEXT_GIB) / _GIB_FOR_A_BILLION
    return max((size for size in _USUAL_BILLIONS if size <= room), default=None)


def _nvidia() -> list[Gpu]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    result = process.run(query, timeout=20)
    rows = csv.reader(result.out.splitlines() if result.ok else [], skipinitialspace=True)
    return [Gpu(row[0], int(row[1]) / 1024) for row in rows if row[1:] and row[1].isdecimal()]


def _apple() -> list[Gpu]:
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return []
    import psutil

    total = psutil.virtual_memory().total / _GIB
    return [Gpu(f"Apple silicon ({total:.0f} GiB unified)", total * _APPLE_SHARE)]
