"""Gitea and Forgejo, through their API."""

import json
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from automaton.errors import AutomatonError
from automaton.forges.protocol import (
    Answer,
    Content,
    Forbidden,
    Forge,
    Issue,
    Labelling,
    Pull,
    Remark,
    login_of,
    pull_of,
)
from automaton.store.outbox import Published

_SECONDS = 60
_MOST_BYTES = 2**26
_MOST_SEARCHED = 200
_DRAFT = "WIP: "


def ask(address: str, method: str = "GET", body: Content | None = None, token: str = "") -> Answer:
    content = json.dumps(body).encode() if body else None
    request = urllib.request.Request(address, content, {"Content-Type": "application/json"})
    request.method = method
    if token:
        request.add_unredirected_header("Authorization", f"token {token}")
    try:
        response = urllib.request.urlopen(request, timeout=_SECONDS)
    except urllib.error.HTTPError as refusal:
        response = refusal
    except OSError as error:
        cause = f"{address.partition('/api/')[0]} does not answer: {error}."
        raise AutomatonError(cause, "Check that you are online, and that it runs.") from None
    with response:
        text = response.read(_MOST_BYTES).decode(errors="replace")
    with suppress(ValueError):
        text = json.loads(text)
    return Answer(response.status, {k.lower(): v for k, v in response.headers.items()}, text)


def is_gitea(site: str) -> bool:
    """One that is for signed-in users only says so in its own words."""
    answer = ask(f"{site}/api/v1/version")
    facts = answer.body if isinstance(answer.body, dict) else {}
    return "version" in facts or "signed in user" in str(facts.get("message"))


@dataclass
class Gitea(Forge):
    site: str
    repository: str
    record: Published
    token: str
    page_size: ClassVar[int] = 30
    login_remedy: ClassVar[str] = (
        "Put a token in GITEA_TOKEN, or make it git's password for the remote. It needs the scopes "
        "write:repository and write:issue, and its owner needs write access."
    )

    def send(self, method: str, path: str, body: Content | None) -> Answer:
        return ask(f"{self.site}/api/v1/{path}", method, body, self.token)

    def paging(self, page: int) -> dict[str, int]:
        return {"limit": self.page_size, "page": page}

    def find_pull(self, head: str, state: str) -> Pull | None:
        listed = islice(self.each("pulls", state=state), _MOST_SEARCHED)
        owner, _, branch = head.partition(":")
        for item in listed:
            source = login_of(item["head"].get("repo") or {}, "owner")
            if item["head"]["label"] == branch and source.casefold() == owner.casefold():
                return pull_of(item)
        return None

    def open_pull(self, content: Content, head: str, base: str, is_draft: bool) -> Pull:
        own = head.removeprefix(f"{self.repository.partition('/')[0]}:")
        more = {"title": _DRAFT * is_draft + content["title"], "head": own, "base": base}
        return pull_of(self.call("POST", "pulls", content | more))

    def edit(self, kind: str, number: int, content: Content) -> None:
        """A draft is told by its title, and stays one."""
        if kind == "pulls" and "title" in content and self.pull(number).title.startswith(_DRAFT):
            content = content | {"title": _DRAFT + content["title"]}
        super().edit(kind, number, content)

    def remarks(self, number: int) -> Iterator[Remark]:
        for review in self.each(f"pulls/{number}/reviews"):
            if review["state"] in ("REQUEST_CHANGES", "COMMENT"):
                yield Remark(f"review {review['id']}", login_of(review), review["body"])
            if review["state"] != "PENDING" and review["comments_count"]:
                for item in self.call("GET", f"pulls/{number}/reviews/{review['id']}/comments"):
                    facts = (item["body"], item["path"], item["position"])
                    yield Remark(f"comment {item['id']}", login_of(item), *facts)

    def failed_checks(self, commit: str) -> Iterator[tuple[str, str]]:
        for status in self.each(f"commits/{commit}/status", inside="statuses"):
            if status["status"] in ("failure", "error"):
                yield status["context"], status["description"]

    def may_write(self, login: str) -> bool:
        """Only an admin may ask for another's rights. An assignee may write, or is in a team."""
        with suppress(Forbidden):
            return self.permits(login)
        named = {
            self.repository.partition("/")[0],
            *(u["login"] for u in self.each("collaborators")),
        }
        return login in named and any(u["login"] == login for u in self.call("GET", "assignees"))

    def labelling(self, issue: Issue, label: str) -> Labelling | None:
        found = None
        for event in self.call("GET", f"issues/{issue.number}/timeline") or ():
            name = (event.get("label") or {}).get("name", "")
            if event["type"] == "label" and event["body"] and name.casefold() == label.casefold():
                found = Labelling(login_of(event), event["created_at"], [])
            elif event["type"] == "change_title" and found:
                found.renamed_by.append(login_of(event))
        return found

    def editors_since(self, issue: Issue, moment: str) -> list[str] | None:
        """Its API tells at most that a text was never edited."""
        return (
            [] if self.call("GET", f"issues/{issue.number}").get("content_version") == 0 else None
        )
