"""All that the steps of one delivery share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from automaton.forges.protocol import Forge
from automaton.loops.definition import Definition
from automaton.loops.trust import confirmed_destination, repository_at
from automaton.queue.branch import Branch
from automaton.store.local import Destination
from automaton.store.loop import Loop
from automaton.store.outbox import OUTBOX, Outbox
from automaton.store.repository import open_repository
from automaton.system.git.private import PrivateRepo
from automaton.system.scope import Scope
from automaton.workspaces.context import Say


@dataclass(frozen=True)
class Delivery:
    loop: Loop
    definition: Definition
    scope: Scope
    say: Say
    outbox: Outbox

    @cached_property
    def repo(self) -> PrivateRepo:
        return open_repository(self.loop)

    @cached_property
    def destination(self) -> Destination:
        return confirmed_destination(self.loop, self.definition)

    @cached_property
    def forge(self) -> Forge:
        from automaton.forges.choosing import forge_of

        return forge_of(self.loop, self.definition, self.destination, self.outbox, self.scope)

    @cached_property
    def branch(self) -> Branch:
        return Branch(self.loop, self.definition, self.repo, self.say)

    @cached_property
    def may_write(self) -> Callable[[str], bool]:
        return cache(lambda login: bool(login) and self.forge.may_write(login))

    def head_of(self, branch: str) -> str:
        """As a pull request names it. The remote may be a fork of `land.repository`."""
        pushed_to = repository_at(self.destination.urls[0]) or f"/{self.forge.repository}"
        return f"{pushed_to.split('/')[1]}:{branch}"

    def save(self, everywhere: bool = False) -> None:
        """With `everywhere`, a shared loop's other runners will know of it too."""
        self.loop.store.write(OUTBOX, self.outbox)
        if everywhere and self.definition.shared:
            from automaton.store.shared.syncing import Remote

            Remote(self.loop).save()
