"""Automaton improves a git repository while its owner is away.

A running program tells a loop how it fares with `report_failure` and `report_success`.
"""

__version__ = "0.1.0"

# An idle tick would feel even the import of `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> "Any":
    """Every command imports this file, so the two functions are loaded when they are asked for."""
    if name not in ("report_failure", "report_success"):
        raise AttributeError(f"module 'automaton' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module("automaton.healing.library"), name)
