"""One run of a paid agent's process: watched, logged, booked, and ended when it has to be."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from automaton.agents.calls.account import Account
from automaton.agents.calls.variables import agent_variables
from automaton.agents.protocol import Call, Reply, Way
from automaton.loops.booking import Booking
from automaton.loops.definition import Definition
from automaton.store.calls import PaidCall, note_call
from automaton.store.loop import Loop
from automaton.store.records import Cost, Ended, Failure
from automaton.store.state import JOURNAL, add_cost
from automaton.system.files import read_untrusted
from automaton.system.process import Result
from automaton.system.secrets import hold, redact
from automaton.system.text import listing, plain
from automaton.workspaces.context import append

HEAD = 512 * 1024
TAIL = 64 * 1024


class Transcript:
    """Keeps the start of one call's output and its end. Lines may come from any thread."""

    def __init__(self, path: Path, prefix: str = "") -> None:
        self._path, self._prefix = path, prefix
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
        append(self._path, lines)


GRACE_SECONDS = 5
_LEDGER_SECONDS = 2
_LEFT = "left-running"
# In a namespace of its own, every process but these two is the agent's, and dies with them.
_CENSUS = r"""
report=$1; shift; "$@"; code=$?
for p in /proc/[0-9]*; do
    case ${p#/proc/} in 1 | $$) ;; *) tr '\0\n' '  ' <"$p/cmdline"; echo ;; esac
done >"$report" 2>/dev/null
exit $code
"""

Listener = Callable[[str], None]
_OPEN = Way()


class Session:
    def __init__(self, call: Call) -> None:
        """Books the call. Raises `Skip` if the day has no room for it."""
        context = call.context
        self.call, self.settings = call, context.definition.agent
        self.booking = Booking(context.loop, context.definition, time.time(), context.scope)
        several = context.definition.candidates > 1
        self.transcript = Transcript(
            context.log.folder / "agent.log", f"[{call.candidate}] " if several else ""
        )
        self.account = Account(self.transcript.add)
        self.stopped: Ended | None = None
        """Why Automaton ended it before its time."""
        self._lock = threading.Lock()
        self._finished_at: float | None = None
        self._ledger_read, self._booked = 0.0, Cost()
        self._ran, self._started = False, time.time()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.transcript.close()
        if self._ran:
            self._book(self.cost)
            self.booking.settle()
        else:
            self.booking.cancel()

    @property
    def cost(self) -> Cost:
        with self._lock:
            return self.account.cost(self.settings.prices)

    def run(
        self,
        command: str | Sequence[str],
        on_line: Listener,
        on_error_line: Listener,
        *,
        env: Mapping[str, str] | None = None,
        way: Way = _OPEN,
        farewell: Callable[[], object] | None = None,
        watch: Callable[[], Ended | None] = lambda: None,
    ) -> Result:
        """`watch` is polled, never beside a listener, and returns a reason to end the agent."""
        call, context = self.call, self.call.context
        context.log.write("prompt.md", call.prompt)
        self.transcript.add(f"== {self.settings.name}, {call.role} ==")
        self._ran = True
        # A call that is killed before it tells any usage has an unknown cost, and not none.
        add_cost(context.loop, Cost())
        self._note(self._booked)
        result = call.shell.run(
            self._with_census(command),
            timeout=self.settings.timeout_seconds,
            network=True,
            env={
                **(env or {}),
                **passed_variables(context.loop, context.definition),
                **call.variables,
                **way.env,
            },
            stdin=call.prompt.encode(errors="replace"),
            readable=way.readable,
            hidden=way.hidden,
            passage=way.passage,
            farewell=farewell,
            on_line=self._in_turn(on_line),
            on_error_line=self._in_turn(on_error_line),
            until=lambda: self._must_end(watch),
        )
        self.transcript.add(f"[exit {result.code}, {result.wall:.2f} s]")
        if result.excess:
            self.stopped = Failure("agent", f"The agent was ended. {result.excess}")
        return result

    def reply(self, ended: Ended | None) -> Reply:
        left = read_untrusted(self.call.shell.workspace.exchange, _LEFT, 2**16) or b""
        found = [line.strip() for line in redact(left.decode(errors="replace")).splitlines()]
        abandoned = [*self.account.running.values()] or list(filter(None, found))
        if abandoned and not ended:
            self.warn(f"The agent left this running, which was ended: {listing(abandoned)}.")
        return Reply(redact(self.account.text), self.cost, ended=ended)

    def warn(self, warning: str) -> None:
        warning, context = redact(warning), self.call.context
        self.transcript.add(f"! {warning}")
        context.log.warn(warning)
        with context.loop.store.editing(JOURNAL) as journal:
            if (draft := journal.in_flight) and warning not in draft.warnings:
                draft.warnings.append(warning)

    def _with_census(self, command: str | Sequence[str]) -> str | Sequence[str]:
        shell = self.call.shell
        if not shell.sandbox.contains:
            return command
        argv = shell.arguments(command)
        return ["/bin/sh", "-c", _CENSUS, "agent", str(shell.workspace.exchange / _LEFT), *argv]

    def _in_turn(self, listener: Listener) -> Listener:
        def listen(line: str) -> None:
            with self._lock:
                listener(line)

        return listen

    def _must_end(self, watch: Callable[[], Ended | None]) -> bool:
        self.transcript.flush()
        with self._lock:
            reason, finished = watch(), self.account.finished
        now = time.monotonic()
        reason = self._overrun(now) or reason
        if finished:
            self._finished_at = self._finished_at or now
            return now - self._finished_at >= GRACE_SECONDS
        self._finished_at, self.stopped = None, reason
        return reason is not None

    def _book(self, cost: Cost) -> None:
        """In the day's ledger and in the iteration's record, so that no stop or kill hides it."""
        self.booking.update(cost)
        if cost != self._booked:
            add_cost(self.call.context.loop, cost.beyond(self._booked))
            self._note(cost)
        self._booked = cost

    def _note(self, cost: Cost) -> None:
        call = self.call
        paid = PaidCall(self._started, call.role, call.iteration, call.candidate, cost)
        note_call(call.context.loop, paid)

    def _overrun(self, now: float) -> Ended | None:
        """Other calls spend too, so the ledger is read again even while this one is quiet."""
        cost = self.cost
        if cost == self._booked and now - self._ledger_read < _LEDGER_SECONDS:
            return None
        self._book(cost)
        self._ledger_read = now
        cap = self.booking.overrun()
        return cap.refusal("The agent was stopped. ") if cap else None


def passed_variables(loop: Loop, definition: Definition) -> dict[str, str]:
    """The values of `agent.env`. Whatever its name, one that may be a key is a secret now."""
    values = agent_variables(loop, definition)
    hold(*(value for name, value in values.items() if _may_be_key(name, value)))
    return values


def _may_be_key(name: str, value: str) -> bool:
    harmless = name.endswith(("MODEL", "REGION", "LOCATION", "PROJECT", "PROFILE"))
    return not harmless and not value.startswith(("/", "http")) and " " not in value
