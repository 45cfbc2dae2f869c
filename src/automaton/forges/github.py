"""GitHub, through `gh` and the user's own login."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from automaton.errors import AutomatonError
from automaton.forges.protocol import (
    Answer,
    Content,
    Forbidden,
    Forge,
    Issue,
    Labelling,
    Missing,
    Pull,
    Remark,
    login_of,
    pull_of,
)
from automaton.store.outbox import Published
from automaton.system import process
from automaton.system.scope import Scope
from automaton.system.text import tail

_SECONDS = 60
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "DO_NOT_TRACK": "1"}
_NOISY = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
_MATRIX = re.compile(r" \(.*\)$")
_TIME_STAMP = re.compile(r"(?m)^\ufeff?\d{4}-\S+Z ")
_EDITS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    userContentEdits(first: 100) { totalCount nodes { editedAt editor { login } } } } } }"""


@dataclass
class GitHub(Forge):
    host: str
    repository: str
    record: Published
    request_file: Path
    scope: Scope
    page_size: ClassVar[int] = 100
    login_remedy: ClassVar[str] = (
        "If you are online, check `gh auth status`. The login needs write access to pull requests "
        "and issues, and a repository has to allow its workflows to create pull requests."
    )

    def send(self, method: str, path: str, body: Content | None) -> Answer:
        """Text goes in a JSON file, where `gh` gives no character a meaning."""
        if body:
            self.request_file.write_text(json.dumps(body))
        sent = ["--input", self.request_file.name] if body else []
        inherited = {name: value for name, value in os.environ.items() if name not in _NOISY}
        result = process.run(
            ["gh", "api", "--include", "--method", method, path, *sent],
            cwd=self.request_file.parent,
            env=inherited | _QUIET | {"GH_HOST": self.host},
            timeout=_SECONDS,
            limit=2**26,
            scope=self.scope,
        )
        if not (parts := re.match(r"(?s)HTTP/\S+ (\d+).*?\n(.*?)\r?\n\r?\n(.*)", result.out)):
            words = "it timed out" if result.timed_out else tail(result.err, 400)
            cause = f"gh could not {method} {path.partition('?')[0]}: {words}"
            raise AutomatonError(cause, "If you are online, check `gh auth status`.")
        pairs = (line.partition(":") for line in parts[2].splitlines())
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        is_json = "json" in headers.get("content-type", "") and parts[3].strip()
        return Answer(int(parts[1]), headers, json.loads(parts[3]) if is_json else parts[3])

    def paging(self, page: int) -> dict[str, int]:
        return {"per_page": self.page_size, "page": page}

    def find_pull(self, head: str, state: str) -> Pull | None:
        return next(map(pull_of, self.each("pulls", state=state, head=head)), None)

    def open_pull(self, content: Content, head: str, base: str, is_draft: bool) -> Pull:
        own = head.removeprefix(f"{self.repository.partition('/')[0]}:")
        more = {"head": own, "base": base} | ({"draft": True} if is_draft else {})
        return pull_of(self.call("POST", "pulls", content | more))

    def remarks(self, number: int) -> Iterator[Remark]:
        reviews = list(self.each(f"pulls/{number}/reviews"))
        drafts = {review["id"] for review in reviews if review["state"] == "PENDING"}
        said = [("review", r) for r in reviews if r["state"] in ("CHANGES_REQUESTED", "COMMENTED")]
        said += [
            ("comment", comment)
            for comment in self.each(f"pulls/{number}/comments")
            if comment.get("pull_request_review_id") not in drafts
        ]
        for kind, item in said:
            if (item.get("user") or {}).get("type") != "Bot":
                facts = (item.get("body") or "", item.get("path"), item.get("line"))
                yield Remark(f"{kind} {item['id']}", login_of(item), *facts)

    def failed_checks(self, commit: str) -> Iterator[tuple[str, str]]:
        """The jobs of a matrix mostly fail for one cause, so the first speaks for all."""
        failed: dict[str, Any] = {}
        for run in self.each(f"commits/{commit}/check-runs", inside="check_runs"):
            if run.get("conclusion") in ("failure", "timed_out"):
                failed.setdefault(_MATRIX.sub("", run["name"]), run)
        for name, run in failed.items():
            output = run.get("output") or {}
            words = " ".join(output.get(key) or "" for key in ("title", "summary", "text"))
            yield name, words.strip() or (self._cause_of(run["id"]) if "id" in run else "")
        for status in self.each(f"commits/{commit}/status", inside="statuses"):
            if status["state"] in ("failure", "error"):
                yield status["context"], status.get("description") or ""

    def _cause_of(self, job: int) -> str:
        """A check of GitHub Actions has no text. Its annotations and its log have the cause."""
        notes = [
            f"{note['path']}:{note['start_line']}: {note['message']}"
            for note in self.each(f"check-runs/{job}/annotations")
            if note.get("annotation_level") == "failure"
        ]
        log = ""
        with suppress(Missing, Forbidden):
            whole = _TIME_STAMP.sub("", str(self.call("GET", f"actions/jobs/{job}/logs")))
            log = tail(whole.rpartition("##[error]")[0] or whole, 3000)
        return "\n".join([tail("\n".join(notes[:10]), 1000), log]).strip()

    def may_write(self, login: str) -> bool:
        return self.permits(login)

    def labelling(self, issue: Issue, label: str) -> Labelling | None:
        found = None
        for event in self.each(f"issues/{issue.number}/events"):
            if (
                event["event"] == "labeled"
                and event["label"]["name"].casefold() == label.casefold()
            ):
                found = Labelling(login_of(event, "actor"), event["created_at"], [])
            elif event["event"] == "renamed" and found:
                found.renamed_by.append(login_of(event, "actor"))
        return found

    def editors_since(self, issue: Issue, moment: str) -> list[str] | None:
        """Only GitHub's GraphQL API knows of edits."""
        owner, name = self.repository.split("/")
        variables = {"owner": owner, "name": name, "number": issue.number}
        with suppress(Missing, Forbidden, KeyError, TypeError):
            answer = self.call("POST", "/graphql", {"query": _EDITS, "variables": variables})
            edits = answer["data"]["repository"]["issue"]["userContentEdits"]
            if edits["totalCount"] == len(edits["nodes"]):
                return [login_of(e, "editor") for e in edits["nodes"] if e["editedAt"] >= moment]
        return None
