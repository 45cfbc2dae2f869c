"""The arena of a loop that names a cluster. The money, the refs and the record stay here."""

import time
import uuid
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from automaton.engine.arena import ThisMachine, for_candidate
from automaton.engine.brief import Brief
from automaton.engine.candidate import UNJUDGED
from automaton.engine.cluster.connection import Connection
from automaton.engine.cluster.jobs import (
    Answer,
    Done,
    Job,
    Lacking,
    Passed,
    Step,
    pack,
    unpack,
)
from automaton.engine.cluster.setting import gather
from automaton.engine.snapshot import keep, keep_unrepaired
from automaton.engine.steering import Entry
from automaton.engine.vetting import settle
from automaton.judge.judging import Qualified
from automaton.judge.station import checkout
from automaton.loops.budget import Booking
from automaton.loops.context import LOG_LIMIT, Context
from automaton.loops.lessons import add_lesson
from automaton.loops.notes import mark_tried, next_idea
from automaton.loops.records import Candidate, Comparison, Cost, Ended, Failure, Verdict
from automaton.loops.state import add_cost, editing_state
from automaton.system.threads import side_by_side

_PAID_TRIES = 2
_DELIVERIES = 8


class Cluster:
    def __init__(self, context: Context, brief: Brief, connection: Connection) -> None:
        self.context, self.brief, self.connection = context, brief, connection
        self._setting, self._contents = gather(context, brief)
        self._passed: dict[int, Passed] = {}

    def propose(self, entries: Sequence[Entry]) -> list[Candidate]:
        """The free agents are quick, and keep their memory on this machine."""
        if self.context.definition.agent.is_free:
            return ThisMachine(self.context, self.brief).propose(entries)
        return side_by_side(self._propose, entries)

    def _propose(self, entry: Entry) -> Candidate:
        loop = self.context.loop
        idea = next_idea(loop) if entry.number == 1 and not self.brief.task else None
        done = self._paid(self._job("propose", entry))
        if idea and done.candidate and done.candidate.verdict.outcome not in ("failed", "skipped"):
            mark_tried(loop, idea, self.brief.iteration)
        nothing = Candidate(number=entry.number, verdict=UNJUDGED, approach=entry.family)
        return self._taken(nothing, done)

    def admit(self, candidates: Sequence[Candidate], repair: bool, final: bool) -> list[Candidate]:
        step: Step = "admit-and-measure" if final else "admit"

        def admit(candidate: Candidate) -> Candidate:
            candidate = self._judged(step, candidate)
            if (
                not repair
                or candidate.verdict.reason != "gate"
                or self.context.definition.agent.is_free
            ):
                return candidate
            done = self._paid(self._job("mend", Entry(candidate.number), candidate))
            if done.candidate and done.candidate.commit != candidate.commit:
                keep_unrepaired(self.context, self.brief.iteration, candidate)
            mended = self._taken(candidate, done) if done.candidate else candidate
            return (
                self._judged(step, mended) if mended.verdict == UNJUDGED else self._settled(mended)
            )

        return side_by_side(admit, candidates)

    def race(self, candidates: Sequence[Candidate], pairs: int) -> list[Comparison | Verdict]:
        def race(candidate: Candidate) -> Comparison | Verdict:
            job = self._job("race", Entry(candidate.number), candidate)
            done = self._free(replace(job, pairs=pairs))
            result = done.comparison or done.verdict
            assert result
            return result

        return side_by_side(race, candidates)

    def measure(self, candidate: Candidate) -> Candidate:
        return self._judged("measure", candidate)

    def qualified(self, candidate: Candidate) -> Qualified:
        assert candidate.commit
        passed, shell = self._passed[candidate.number], checkout(self.context, candidate.commit)
        return Qualified(candidate.commit, passed.gates, passed.proven, shell)

    def _job(self, step: Step, entry: Entry, candidate: Candidate | None = None) -> Job:
        return Job(
            step=step,
            setting=self._setting,
            entry=entry,
            candidate=candidate,
            passed=self._passed.get(entry.number),
            seconds=self.context.scope.deadline - time.monotonic(),
        )

    def _judged(self, step: Step, candidate: Candidate) -> Candidate:
        done = self._free(self._job(step, Entry(candidate.number), candidate))
        if done.passed:
            self._passed[candidate.number] = done.passed
        candidate = self._taken(candidate, done)
        return candidate if candidate.verdict == UNJUDGED else self._settled(candidate)

    def _settled(self, candidate: Candidate) -> Candidate:
        return settle(self.context, self.brief, candidate, candidate.verdict)

    def _taken(self, before: Candidate, done: Done) -> Candidate:
        """The candidate as the worker left it, with its commit under an audit ref here."""
        if not done.candidate:
            return replace(before, verdict=done.verdict)
        if done.bundle:
            unpack(self.context.repo, done.bundle)
            keep(self.context, self.brief.iteration, done.candidate)
        return done.candidate

    def _free(self, job: Job) -> Done:
        try:
            done = self._deliver(job)
        except Ended as ended:
            return Done(verdict=ended.verdict)
        assert done
        return done

    def _paid(self, job: Job) -> Done:
        """Each try is booked here first. One that is lost stays booked, at an unknown cost."""
        loop, definition = self.context.loop, self.context.definition
        for _ in range(_PAID_TRIES):
            try:
                booking = Booking(loop, definition, time.time())
                left = booking.usd_left()
                share = None if left is None else left / definition.candidates
                done = self._deliver(replace(job, usd=share, ticket=uuid.uuid4().hex))
            except Ended as ended:
                return Done(verdict=ended.verdict)
            if done:
                self._book(booking, done)
                return done
            for_candidate(self.context, job.entry.number).say("Its worker was lost")
        detail = f"{_PAID_TRIES} workers died while the agent worked.\nSee the workers' logs."
        return Done(verdict=Verdict("failed", "setup", detail))

    def _book(self, booking: Booking, done: Done) -> None:
        loop = self.context.loop
        if done.called:
            booking.update(done.cost or Cost())
        else:
            booking.cancel()
        add_cost(loop, done.cost)
        for lesson in done.lessons:
            add_lesson(loop, lesson)
        with editing_state(loop) as state:
            if done.wait[0] > state.wait_until:
                state.wait_until, state.wait_reason = done.wait

    def _deliver(self, job: Job) -> Done | None:
        """Send the job, and again with whatever its worker lacks. None if it was lost."""
        context, worker = for_candidate(self.context, job.entry.number), None
        context.say(f"On the cluster: {job.step}")
        for _ in range(_DELIVERIES):
            reply = self.connection.send(msgspec.msgpack.encode(job), worker)
            answer: Answer = msgspec.msgpack.decode(reply, type=Answer)
            if isinstance(answer, Done):
                return _logged(context, job, answer)
            if not isinstance(answer, Lacking):
                return None
            worker, job = answer.worker, self._supplied(job, answer)
        raise Failure("setup", f"The worker {worker} cannot store the project.\nCheck its disk.")

    def _supplied(self, job: Job, lacking: Lacking) -> Job:
        sources = {digest: self._contents[digest] for digest in lacking.contents}
        return replace(
            job,
            bundle=pack(self.context.repo, lacking.objects, lacking.has)
            if lacking.objects
            else b"",
            contents={
                digest: source if isinstance(source, bytes) else source.read_bytes()
                for digest, source in sources.items()
            },
        )


def _logged(context: Context, job: Job, done: Done) -> Done:
    context.write_log("cluster.log", f"{job.step} on {done.worker}")
    for name, content in done.logs.items():
        path = context.logs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".json":
            path.write_bytes(content)
        elif not path.exists() or path.stat().st_size < 4 * LOG_LIMIT:
            with path.open("ab") as log:
                log.write(content)
    if done.verdict and done.verdict.outcome == "failed":
        detail = f"On the worker {done.worker}: {done.verdict.detail}"
        return replace(done, verdict=replace(done.verdict, detail=detail))
    return done
