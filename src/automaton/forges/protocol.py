"""What Automaton asks of a forge. The methods with a body are those that every forge shares."""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple, Protocol
from urllib.parse import quote, urlencode

from automaton.errors import AutomatonError
from automaton.store.outbox import Published
from automaton.system.text import one_line

Content = dict[str, Any]
"""A title and a body, and perhaps a state."""
_MOST_PAGES = 20
_CLOCK_SKEW = 86400
_LONGEST_QUIET = 86400


class Missing(AutomatonError):
    """The forge has no such thing, or no longer."""


class Forbidden(AutomatonError):
    """The login may not do that."""


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """With their names in lower case."""
    body: Any


class Pull(NamedTuple):
    number: int
    is_open: bool
    head: str
    merged_as: str | None
    title: str


class Remark(NamedTuple):
    key: str
    author: str
    text: str
    path: str | None = None
    line: int | None = None


class Issue(NamedTuple):
    number: int
    author: str
    title: str
    body: str
    updated: str


class Labelling(NamedTuple):
    by: str
    at: str
    renamed_by: list[str]
    """Who has changed the title since."""


class Forge(Protocol):
    page_size: ClassVar[int]
    login_remedy: ClassVar[str]
    repository: str
    """`OWNER/NAME`."""
    record: Published

    def send(self, method: str, path: str, body: Content | None) -> Answer:
        """One request. It raises only if no answer came."""

    def find_pull(self, head: str, state: str) -> Pull | None:
        """The latest from `head`, which is `OWNER:BRANCH`."""

    def open_pull(self, content: Content, head: str, base: str, is_draft: bool) -> Pull: ...

    def remarks(self, number: int) -> Iterator[Remark]:
        """What people have said in the reviews that they have sent, but for approvals."""

    def failed_checks(self, commit: str) -> Iterator[tuple[str, str]]:
        """The name of each, and what it reports."""

    def may_write(self, login: str) -> bool: ...

    def labelling(self, issue: Issue, label: str) -> Labelling | None:
        """The last time that the label was put on it."""

    def editors_since(self, issue: Issue, moment: str) -> list[str] | None:
        """Who has edited its text since then. None if the forge cannot tell."""

    def call(self, method: str, path: str, body: Content | None = None) -> Any:
        """`path` is within the repository, unless it starts with a slash."""
        self._keep_quiet()
        path = path[1:] if path.startswith("/") else f"repos/{self.repository}/{path}"
        answer = self.send(method, path, body)
        if answer.status < 300:
            return answer.body
        if until := _limited_until(answer):
            self.record.quiet_until = min(until, time.time() + _LONGEST_QUIET)
            self._keep_quiet()
        words = answer.body.get("message", "") if isinstance(answer.body, dict) else answer.body
        kind = {401: Forbidden, 403: Forbidden, 404: Missing, 410: Missing}.get(answer.status)
        raise (kind or AutomatonError)(
            f"The forge refuses to {method} {path.partition('?')[0]}: "
            f"{one_line(str(words), 300)} (HTTP {answer.status}).",
            self.login_remedy,
        )

    def _keep_quiet(self) -> None:
        if time.time() < (until := self.record.quiet_until):
            raise AutomatonError(
                "The forge's limit on requests is reached.",
                f"None is sent before {datetime.fromtimestamp(until):%Y-%m-%d %H:%M}.",
            )

    def paging(self, page: int) -> dict[str, int]: ...

    def each(self, path: str, inside: str | None = None, **query: str) -> Iterator[Any]:
        """The items of a list, page by page. `inside` is its key, if the answer is an object."""
        for page in range(1, _MOST_PAGES + 1):
            answer = self.call("GET", f"{path}?{urlencode({**query, **self.paging(page)})}")
            yield from (items := (answer[inside] if inside else answer) or [])
            if len(items) < self.page_size:
                return

    def pull(self, number: int) -> Pull:
        return pull_of(self.call("GET", f"pulls/{number}"))

    def dress(self, number: int, labels: list[str], reviewers: list[str]) -> None:
        if labels:
            self.call("POST", f"issues/{number}/labels", {"labels": labels})
        if names := [name.removeprefix("@") for name in reviewers]:
            teams = [name.partition("/")[2] for name in names if "/" in name]
            asked = {"reviewers": [n for n in names if "/" not in n], "team_reviewers": teams}
            self.call("POST", f"pulls/{number}/requested_reviewers", asked)

    def edit(self, kind: str, number: int, content: Content) -> None:
        """`kind` is `pulls` or `issues`."""
        self.call("PATCH", f"{kind}/{number}", content)

    def open_issue(self, content: Content) -> int:
        return int(self.call("POST", "issues", content)["number"])

    def find_issue(self, mark: str, since: float) -> int | None:
        """The issue that an earlier try may have made. Lists show it at once; search would lag."""
        start = datetime.fromtimestamp(since - _CLOCK_SKEW, UTC)
        listed = self.each("issues", state="all", since=f"{start:%Y-%m-%dT%H:%M:%SZ}")
        return min((i["number"] for i in listed if mark in (i.get("body") or "")), default=None)

    def labelled(self, label: str) -> Iterator[Issue]:
        """The open issues that have it. A forge may ignore a label that it does not know."""
        for item in self.each("issues", state="open", labels=label):
            names = {each["name"].casefold() for each in item.get("labels") or ()}
            if label.casefold() in names and not item.get("pull_request"):
                facts = (item["title"], item.get("body") or "", item["updated_at"])
                yield Issue(item["number"], login_of(item), *facts)

    def permits(self, login: str) -> bool:
        """A comment's `author_association` will not do: a member or collaborator may only read."""
        try:
            answer = self.call("GET", f"collaborators/{quote(login, safe='')}/permission")
        except Missing:
            return False
        return answer["permission"] in ("owner", "admin", "maintain", "write")


def pull_of(item: Any) -> Pull:
    head, is_merged = item["head"]["sha"], item.get("merged") or item.get("merged_at")
    merged_as = (item.get("merge_commit_sha") or head) if is_merged else None
    if not all(re.fullmatch("[0-9a-f]*", commit or "") for commit in (head, merged_as)):
        raise ValueError("a pull request names no commit")
    return Pull(
        int(item["number"]), item["state"] == "open", head, merged_as, item.get("title", "")
    )


def login_of(item: Any, role: str = "user") -> str:
    """Empty for an account that was deleted."""
    return str((item.get(role) or {}).get("login") or "")


def _limited_until(answer: Answer) -> float | None:
    headers, now = answer.headers, time.time()
    if answer.status not in (403, 429):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return now + max(int(seconds), 1)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset), now + 1)
    return now + 60 if answer.status == 429 or "rate limit" in str(answer.body) else None
