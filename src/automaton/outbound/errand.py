"""All that the steps of one delivery share."""

from dataclasses import dataclass
from functools import cached_property

from automaton.loops.context import Say
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.outbox import Outbox, save_outbox
from automaton.loops.remote import Destination, confirmed_destination
from automaton.system.repo import Repo
from automaton.system.scope import Scope


@dataclass(frozen=True)
class Errand:
    loop: Loop
    definition: Definition
    scope: Scope
    say: Say
    outbox: Outbox

    @cached_property
    def repo(self) -> Repo:
        return Repo.containing(self.loop.project)

    @cached_property
    def destination(self) -> Destination:
        return confirmed_destination(self.loop, self.definition)

    def save(self) -> None:
        save_outbox(self.loop, self.outbox)
