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
            view = json.load(file)
            written = os.fstat(file.fileno()).st_mtime
        # A kill can come between a commit and the writing of its view.
        stored = os.stat(view["store"])
        if stored.st_mtime > written or view["in_flight"] or view["landing"]:
            return False
        if view["deliver_at"] is not None and view["deliver_at"] <= time.time():
            return False
        edited = os.stat(os.path.join(folder, "loop.json")).st_mtime
        # A file or a tick from the future means that the clock was set back.
        latest = max(written, view["last_scheduled"] or 0)
        waiting = edited <= written and latest <= time.time() < view["due_at"]
        # Another clone may have resumed a shared loop.
        return bool(waiting or (view["status"] in ("paused", "halted") and not view.get("shared")))
    except (OSError, ValueError, LookupError, TypeError):
        return False
