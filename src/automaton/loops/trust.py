"""The user's approval of a definition, and of the place to which it sends.

A definition names only a remote. Its address is in git's config, which can change without the
definition changing, so approval pins the address too.
"""

import hashlib
import os
import re
import time

import msgspec

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.local import APPROVAL, REMOTE, Approval, Confirmed, Destination
from automaton.store.loop import Loop
from automaton.store.register import register
from automaton.store.views import keep_written

# When a loop wakes up changes nothing that it may run, spend or send.
_HARMLESS = ("version", "schedule")


def digest(loop: Loop, definition: Definition) -> str:
    """A hash of all that needs approval, the prompt and the holdout's files included.

    Defaults are left out, so a release that adds a key withdraws no approval.
    """
    chosen = msgspec.to_builtins(definition)
    if definition.limits.consecutive_failures == 3:
        # The first release left this out as its default, and its approvals have to hold.
        del chosen["limits"]["consecutive_failures"]
    for key, released in (("hosts", ["*"]), ("readable", ["~"])):
        if chosen["agent"][key] == released:
            del chosen["agent"][key]
    settings = {key: value for key, value in chosen.items() if value and key not in _HARMLESS}
    total = hashlib.sha256(msgspec.json.encode(settings, order="sorted"))
    places = [loop.prompt_file, *(loop.folder / name for name in definition.holdout.files)]
    for path in (file for place in places for file in (place, *sorted(place.rglob("*")))):
        if path.is_file():
            total.update(hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()[:32]


def was_ever_approved(loop: Loop) -> bool:
    return bool(loop.store.read(APPROVAL).digest)


def is_trusted(loop: Loop, definition: Definition) -> bool:
    return loop.store.read(APPROVAL).digest == digest(loop, definition)


def approve(loop: Loop, definition: Definition) -> None:
    register(loop)
    with loop.store.transaction():
        keep_written(loop)
        loop.store.write(APPROVAL, Approval(digest(loop, definition)))


def require_approval(loop: Loop, definition: Definition) -> None:
    """For whatever runs a definition's commands outside a tick."""
    if not is_trusted(loop, definition):
        raise AutomatonError(
            f"The definition of {loop.name} is not approved as it stands, so it runs nothing.",
            f"Read and approve it with {loop.command('trust-loop')}.",
        )


_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_HOSTED = re.compile(
    r"(?:https?://(?P<web>[\w.:-]+)/|ssh://(?P<ssh>[\w.-]+)(?::\d+)?/|(?:[\w.-]+@)?(?P<scp>[\w.-]{2,}):/?)"
    r"(?P<path>\w[\w.-]*/[\w.-]+?)(?:\.git)?/?"
)


def sends_out(definition: Definition) -> bool:
    land = definition.land
    return bool(definition.shared or land.push or land.pull_request or land.issues or land.label)


def destination_of(loop: Loop, definition: Definition) -> Destination | None:
    if not sends_out(definition):
        return None
    from automaton.system.git.running import run_git

    query = ("remote", "get-url", "--push", "--all", definition.land.remote)
    lines = run_git(loop.project, *query, check=False).out.splitlines()
    urls = [_CREDENTIALS.sub("", line) for line in lines]
    named = definition.land.repository or (urls and repository_at(urls[0]))
    named = named or os.environ.get("GH_REPO")
    if named and named.count("/") == 1:
        named = f"{os.environ.get('GH_HOST') or 'github.com'}/{named}"
    return Destination(urls, named or None)


def repository_at(url: str) -> str | None:
    if not (parts := _HOSTED.fullmatch(url)):
        return None
    host = parts["web"] or parts["ssh"] or parts["scp"]
    return f"{'github.com' if host == 'ssh.github.com' else host}/{parts['path']}"


def confirm_remote(loop: Loop, destination: Destination | None) -> None:
    """Record that the user has seen and approved `destination`."""
    if destination:
        loop.store.write(REMOTE, Confirmed(destination, time.time()))


def confirmed_destination(loop: Loop, definition: Definition) -> Destination:
    """What the user approved, if the remote still leads there."""
    now = destination_of(loop, definition)
    approved = loop.store.read(REMOTE).destination
    if now and approved and now.urls == approved.urls:
        return approved
    place = ", ".join(now.urls) if now and now.urls else "no address"
    raise AutomatonError(
        f"The remote {definition.land.remote} has {place}, which is not what you approved.",
        f"Confirm it with {loop.command('trust-loop')}.",
    )
