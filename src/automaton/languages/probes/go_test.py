"""Stands in for `go test` during a gate: runs it with -json, and keeps the events as a report.

What it prints is what the command would have printed. It imports only the standard library.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FRAMING = ("=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "PASS\n")


def _is_on(flag: str, words: list[str]) -> bool:
    return any(word.lstrip("-") in (flag, f"{flag}=true") for word in words if word[:1] == "-")


class _Printer:
    """Without -v, only a test that fails shows its output."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._held: dict[tuple[str, str], list[str]] = {}

    def text_of(self, line: bytes) -> bytes:
        try:
            event = json.loads(line)
            action, text, test = event["Action"], event.get("Output", ""), event.get("Test")
        except (ValueError, LookupError, TypeError):
            return line
        if not self._verbose:
            text = self._quietly(event.get("Package"), test, action, text)
        return str(text).encode(errors="replace")

    def _quietly(self, package: str, test: str | None, action: str, text: str) -> str:
        if text.startswith(_FRAMING):
            return ""
        if test and not test.startswith("Benchmark"):
            self._held.setdefault((package, test), []).append(text)
            held = self._held.pop((package, test)) if action in ("pass", "skip", "fail") else []
            return "".join(held) if action == "fail" else ""
        if action == "fail":
            # A test that ran out of time, or ended the process, has no event for its end.
            return "".join("".join(held) for key, held in self._held.items() if key[0] == package)
        return text


def main(folder: str, *arguments: str) -> int:
    words = list(arguments)
    flags = words + os.environ.get("GOFLAGS", "").split()
    # -C has to come first. A remembered result can be stale, as for a test that runs a script.
    at = 3 if words[1:2] == ["-C"] else 2 if "".join(words[1:2]).startswith("-C=") else 1
    words[at:at] = ["-json", "-count=1", *["-failfast"] * Path(folder, "hurry").exists()]
    printer = None if _is_on("json", flags) else _Printer(_is_on("v", flags))
    handle, _ = tempfile.mkstemp(".report", "go-", folder)
    with (
        os.fdopen(handle, "wb") as report,
        subprocess.Popen(["go", *words], stdout=subprocess.PIPE) as go,
    ):
        for line in go.stdout or ():
            if b'"Action":"output"' not in line:
                report.write(line)
            sys.stdout.buffer.write(printer.text_of(line) if printer else line)
            sys.stdout.buffer.flush()
    return go.returncode if go.returncode >= 0 else 128 - go.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
