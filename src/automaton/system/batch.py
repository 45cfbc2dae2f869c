"""The bytes of a batch file. cmd reads one in whatever code page its console has."""

import sys
from contextlib import suppress

_UTF_8 = "chcp 65001"


def encode_batch(text: str) -> bytes:
    """`text` switches to UTF-8 before its first path.

    The system's own code page is preferred where it has every letter, since a new console starts
    in it, and it holds even where there is no console to switch.
    """
    if sys.platform == "win32":
        import ctypes

        with suppress(UnicodeEncodeError):
            page = ctypes.windll.kernel32.GetOEMCP()
            return text.replace(_UTF_8, f"chcp {page}", 1).encode("oem")
    return text.encode(errors="replace")
