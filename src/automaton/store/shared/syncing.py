"""Keeping a clone's store in step with the remote's record.

Each push is a compare-and-swap on the record's ref. The holder of the lease owns the record, but
for the steering, which is merged. So a holder whose lease was taken over can write nothing.
"""

import os
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime

import msgspec

from automaton.errors import AutomatonError
from automaton.store.database import Damaged
from automaton.store.loop import Loop
from automaton.store.money import SPENDING
from automaton.store.shared import record, transport, work
from automaton.store.shared.merging import merged
from automaton.store.shared.record import STEERING, Header, Record, file_of
from automaton.store.shared.sharing import SHARING, Lease, Leased, Sharing, remote_refs
from automaton.store.state import JOURNAL
from automaton.system.files import git_dir_of, locked
from automaton.system.git.project import Project
from automaton.system.process import Result
from automaton.system.secrets import redact
from automaton.system.text import one_line, tail

_TRIES = 8
_CHAIN = 100
"""A push sends only what differs from its parent. A new root now and then bounds the history."""


class LeaseLost(AutomatonError):
    """Another runner has taken over."""


class Remote:
    def __init__(self, loop: Loop) -> None:
        self.loop, self.project = loop, Project(loop.project, git_dir_of(loop.project))

    @property
    def sharing(self) -> Sharing:
        return self.loop.store.read(SHARING)

    def _in_turn(self) -> AbstractContextManager[None]:
        return locked(self.loop.lock("remote"), wait=900)

    def pull(self) -> None:
        with self._in_turn():
            self._pull()

    def send_steering(self) -> None:
        """Push what a person has changed here, whoever holds the lease."""
        with self._in_turn():
            if self._steering() != (self.sharing.steering or self._steering(blank=True)):
                # With no tick at work here, a lease of this clone's is that of one that was killed.
                token = self.sharing.token
                self._require(self._push(token, release=bool(token and not self.loop.is_at_work())))

    def take_lease(self) -> None:
        """After a `pull`. The caller holds the tick's lock, so a lease of this clone's is stale."""
        with self._in_turn():
            was = self.sharing.token
            try:
                self._require(self._push(was or os.urandom(12).hex(), is_taking=True))
            except AutomatonError:
                with self.loop.store.editing(SHARING) as sharing:
                    sharing.token = was and sharing.token
                raise

    def save(self, release: bool = False) -> None:
        """Push the record, which also renews the lease."""
        with self._in_turn():
            self._require(self._push(self._token(), release=release))

    def give_back(self) -> None:
        """Release the lease. If it was lost, what this clone has stored since then is void."""
        try:
            self.save(release=True)
        except LeaseLost:
            with self.loop.store.editing(SHARING) as sharing:
                sharing.synced, sharing.token, sharing.serial = "void", "void", sharing.serial - 1
            self.pull()
            raise

    def save_with(self, refspecs: Sequence[str], options: Sequence[str]) -> Result:
        """Push these refs and the record, all or none."""
        with self._in_turn():
            return self._push(self._token(), refspecs=refspecs, options=options)

    def _token(self) -> str:
        if not (token := self.sharing.token):
            raise LeaseLost(
                f"Another runner has taken over {self.loop.name}, so this one's work is given up.",
                "Nothing else is lost. If this happens often, check the clocks of both machines.",
            )
        return token

    def _require(self, result: Result) -> None:
        if not result.ok:
            words = "it timed out" if result.timed_out else tail(f"{result.out} {result.err}", 400)
            raise transport.Unreachable(
                f"{self.sharing.remote} does not take the record of {self.loop.name}: "
                f"{redact(one_line(words, 400))}",
                f"The login needs permission to push, and no rule may protect "
                f"{remote_refs(self.loop)}. In GitHub Actions, that is `contents: write`.",
            )

    def _push(
        self,
        token: str | None,
        *,
        is_taking: bool = False,
        release: bool = False,
        refspecs: Sequence[str] = (),
        options: Sequence[str] = (),
    ) -> Result:
        ref = f"{remote_refs(self.loop)}record"
        for _ in range(_TRIES):
            if is_taking:
                self._claim(token)
            elif token:
                self._token()
            sharing = self.sharing
            header = self._header(sharing, token, release)
            files = record.export(self.loop, header)
            parents = filter(None, [self._parent(sharing, header), header.work])
            commit = transport.commit_of(self.project, files, parents, f"Record {header.serial}")
            swap = ("--atomic", f"--force-with-lease={ref}:{sharing.synced or ''}", *options)
            result = self.project.push_refs(sharing.remote, [f"{commit}:{ref}", *refspecs], *swap)
            if result.ok:
                self._note(commit, header, files)
                return result
            if is_taking:
                self._forget_claim(sharing)
            self._pull()
            if self.sharing.synced == sharing.synced:
                break
        return result

    def _parent(self, sharing: Sharing, header: Header) -> str | None:
        """None for a new root. No earlier record may keep what the user has removed reachable."""
        is_kept = header.work == sharing.work or work.is_history_kept(
            self.project, self.loop, sharing.work
        )
        return sharing.synced if is_kept and header.serial % _CHAIN else None

    def _claim(self, token: str | None) -> None:
        """The token is noted before the push, so that a kill leaves no lease that nobody owns."""
        with (
            self.loop.store.editing(SHARING) as sharing,
            self.loop.store.editing(SPENDING) as money,
        ):
            lease = sharing.lease
            if lease and lease.token != token and lease.until > time.time():
                raise Leased(
                    f"Another runner is at work on {self.loop.name}.",
                    "Try again when it has ended. If it was killed, its lease ends at "
                    f"{datetime.fromtimestamp(lease.until):%Y-%m-%d %H:%M:%S}.",
                )
            money.honour_promises()
            sharing.token = token

    def _forget_claim(self, before: Sharing) -> None:
        if not before.lease or before.lease.token != before.token:
            with self.loop.store.editing(SHARING) as sharing:
                sharing.token = None

    def _header(self, sharing: Sharing, token: str | None, release: bool) -> Header:
        lease = Lease(token, time.time() + sharing.lease_seconds) if token else sharing.lease
        is_owner = token or not sharing.synced
        return Header(
            loop=self.loop.name,
            identity=sharing.identity or os.urandom(8).hex(),
            serial=sharing.serial + 1,
            work=(work.pack_up(self.project, self.loop) if is_owner else None) or sharing.work,
            lease=None if release else lease,
        )

    def _note(self, commit: str, header: Header, files: record.Files) -> None:
        with self.loop.store.editing(SHARING) as sharing:
            sharing.synced, sharing.identity = commit, header.identity
            sharing.serial, sharing.work, sharing.lease = header.serial, header.work, header.lease
            sharing.steering = {each.name: files[file_of(each)] for each in STEERING}
            if not header.lease or header.lease.token != sharing.token:
                sharing.token = None

    def _steering(self, blank: bool = False) -> dict[str, bytes]:
        values = ((d.name, d.kind() if blank else self.loop.store.read(d)) for d in STEERING)
        return {name: msgspec.json.encode(value) for name, value in values}

    def _pull(self) -> None:
        loop, sharing = self.loop, self.sharing
        refs = transport.fetch(self.project, loop, sharing)
        if not (commit := refs.get("record")):
            work.bring_along(self.project, loop, refs["base"])
            loop.store.write(SHARING, Sharing(sharing.remote, sharing.base, sharing.lease_seconds))
        elif commit != sharing.synced:
            files, theirs = self._checked(commit, sharing)
            lease = theirs.header.lease
            is_mine = bool(lease and lease.token == sharing.token)
            if not sharing.synced and loop.store.read(JOURNAL).last_iteration:
                loop.store.copy_to(loop.store_file.with_name("before-sharing.sqlite"))
            if not is_mine:
                work.unpack(self.project, loop, theirs.header.work)
            with loop.store.transaction():
                if not is_mine:
                    record.adopt(loop, theirs)
                self._merge_steering(sharing, files, is_mine)
                self._note(commit, theirs.header, files)

    def _merge_steering(self, sharing: Sharing, files: record.Files, is_mine: bool) -> None:
        own, before = self._steering(), sharing.steering or self._steering(blank=True)
        for document in STEERING:
            base, mine, theirs = map(
                msgspec.json.decode,
                (before[document.name], own[document.name], files[file_of(document)]),
            )
            if is_mine:
                theirs = merged(base, mine, theirs)
            elif not sharing.token:
                theirs = merged(base, theirs, mine)
            self.loop.store.write(document, msgspec.convert(theirs, document.kind))

    def _checked(self, commit: str, sharing: Sharing) -> tuple[record.Files, Record]:
        ref = f"{remote_refs(self.loop)}record"
        what = f"The record of {self.loop.name} in {sharing.remote}"
        try:
            files = transport.read_files(self.project, commit)
            if isinstance(found := record.format_of(files), int) and found > record.FORMAT:
                cause = f"{what} was written by a newer Automaton (format {found})."
                raise AutomatonError(cause, "Run `automaton --update`.")
            header = (theirs := record.parse(self.loop, files)).header
            if header.work and not self.project.contains(commit, header.work):
                raise ValueError("the changes that it holds are not those that it names")
            if header.identity == sharing.identity and header.serial <= sharing.serial:
                raise ValueError("it was set back behind what this clone has seen")
        except ValueError as error:
            raise Damaged(
                f"{what} is damaged or forged: {one_line(str(error), 300)}. Nothing was run.",
                f"Delete it with `git push {sharing.remote} :{ref}`. The next tick pushes the "
                "record of its own clone, so run that where the loop has last worked.",
            ) from None
        return files, theirs
