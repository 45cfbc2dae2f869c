"""All that the steps of one delivery share."""

from dataclasses import dataclass
from functools import cached_property

from automaton.loops.definition import Definition
from automaton.loops.trust import confirmed_destination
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

    def save(self) -> None:
        self.loop.store.write(OUTBOX, self.outbox)
