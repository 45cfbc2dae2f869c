"""Keeping the machine from falling asleep while a tick works."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from automaton.system import process

_CONTINUOUS, _SYSTEM_REQUIRED = 0x80000000, 0x1
_WHY = ("--who=Automaton", "--why=A tick is running")
# Each holds for as long as `cat` runs, which is until this process closes its pipe or dies.
# logind may refuse `sleep` to a job outside a login, so `idle` is asked for apart from it.
_KEEPERS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle", *_WHY, "cat"),
    ("systemd-inhibit", "--what=sleep", *_WHY, "cat"),
)


@contextmanager
def awake() -> Iterator[None]:
    """A system that refuses, or has no such notion, costs the tick nothing."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            import ctypes

            set_state = ctypes.windll.kernel32.SetThreadExecutionState
            set_state(ctypes.c_uint(_CONTINUOUS | _SYSTEM_REQUIRED))
            stack.callback(set_state, ctypes.c_uint(_CONTINUOUS))
        for argv in _KEEPERS:
            if shutil.which(argv[0]):
                stack.enter_context(process.alongside(argv))
        yield
