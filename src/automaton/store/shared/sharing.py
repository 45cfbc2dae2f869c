"""What this clone knows of a shared loop's remote. Reading it starts no git."""

from msgspec import Struct

from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.system.files import Busy


class Leased(Busy):
    """Another runner holds the lease."""


class Lease(Struct, frozen=True):
    token: str
    until: float


class Sharing(Struct):
    remote: str = ""
    """Empty for a loop that is not shared."""
    base: str = ""
    lease_seconds: float = 0
    synced: str | None = None
    """The commit of the record that was last fetched or pushed. All below is as that has it."""
    identity: str = ""
    serial: int = 0
    work: str | None = None
    lease: Lease | None = None
    steering: dict[str, bytes] = {}
    token: str | None = None
    """That of the lease which this clone has taken, and has not given back."""

    def branches(self, loop: Loop) -> dict[str, str]:
        """The refs that stand in for the two branches, so that the user's own are left alone."""
        refs = local_refs(loop)
        return {self.base: f"{refs}base", loop.branch: f"{refs}branch"} if self.remote else {}


SHARING = Document("local/sharing", Sharing)


def is_shared(loop: Loop) -> bool:
    return bool(loop.store.read(SHARING).remote)


def local_refs(loop: Loop) -> str:
    return f"refs/automaton-shared/{loop.name}/"


def remote_refs(loop: Loop) -> str:
    return f"refs/automaton/{loop.name}/shared/"
