"""Where a loop may send its work, and the user's confirmation of that place.

A definition names only a remote. Its address is in git's config, which can change without the
definition changing, so approval pins the address too.
"""

import os
import re

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.system.git import run_git

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_HOSTED = re.compile(
    r"(?:https?://(?P<web>[\w.:-]+)/|ssh://(?P<ssh>[\w.-]+)(?::\d+)?/|(?:[\w.-]+@)?(?P<scp>[\w.-]{2,}):/?)"
    r"(?P<path>\w[\w.-]*/[\w.-]+?)(?:\.git)?/?"
)


class Destination(Struct, frozen=True):
    urls: list[str]
    """The addresses that a push to the remote goes to, without their credentials."""
    repository: str | None
    """`HOST/OWNER/NAME`, if that is known."""


class _Confirmed(store.Stored):
    destination: Destination | None = None


def sends_out(definition: Definition) -> bool:
    return definition.land.push or definition.land.pull_request or definition.land.issues


def destination_of(loop: Loop, definition: Definition) -> Destination | None:
    if not sends_out(definition):
        return None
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
        store.write(loop.private / "remote.json", _Confirmed(destination))


def confirmed_destination(loop: Loop, definition: Definition) -> Destination:
    """What the user approved, if the remote still leads there."""
    now = destination_of(loop, definition)
    approved = (
        store.read_cache(loop.private / "remote.json", _Confirmed) or _Confirmed()
    ).destination
    if now and approved and now.urls == approved.urls:
        return approved
    place = ", ".join(now.urls) if now and now.urls else "no address"
    raise AutomatonError(
        f"The remote {definition.land.remote} has {place}, which is not what you approved.",
        f"Confirm it with {loop.command('trust-loop')}.",
    )
