"""GitHub's REST API, through `gh` and the user's own login."""

import json
import os
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from automaton.errors import AutomatonError
from automaton.forges.delivery_context import Delivery
from automaton.reports.document import Section, sections_of
from automaton.reports.formats import markdown_sections
from automaton.reports.markup import defused
from automaton.reports.report import Report
from automaton.store.outbox import Posted, Published
from automaton.system import process
from automaton.system.text import fingerprint, one_line, tail

_SECONDS = 60
_PAGE = 100
_MOST_PAGES = 20
_BODY_LIMIT = 60_000
_CLOCK_SKEW = 86400
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1"}
_NOISY = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")


class Missing(AutomatonError):
    """GitHub has no such thing, or no longer."""


class GitHub:
    def __init__(self, delivery: Delivery) -> None:
        if not (repository := delivery.destination.repository):
            name = delivery.loop.command("configure-loop", "--set", "land.repository=OWNER/NAME")
            raise AutomatonError(
                f"The address of {delivery.definition.land.remote} names no repository on GitHub.",
                f"Name it with {name}.",
            )
        if delivery.outbox.github.repository != repository:
            delivery.outbox.github = Published(repository)
        self.delivery, self.record = delivery, delivery.outbox.github
        self.host, self.owner, self.name = repository.split("/")

    def call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        """Text goes in a JSON file, where `gh` gives no character a meaning."""
        request = self.delivery.loop.request_file
        if body:
            request.write_text(json.dumps(body))
        sent = ["--input", request.name] if body else []
        address = f"repos/{self.owner}/{self.name}/{path}"
        inherited = {name: value for name, value in os.environ.items() if name not in _NOISY}
        result = process.run(
            ["gh", "api", "--method", method, address, *sent],
            cwd=request.parent,
            env=inherited | _QUIET | {"GH_HOST": self.host},
            timeout=_SECONDS,
            limit=2**26,
            scope=self.delivery.scope,
        )
        if result.ok:
            return json.loads(result.stdout or b"null")
        kind = Missing if re.search(r"HTTP (404|410)", result.err) else AutomatonError
        words = "it timed out" if result.timed_out else tail(f"{result.err} {result.out}", 400)
        raise kind(
            f"gh could not {method} {address.partition('?')[0]}: {words}",
            "If you are online, check `gh auth status`.",
        )

    def each(self, path: str, inside: str | None = None, **query: str) -> Iterator[Any]:
        """The items of a list, page by page. `inside` is its key, if the answer is an object."""
        for page in range(1, _MOST_PAGES + 1):
            answer = self.call(
                "GET", f"{path}?{urlencode({**query, 'per_page': _PAGE, 'page': page})}"
            )
            items = answer[inside] if inside else answer
            yield from items
            if len(items) < _PAGE:
                return

    def find_issue(self, posted: Posted) -> int | None:
        """The issue that an earlier try may have made. Lists show it at once; search would lag."""
        start = datetime.fromtimestamp(posted.asked - _CLOCK_SKEW, UTC)
        listed = self.each("issues", state="all", since=f"{start:%Y-%m-%dT%H:%M:%SZ}")
        found = (item["number"] for item in listed if posted.mark in (item.get("body") or ""))
        return min(found, default=None)

    def edit(self, kind: str, posted: Posted, content: dict[str, Any]) -> None:
        if posted.content != content_hash(content):
            self.call("PATCH", f"{kind}/{posted.number}", content)
            posted.content = content_hash(content)
            self.delivery.save()


def new_posting() -> Posted:
    return Posted(f"automaton-{os.urandom(8).hex()}", time.time())


def content_of(posted: Posted, title: str, body: str) -> dict[str, Any]:
    return {"title": defused(one_line(title, 120)), "body": f"{body}\n\n<!-- {posted.mark} -->\n"}


def content_hash(content: dict[str, Any]) -> str:
    return fingerprint(json.dumps(content, sort_keys=True))


def public_report(report: Report) -> str:
    """The evidence, within GitHub's limit. Output of commands and the healer's notes stay here."""
    for most in (100, 30, 5):
        body = markdown_sections([*filter(None, map(_public, sections_of(report, most)))])
        if len(body) <= _BODY_LIMIT:
            break
    return body


def _public(section: Section) -> Section | None:
    if section.title == "Summary":
        private = ("Stopped", "Next step")
        return Section(section.title, [f for f in section.facts if f.label not in private])
    return section if section.title in ("Landed", "Attempts") else None
