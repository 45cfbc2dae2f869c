"""The text of an issue or a pull request, and keeping it up to date."""

import json
import os
import time

from automaton.forges.delivery_context import Delivery
from automaton.forges.protocol import Content
from automaton.reports.document import Section, sections_of
from automaton.reports.formats import markdown_sections
from automaton.reports.markup import defused
from automaton.reports.report import Report
from automaton.store.outbox import Posted
from automaton.system.text import fingerprint, one_line

_BODY_LIMIT = 60_000


def edit(delivery: Delivery, kind: str, posted: Posted, content: Content) -> None:
    if posted.number and posted.content != content_hash(content):
        delivery.forge.edit(kind, posted.number, content)
        posted.content = content_hash(content)
        delivery.save()


def new_posting() -> Posted:
    return Posted(f"automaton-{os.urandom(8).hex()}", time.time())


def content_of(posted: Posted, title: str, body: str) -> Content:
    return {"title": defused(one_line(title, 120)), "body": f"{body}\n\n<!-- {posted.mark} -->\n"}


def content_hash(content: Content) -> str:
    return fingerprint(json.dumps(content, sort_keys=True))


def public_report(report: Report) -> str:
    """The evidence, within a forge's limit. Output of commands and the healer's notes stay here."""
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
