"""Runs inside the sandbox: starts the services, runs a command beside them, and ends them.

They have to be in the command's own sandbox, as each sandbox has a loopback of its own. It is
started as a script, with the services as JSON and then the command, and imports only the standard
library.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from typing import IO, Any

NOT_READY = 125
_GRACE_SECONDS, _POLL_SECONDS, _SHOWN = 5, 0.1, 1000


def _start(command: str, output: IO[bytes]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    """A database frees its shared memory only if it is asked, and the shell may end before it."""
    end = time.monotonic() + _GRACE_SECONDS
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGTERM)
        while time.monotonic() < end:
            process.poll()
            os.killpg(process.pid, 0)
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)


def _trouble(service: dict[str, Any], process: "subprocess.Popen[bytes]") -> str | None:
    seconds, ready = service["timeout_seconds"], service["ready"]
    end = time.monotonic() + seconds
    while ready:
        with suppress(subprocess.TimeoutExpired):
            left, quiet = max(end - time.monotonic(), 0), subprocess.DEVNULL
            asked = subprocess.run(
                ready, shell=True, stdin=quiet, stdout=quiet, stderr=quiet, timeout=left
            )
            if asked.returncode == 0:
                break
        # One that exits 0 may have left a daemon behind, as `pg_ctl start` does.
        if process.poll():
            return f"exited {process.returncode} before it was ready"
        if time.monotonic() >= end:
            return f"was not ready after {seconds:g} s, by `{ready}`"
        time.sleep(_POLL_SECONDS)
    return None


def main(services: str, *command: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with ExitStack() as stack:
        for service in json.loads(services):
            output = stack.enter_context(tempfile.TemporaryFile())
            stack.callback(_end, process := _start(service["command"], output))
            if trouble := _trouble(service, process):
                output.seek(max(output.seek(0, os.SEEK_END) - _SHOWN, 0))
                words = output.read().decode(errors="replace")
                name = service["name"] or service["command"][:60]
                print(f"{words}The service `{name}` {trouble}.", file=sys.stderr)
                return NOT_READY
        code = subprocess.call(command)
        return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
