"""The arena of a loop that names a cluster. The money, the refs and the record stay here."""

import time
import uuid
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from automaton.checks.check import Brief
from automaton.iteration.candidate import Proposal, may_be_repaired, settle, show_unrepaired
from automaton.loops.booking import Booking
from automaton.queue import journal
from automaton.search.arena import ThisMachine, for_candidate, side_by_side
from automaton.search.cluster.connection import Connection
from automaton.search.cluster.jobs import Answer, Done, Job, Lacking, Step, gather
from automaton.search.steering import Entry
from automaton.store.notes import add_lesson, mark_tried, next_idea
from automaton.store.records import Comparison, Cost, Ended, Failure, Verdict
from automaton.store.state import TIMING, add_cost
from automaton.workspaces.context import LOG_LIMIT, Context, Log

_PAID_TRIES = 2
_DELIVERIES = 8


class Cluster:
    def __init__(self, context: Context, brief: Brief, connection: Connection) -> None:
        self.context, self.brief, self.connection = context, brief, connection
        self._setting, self._contents = gather(context, brief)

    def propose(self, entries: Sequence[Entry]) -> list[Proposal]:
        """The free agents are quick, and keep their memory on this machine."""
        if self.context.definition.agent.is_free:
            return ThisMachine(self.context, self.brief).propose(entries)
        return side_by_side(self._propose, entries)

    def _propose(self, entry: Entry) -> Proposal:
        loop = self.context.loop
        idea = next_idea(loop) if entry.number == 1 and not self.brief.task else None
        done = self._paid(self._job("propose", entry))
        if (
            idea
            and done.candidate
            and done.candidate.record().verdict.outcome not in ("failed", "skipped")
        ):
            mark_tried(loop, idea, self.brief.iteration)
        nothing = Proposal(number=entry.number, approach=entry.family)
        return self._taken(nothing, done)

    def admit(self, candidates: Sequence[Proposal], repair: bool, final: bool) -> list[Proposal]:
        step: Step = "admit-and-measure" if final else "admit"

        def admit(candidate: Proposal) -> Proposal:
            candidate = self._judged(step, candidate)
            if not (repair and may_be_repaired(self.context.definition, candidate)):
                return candidate
            done = self._paid(self._job("mend", Entry(candidate.number), candidate))
            if done.candidate and done.candidate.commit != candidate.commit:
                show_unrepaired(self.context.loop, self.context.repo, self.brief, candidate)
            mended = self._taken(candidate, done) if done.candidate else candidate
            return (
                settle(self.context, self.brief, mended)
                if mended.verdict
                else self._judged(step, mended)
            )

        return side_by_side(admit, candidates)

    def race(self, candidates: Sequence[Proposal], pairs: int) -> list[Comparison | Verdict]:
        def race(candidate: Proposal) -> Comparison | Verdict:
            job = self._job("race", Entry(candidate.number), candidate)
            done = self._free(replace(job, pairs=pairs))
            result = done.comparison or done.verdict
            assert result
            return result

        return side_by_side(race, candidates)

    def measure(self, candidate: Proposal) -> Proposal:
        return self._judged("measure", candidate)

    def _job(self, step: Step, entry: Entry, candidate: Proposal | None = None) -> Job:
        return Job(
            step=step,
            setting=self._setting,
            entry=entry,
            candidate=candidate,
            seconds=self.context.scope.deadline - time.monotonic(),
        )

    def _judged(self, step: Step, candidate: Proposal) -> Proposal:
        done = self._free(self._job(step, Entry(candidate.number), candidate))
        return settle(self.context, self.brief, self._taken(candidate, done))

    def _taken(self, before: Proposal, done: Done) -> Proposal:
        """The candidate as the worker left it, with its commit in the repository here."""
        if not done.candidate:
            return replace(before, verdict=done.verdict)
        if done.pack:
            self.context.repo.git("unpack-objects", "-q", stdin=done.pack)
            journal.note(self.context.loop, done.candidate.record())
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
                with Booking(loop, definition, time.time(), self.context.scope) as booking:
                    left = booking.usd_left()
                    share = None if left is None else left / definition.candidates
                    if done := self._deliver(replace(job, usd=share, ticket=uuid.uuid4().hex)):
                        self._book(booking, done)
                        return done
            except Ended as ended:
                return Done(verdict=ended.verdict)
            for_candidate(self.context, job.entry.number).log.say("Its worker was lost")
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
        with loop.store.editing(TIMING) as timing:
            if done.wait[0] > timing.wait_until:
                timing.wait_until, timing.wait_reason = done.wait

    def _deliver(self, job: Job) -> Done | None:
        """Send the job, and again with whatever its worker lacks. None if it was lost."""
        context, worker = for_candidate(self.context, job.entry.number), None
        context.log.say(f"On the cluster: {job.step}")
        for _ in range(_DELIVERIES):
            reply = self.connection.send(msgspec.msgpack.encode(job), worker)
            answer: Answer = msgspec.msgpack.decode(reply, type=Answer)
            if isinstance(answer, Done):
                return _logged(context.log, job, answer)
            if not isinstance(answer, Lacking):
                return None
            worker, job = answer.worker, self._supplied(job, answer)
        raise Failure("setup", f"The worker {worker} cannot store the project.\nCheck its disk.")

    def _supplied(self, job: Job, lacking: Lacking) -> Job:
        sources = {digest: self._contents[digest] for digest in lacking.contents}
        repo = self.context.repo
        shared = sorted(set(lacking.has) - set(repo.absent(lacking.has)))
        return replace(
            job,
            pack=repo.pack(lacking.objects, shared) if lacking.objects else b"",
            assumed=shared,
            contents={
                digest: source if isinstance(source, bytes) else source.read_bytes()
                for digest, source in sources.items()
            },
        )


def _logged(log: Log, job: Job, done: Done) -> Done:
    log.write("cluster.log", f"{job.step} on {done.worker}")
    for name, content in done.logs.items():
        path = log.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".json":
            path.write_bytes(content)
        elif not path.exists() or path.stat().st_size < 4 * LOG_LIMIT:
            with path.open("ab") as file:
                file.write(content)
    if done.verdict and done.verdict.outcome == "failed":
        detail = f"On the worker {done.worker}: {done.verdict.detail}"
        return replace(done, verdict=replace(done.verdict, detail=detail))
    return done
