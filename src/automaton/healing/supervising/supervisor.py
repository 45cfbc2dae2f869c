"""`--supervise`: keep a service running on the loop's branch, and take back what kills it."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from automaton.errors import AutomatonError
from automaton.healing import trigger
from automaton.healing.failure_summary import headline
from automaton.healing.harm import Holding, awaiting_rollback, demand_rollback, undo_harm
from automaton.healing.reporting import report_failure, report_success
from automaton.healing.supervising.checkout import check_out, environment
from automaton.healing.supervising.service import Service, Signals
from automaton.healing.traces import read_trace
from automaton.iteration.admission import open_context
from automaton.loops.loop_json import load_definition
from automaton.queue.branch import Branch
from automaton.queue.rollback import Postponed
from automaton.store.healing import SERVING, Serving
from automaton.store.log import find_iteration, history
from automaton.store.records import Iteration
from automaton.store.state import load_state
from automaton.system.files import Busy, locked
from automaton.system.scope import request_stop
from automaton.system.survivors import end_survivors
from automaton.system.text import counted, duration
from automaton.workspaces.context import Context

TRACES, CRASHES = "service", "service crash"
"""The operations under which failures are reported."""
_STEP_SECONDS = 0.1
_LOOK_SECONDS = 0.5
_LONGEST_PAUSE = 30


@dataclass
class _Version:
    """One state of the code, and how the service has fared on it."""

    commit: str
    tree: str
    since: float
    is_reload: bool
    ready: bool = False
    crashes: list[float] = field(default_factory=list)
    unreported: list[tuple[float, str]] = field(default_factory=list)
    """Crashes that may yet end in a rollback, which would leave their task with nothing to mend."""
    pause: float = _STEP_SECONDS


class Supervisor:
    def __init__(self, context: Context, argv: Sequence[str], holding: Holding) -> None:
        self.context, self.argv, self.holding = context, argv, holding
        self.loop, self.settings, self.say = (
            context.loop,
            context.definition.supervise,
            context.log.say,
        )
        self.tree = self.loop.service / "tree"
        self.service: Service | None = None
        self.signals = Signals(lambda: self.service, lambda: request_stop(context.scope.folder))
        self.harmful: Iteration | None = None
        """A landing whose baseline is served, until the branch is rid of it."""
        self.next_look = self.next_trigger = 0.0
        self.version = self._version(self._wanted(), is_reload=False)

    def run(self) -> int:
        """Returns the exit code of the service's last life."""
        with self._alone(), self.signals.passing():
            try:
                while (code := self._live()) is None:
                    pass
            finally:
                self._stop()
                self._report_crashes(before=time.time())
        return code

    def _live(self) -> int | None:
        """Start the service and see it to its end. Returns an exit code if that is the last."""
        if self.signals.ended_by:
            return 128 + self.signals.ended_by
        try:
            service = self._start()
        except AutomatonError as error:
            if not self.version.is_reload and not self._suspect():
                raise
            self._crashed("could not be started", error.cause)
            return None
        version = self.version
        while not service.exited.wait(_STEP_SECONDS) and not self.signals.ended_by:
            self._report(service.traces())
            self._look_around()
            if self.version is not version:
                self._stop()
                return None
        self._stop()
        finished = service.code == 0 and not (version.is_reload and self._suspect())
        hung_up = time.monotonic() < self.signals.hung_up + self.settings.stop_seconds
        if self.signals.ended_by or finished or hung_up:
            return service.code
        if time.monotonic() - service.started > self.settings.window_seconds:
            version.pause = _STEP_SECONDS
        self._crashed(service.ending, service.crash())
        return None

    def _start(self) -> Service:
        context, version = self.context, self.version
        if not version.ready:
            self.say(f"Starting the service from {version.commit[:12]}")
            check_out(context, version.commit)
            version.ready = True
            self.loop.store.write(SERVING, Serving(tree=version.tree, since=time.time()))
        self.service = Service(
            self.argv, self.tree, environment(context, self.tree, version.commit)
        )
        context.scope.adopt(self.service.pid)
        if self.signals.ended_by:
            self.service.send(self.signals.ended_by, everyone=True)
        return self.service

    def _stop(self) -> None:
        if self.service:
            self.service.stop(self.settings.stop_seconds, ask=not self.signals.ended_by)
            self.service = None
        end_survivors(self.context.scope.folder)

    def _crashed(self, ending: str, text: str) -> None:
        """Roll back, or pause before the next start."""
        version, settings, now = self.version, self.settings, time.time()
        version.crashes = [*(t for t in version.crashes if now - t < settings.window_seconds), now]
        version.unreported.append((now, text))
        looping, suspect = len(version.crashes) > settings.restarts, self._suspect()
        story = f"crashed {counted(len(version.crashes), 'time')} in "
        story += duration(max(1, now - version.crashes[0]))
        if suspect and looping:
            version.unreported.clear()
            why = f"The service {story}:\n{headline(read_trace(text))}"
            self.say(f"The service {story} on iteration {suspect.iteration}, which is rolled back.")
            demand_rollback(self.loop, suspect.iteration or 0, why)
            self.harmful, self.next_look = suspect, 0
        elif not suspect:
            self._report_crashes(before=now)
            if looping and (state := load_state(self.loop)).status == "halted":
                raise AutomatonError(
                    f"The service {story}, and {self.loop.name} is halted. {state.reason}",
                    f"Mend the service, then run {self.loop.command('resume-loop')}.",
                )
            if looping or version.pause > _STEP_SECONDS:
                version.pause = min(max(1, 2 * version.pause), _LONGEST_PAUSE)
        if not (suspect and looping):
            when = f"in {duration(version.pause)}" if version.pause >= 1 else "now"
            self.say(f"The service {ending}. It starts again {when}.")
        until = time.monotonic() + version.pause
        while time.monotonic() < until and self.version is version and not self.signals.ended_by:
            self._look_around()
            time.sleep(_STEP_SECONDS)

    def _suspect(self) -> Iteration | None:
        """The young landing that made exactly the code that is served. Never a person's commit."""
        version, context = self.version, self.context
        standing = [
            entry
            for entry in history(self.loop, last=50)
            if entry.outcome == "landed" and not entry.measured_on
        ]
        same = (
            e for e in reversed(standing[-5:]) if context.repo.tree(e.commit or "") == version.tree
        )
        landing = next(same, None)
        if not landing or load_state(self.loop).rollbacks >= context.definition.limits.rollbacks:
            return None
        landed = landing.started.timestamp() + (landing.seconds or 0) if landing.started else 0
        if version.is_reload and version.commit == landing.commit and not self.harmful:
            # One that was held has landed long after its iteration.
            landed = max(landed, version.since)
        return landing if time.time() - landed < 60 * self.settings.landing_minutes else None

    def _look_around(self) -> None:
        """See to rollbacks, reports and ticks, and notice when other code is to be served."""
        if (now := time.monotonic()) < self.next_look:
            return
        self.next_look = now + _LOOK_SECONDS
        if not self.tree.exists() and not self.loop.definition_file.exists():
            raise AutomatonError(
                f"{self.loop.name} was deleted, and the service's checkout with it.",
                "Start the service from your own checkout, or create the loop again.",
            )
        with self._undeterred():
            self._report_crashes(before=time.time() - self.settings.window_seconds)
            if (commit := self._wanted()) != self.version.commit:
                # The service comes first. All else can be done while it runs.
                self._move_to(self._version(commit, is_reload=True))
                return
            if awaiting_rollback(self.loop):
                # Outside the main thread, the tick's scope leaves our signal handlers alone.
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(self._undo_harm).result()
            if now >= self.next_trigger:
                self.next_trigger = now + trigger.RETRY_SECONDS
                trigger.arm(self.loop, load_definition(self.loop))

    def _undo_harm(self) -> None:
        """A tick that holds the lock makes the rollback itself."""
        loop = self.loop
        with suppress(Busy, Postponed), self.holding(loop) as scope:
            undo_harm(open_context(loop, load_definition(loop), scope, lambda _: None))

    def _wanted(self) -> str:
        loop = self.loop
        if self.harmful and self.harmful.baseline:
            record = find_iteration(loop, self.harmful.iteration or 0)
            if record.outcome == "landed":
                return self.harmful.baseline
            self.harmful = None
            self.say(f"Iteration {record.iteration} is rolled back. {record.detail}")
            if (state := load_state(loop)).status == "halted":
                self.say(f"{loop.name} is halted. {state.reason}")
                self.say(f"Nothing more lands until you run {loop.command('resume-loop')}.")
        return Branch.of(self.context).latest()

    def _version(self, commit: str, is_reload: bool) -> _Version:
        return _Version(commit, self.context.repo.tree(commit), time.time(), is_reload)

    def _move_to(self, version: _Version) -> None:
        if version.tree == self.version.tree:
            self.version.commit = version.commit
            return
        self._report_crashes(before=time.time())
        self.version = version
        # What fails from here on fails in spite of the change.
        for operation in (TRACES, CRASHES):
            report_success(self.loop, operation)

    def _report_crashes(self, before: float) -> None:
        waiting = self.version.unreported
        self.version.unreported = [crash for crash in waiting if crash[0] > before]
        self._report([text for moment, text in waiting if moment <= before], fatal=True)

    def _report(self, texts: list[str], fatal: bool = False) -> None:
        for text in texts if fatal or self.settings.read_traces else ():
            with self._undeterred():
                result = report_failure(self.loop, text, CRASHES if fatal else TRACES, fatal)
                if result.created:
                    self.say(f"This failure is now task {result.task} of {self.loop.name}.")

    @contextmanager
    def _undeterred(self) -> Iterator[None]:
        """A half-edited definition or a full disk is no reason to take the service down."""
        try:
            yield
        except (AutomatonError, OSError) as error:
            self.say(f"Warning: {error}")
            self.next_look = time.monotonic() + _LONGEST_PAUSE

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """One supervisor for each loop. The service of one that was killed still holds its port."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.loop.service / "lock", wait=1))
            except Busy:
                raise AutomatonError(
                    f"{self.loop.name} already supervises a service.", "End that supervisor first."
                ) from None
            # A service costs no money, and is better up than down until the next supervisor comes.
            stack.enter_context(self.context.scope.active(guarded=False))
            yield
