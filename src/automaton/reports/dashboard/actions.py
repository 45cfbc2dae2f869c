"""What a button does: it runs the command that the user could type, if the page was still true.

An action outlives its request and has an address of its own, so a reload repeats nothing.
"""

import json
import os
import secrets
import threading
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.reports.waiting import waiting_commits
from automaton.store.healing import HARM
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.store.wording import describe_outcome
from automaton.system import process
from automaton.system.process import own_command
from automaton.system.text import counted, tail

AT_ONCE = ("pause-loop", "resume-loop")
_SECONDS = 3600
_KEPT = 200
_LOOK_AGAIN = "Here is how the loop stands now."


class News(NamedTuple):
    title: str
    text: str
    tone: str


@dataclass
class Action:
    loop: Loop
    verb: str
    number: int | None
    shown: list[str]
    """For a merge, the names of the commits that the page listed."""
    ended: threading.Event = field(default_factory=threading.Event)
    ending: News | None = None

    def news(self) -> News:
        """A tick that is running makes a rollback itself, perhaps long after the command ended."""
        if self.verb == "rollback" and self.ending is not _STALE_ROLLBACK and self.number:
            if find_iteration(self.loop, self.number).outcome == "rolled-back":
                return News("Done", f"Iteration {self.number} is now rolled-back.", "good")
            if self.number in self.loop.store.read(HARM).why:
                when = "A tick is running, and does it when its iteration ends."
                return News(
                    "Queued", f"Iteration {self.number} will be rolled back. {when}", "warn"
                )
        if self.ended.is_set() and not self.ending:
            return News("That did not work", "The dashboard's terminal shows the cause.", "bad")
        doing = "The gates may run first. You can leave this page, and it goes on."
        return self.ending or News("At work", doing, "dim")


def _stale(what: str) -> News:
    return News("Nothing was done", f"{what} since that page was drawn. {_LOOK_AGAIN}", "warn")


_STALE_ROLLBACK = _stale("The change has been taken back")


class Actions:
    def __init__(self) -> None:
        self._known: dict[str, Action] = {}
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def start(self, action: Action) -> str:
        """Returns the name by which `find` knows it."""
        self._known[name := secrets.token_hex(8)] = action
        for old in [*self._known][:-_KEPT]:
            self._known.pop(old, None)
        turn = nullcontext() if action.verb in AT_ONCE else self._turns[action.loop.key]

        def work() -> None:
            try:
                with turn:
                    action.ending = _outdated(action) or _run(action)
            except (AutomatonError, OSError) as error:
                action.ending = News("That did not work", str(AutomatonError.of(error)), "bad")
            finally:
                action.ended.set()

        threading.Thread(target=work, daemon=True).start()
        return name

    def find(self, name: str) -> Action:
        if action := self._known.get(name):
            return action
        raise AutomatonError("That result is no longer kept.", "See how the loops stand now.")


def _outdated(action: Action) -> News | None:
    if action.number is not None:
        entry = find_iteration(action.loop, action.number)
        if action.verb == "rollback":
            return None if entry.outcome == "landed" else _STALE_ROLLBACK
        if entry.outcome != "held":
            return _stale(f"Iteration {action.number} has become {describe_outcome(entry)}")
    elif action.verb == "apply":
        waiting = waiting_commits(action.loop, load_definition(action.loop).base or "")
        shown, by_hand = set(action.shown), {each.name for each in waiting if not each.iteration}
        if shown - {each.name for each in waiting} or (shown & by_hand and by_hand - shown):
            return _stale("What waits to be merged has changed")
    return None


def _run(action: Action) -> News:
    words = [f"--{action.verb}", action.loop.name, "--project", str(action.loop.project), "--json"]
    if action.number is not None:
        words += ["--", str(action.number)]
    elif action.verb == "apply":
        # Whatever lands from now on is not among these, and so goes on waiting.
        numbers = ("0" if len(name) >= 40 else name.removeprefix("r") for name in action.shown)
        words += ["--only", ",".join(numbers)]
    result = process.run([*own_command(), *words], env=dict(os.environ), timeout=_SECONDS)
    try:
        answer = json.loads(result.stdout)
    except ValueError:
        return News("That did not work", tail(result.err, 4000), "bad")
    if not result.ok:
        return News("That did not work", f"{answer['error']}\n{answer['remedy']}", "bad")
    return News("Done", _in_words(action, answer), "good")


def _in_words(action: Action, answer: dict[str, Any]) -> str:
    if "commits" in answer:
        return f"Merged {counted(answer['commits'], 'commit')} into {answer['base']}."
    done = {"apply": "accepted", "drop": "dropped"}.get(action.verb)
    return f"Iteration {action.number} is {done}." if done else ""
