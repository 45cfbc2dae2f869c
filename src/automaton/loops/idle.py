"""Finds out, with almost no imports, that a scheduled tick has nothing to do.

Schedulers fire more often than most loops are due. Any doubt is left to the full tick.
"""

import json
import os
import time

FOLDER_VARIABLE = "AUTOMATON_LOOP_FOLDER"


def is_idle(arguments: list[str]) -> bool:
    folder = os.environ.get(FOLDER_VARIABLE)
    if not folder or "--json" in arguments or os.path.basename(folder) not in arguments:
        return False
    try:
        with open(os.path.join(folder, ".state.loop"), "rb") as file:
            state = json.load(file)
            written = os.fstat(file.fileno()).st_mtime
        if state["in_flight"] or state["landing"]:
            return False
        # This file's time is when a digest, or another try at a delivery, is due.
        outbound = os.path.join(folder, ".outbound-due")
        if os.path.exists(outbound) and os.stat(outbound).st_mtime <= time.time():
            return False
        # A halt or a rollback outside a tick has not been sent out yet.
        outbox = os.path.join(folder, "outbox.json")
        if os.path.exists(outbox) and os.stat(outbox).st_mtime < written:
            return False
        edited = os.stat(os.path.join(folder, "loop.json")).st_mtime
        # A file or a tick from the future means that the clock was set back.
        latest = max(written, state["last_scheduled"] or 0)
        waiting = edited <= written and latest <= time.time() < state["due_at"]
        return bool(waiting or state["status"] in ("paused", "halted"))
    except (OSError, ValueError, LookupError, TypeError):
        return False
