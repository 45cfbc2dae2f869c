"""What has been sent out for a loop, and what is still to go.

Nothing is queued for GitHub: each delivery compares this record with the loop as it is now, so
one that was missed is made up by the next.
"""

from msgspec import Struct, field

from automaton.store.database import Document


class Message(Struct):
    title: str
    body: str
    kind: str
    """apprise's word for its mood."""
    to: list[str]
    """Hashes of the addresses that have not had it yet. An address is a secret."""


class Notices(Struct):
    seen: int | None = None
    """The latest iteration that has been looked at."""
    announced: list[int] = []
    """The recent landings that have had their message."""
    halt: str | None = None
    wait: float | None = None
    """The start of the last wait that has had its message."""
    digest_due: float | None = None
    digested: int = 0
    """The latest iteration that a digest has covered."""
    pending: list[Message] = []


class Posted(Struct):
    """An issue or a pull request. It is recorded, with its mark, before it is made."""

    mark: str
    """A random word in its body, by which it is found if its number was never recorded."""
    asked: float
    number: int | None = None
    content: str = ""
    """A hash of what it was last made to say."""
    closed: bool = False


class Request(Struct):
    """The pull request for one change, under `land.pull_request: each`."""

    posted: Posted
    members: list[str] = []
    """The changes that it shows: the first, and those that amend it."""
    tips: list[str] = []
    """The latest commits that were pushed for it. Any other head is a person's."""
    heard: list[str] = []
    is_dressed: bool = False
    """Whether it has been given its labels and reviewers."""
    is_left_alone: bool = False
    merged_as: str | None = None
    """Once it is merged, the commit that the base has to have."""


class Published(Struct):
    repository: str | None = None
    pull: Posted | None = None
    pull_tip: str | None = None
    """The commit that the pull request last showed."""
    issues: dict[str, Posted] = {}
    """By `task N` and `run ID`."""
    heard: list[str] = []
    """The comments and checks of the pull request that have been dealt with."""
    since: float | None = None
    """Runs that ended before this get no issue."""
    requests: dict[str, Request] = {}
    """By the name of the first change: its iteration's number, or `revert-` and that."""
    not_alone: dict[str, tuple[str, str]] = {}
    """For a change that needs another: on what that was found, and in what words."""
    labelled: dict[int, int] = {}
    """The task that each labelled issue has become."""
    quiet_until: float = 0
    """The forge has asked for no request before this."""


class Outbox(Struct):
    notices: Notices = field(default_factory=Notices)
    pushed: str | None = None
    """The last commit that was pushed, and where to."""
    github: Published = field(default_factory=Published)
    troubles: dict[str, str] = {}
    """What went wrong at the last try of each kind of delivery, with the remedy."""

    def commits(self) -> list[str | None]:
        requests = self.github.requests.values()
        named = [commit for each in requests for commit in (*each.tips, each.merged_as)]
        return [(self.pushed or "").partition(" ")[0], self.github.pull_tip, *named]


OUTBOX = Document("record/outbox", Outbox)
