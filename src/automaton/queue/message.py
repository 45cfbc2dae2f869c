"""A commit's message: what changed, in the project's own convention, and the evidence. Pure."""

import re
import textwrap

from automaton.store.records import Iteration, Purpose
from automaton.store.wording import (
    describe_behaviour,
    describe_cost,
    describe_metric,
    describe_tests,
)
from automaton.system.secrets import redact
from automaton.system.text import listing, one_line, plain

_CONVENTIONAL = re.compile(r"(feat|fix|perf|refactor|test|docs|chore|build|ci|style)(\(.+?\))?!?: ")
_FENCE = re.compile(r"(?m)^```\w*$")
_LABEL = re.compile(r"(?i)^[#* ]*(commit )?(subject|message|summary)\**:")
_SUBJECT_WIDTH = 72
_BODY_LIMIT = 1500
# An agent's words must not close an issue, ping a person, skip CI or pose as a trailer.
_ACTIVE = re.compile(r"(?<![\w`])(@[\w/-]+|[\w./-]*#\d+)")
_SKIP_CI = re.compile(r"\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions) skip)]", re.IGNORECASE)


def summarise(text: str, paths: list[str]) -> str:
    """An agent's last message as a subject and a body, or the files' names if it said nothing."""
    text = _SKIP_CI.sub(r"(\1)", _ACTIVE.sub(r"`\1`", redact(plain(text[-50_000:]))))
    first, _, rest = _FENCE.sub("", text).strip().partition("\n")
    subject = one_line(_LABEL.sub("", first).strip("#* \t").removesuffix("."), _SUBJECT_WIDTH)
    body = textwrap.shorten(rest, _BODY_LIMIT, placeholder=" ...")
    return f"{subject or one_line(f'Update {listing(paths, 2)}', _SUBJECT_WIDTH)}\n\n{body}".strip()


def in_convention(
    summary: str, recent: list[str], purpose: Purpose, timed: bool, only_tests: bool = False
) -> str:
    """`summary`, with its subject written as most of the `recent` subjects are."""
    subject, _, body = summary.partition("\n\n")
    lower = subject[0].lower() + subject[1:] if subject[1:2].islower() else subject

    def usual(matching: list[str]) -> bool:
        return 2 * len(matching) > len(recent)

    if usual([line for line in recent if _CONVENTIONAL.match(line)]):
        if not _CONVENTIONAL.match(subject):
            subject = f"{'test' if only_tests else _kind(subject, purpose, timed)}: {lower}"
    elif usual([line for line in recent if line[:1].islower()]):
        subject = lower
    return f"{subject}\n\n{textwrap.fill(body, _SUBJECT_WIDTH)}".strip() + "\n"


def _kind(subject: str, purpose: Purpose, timed: bool) -> str:
    """The type of a conventional commit. `feat` can set off a release, so only an agent says it."""
    if purpose == "failure" or subject.casefold().startswith("fix "):
        return "fix"
    if purpose == "metric":
        return "perf" if timed else "refactor"
    return "chore"


def with_evidence(message: str, loop: str, record: Iteration) -> str:
    trailers = {
        "Metric": record.metric and describe_metric(record.metric),
        "Tests": record.tests and describe_tests(record.tests),
        "Behaviour": record.behaviour and describe_behaviour(record.behaviour),
        "Cost": describe_cost(record.cost),
        "Automaton-Loop": loop,
        "Automaton-Iteration": record.iteration,
        "Automaton-Task": record.task,
    }
    lines = "".join(f"{key}: {value}\n" for key, value in trailers.items() if value)
    return f"{message.rstrip()}\n\n{lines}"
