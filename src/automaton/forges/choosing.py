"""Which forge a remote is on, and the login for it."""

import os
from urllib.parse import urlsplit

from automaton.errors import AutomatonError
from automaton.forges.gitea import Gitea, is_gitea
from automaton.forges.github import GitHub
from automaton.forges.protocol import Forge
from automaton.loops.definition import Definition
from automaton.store.database import Cache
from automaton.store.local import Destination
from automaton.store.loop import Loop
from automaton.store.outbox import Outbox, Published
from automaton.system.git.project import Project
from automaton.system.scope import Scope
from automaton.system.secrets import hold

_IS_GITEA = Cache("is-gitea", bool)


def forge_of(
    loop: Loop, definition: Definition, place: Destination, outbox: Outbox, scope: Scope
) -> Forge:
    if not place.repository:
        name = loop.command("configure-loop", "--set", "land.repository=OWNER/NAME")
        raise AutomatonError(
            f"The address of {definition.land.remote} names no repository on a forge.",
            f"Name it with {name}.",
        )
    if outbox.github.repository != place.repository:
        outbox.github = Published(place.repository)
    host, _, repository = place.repository.partition("/")
    is_plain = any(url.startswith(f"http://{host}/") for url in place.urls)
    site = f"{'http' if is_plain else 'https'}://{host}"
    if host in ("github.com", os.environ.get("GH_HOST")) or not _is_gitea(loop, site):
        return GitHub(host, repository, outbox.github, loop.request_file, scope)
    return Gitea(site, repository, outbox.github, _token(loop, definition.land.remote, site))


def _is_gitea(loop: Loop, site: str) -> bool:
    if (known := loop.store.cached(_IS_GITEA, site)) is None:
        try:
            known = is_gitea(site)
        except AutomatonError:
            # `gh` may reach a server that Python does not, through settings of its own.
            if site.startswith("https:") and not _given_token():
                return False
            raise
        if known:
            loop.store.cache(_IS_GITEA, known, site)
    return known


def _given_token() -> str | None:
    return os.environ.get("GITEA_TOKEN") or os.environ.get("FORGEJO_TOKEN")


def _token(loop: Loop, remote: str, site: str) -> str:
    """Without a variable, it is the password that git would use there."""
    if not (token := _given_token()):
        project = Project.containing(loop.project)
        url = project.ask("remote", "get-url", "--push", remote)
        is_there = urlsplit(url).netloc.rpartition("@")[2] == urlsplit(site).netloc
        asked = f"url={url if is_there and url.startswith('http') else site}\n".encode()
        lines = project.git("credential", "fill", stdin=asked, check=False, timeout=30).out
        token = dict(line.partition("=")[::2] for line in lines.splitlines()).get("password", "")
    hold(*filter(None, [token]))
    return token
