"""`agent.log`, written while the agent works: without secrets, and of bounded size."""

import threading
from pathlib import Path

from automaton.loops.loop import Loop
from automaton.loops.spare import append_to_log
from automaton.system.secrets import redact
from automaton.system.text import plain

HEAD = 512 * 1024
TAIL = 64 * 1024


class Transcript:
    """Keeps the start of one call's output and its end. Lines may come from any thread."""

    def __init__(self, loop: Loop, path: Path, prefix: str = "") -> None:
        self._loop, self._path, self._prefix = loop, path, prefix
        self._lock = threading.Lock()
        self._pending: list[str] = []
        self._room, self._pending_size = HEAD, 0

    def add(self, text: str) -> None:
        with self._lock:
            self._pending.append(text)
            self._pending_size += len(text) + 1
            if self._pending_size > 2 * TAIL:
                self._flush()

    def flush(self) -> None:
        with self._lock:
            self._flush()

    def close(self) -> None:
        with self._lock:
            self._flush()
            if text := redact("\n".join(self._pending)):
                self._write("[some output is left out]\n" * (len(text) > TAIL) + text[-TAIL:])

    def _flush(self) -> None:
        """Secrets go before the cuts that show, since half of one would not be recognised."""
        text = "\n".join(self._pending)
        if text and self._room > 0:
            text = redact(text)
            shown, text = text[: self._room], text[self._room :]
            self._room -= len(shown) + 1
            self._write(shown)
        self._pending, self._pending_size = [text[-2 * TAIL :]] if text else [], 0

    def _write(self, text: str) -> None:
        lines = "".join(f"{self._prefix}{line}\n" for line in plain(text).split("\n"))
        append_to_log(self._loop, self._path, lines)
