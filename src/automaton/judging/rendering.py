"""A judgement as text, as Markdown, and as the annotations of GitHub Actions."""

import re

from automaton.judging.judgement import Judgement
from automaton.reports.layout import Sheet, Styled
from automaton.reports.markup import markdown_block, markdown_text
from automaton.store.wording import describe_behaviour, describe_metric, describe_tests
from automaton.system.text import listing, plain

_TONES = {"passed": "good", "held": "warn", "rejected": "bad", "no-change": "dim"}
_PLACE = re.compile(r"(?m)^\s*([^\s:][^:\n]*):(\d+):(?:\d+:)? *(.*)")
_MOST_ANNOTATIONS = 10


def _title(judgement: Judgement) -> tuple[str, str]:
    what = "The uncommitted work" if judgement.uncommitted else judgement.commit[:12]
    reason = f" ({judgement.reason})" if judgement.reason else ""
    return f"{what}, on {judgement.base[:12]}: ", judgement.outcome + reason


def _facts(judgement: Judgement) -> dict[str, str]:
    touched, was_run = judgement.touched, judgement.logs is not None
    behaviour = describe_behaviour(judgement.behaviour) if judgement.behaviour else ""
    if not behaviour and judgement.outcome == "passed":
        behaviour = "not compared; --same-behaviour looks for a difference that the tests miss"
    facts = {
        "Files": listing(judgement.files, 10),
        "Gates": was_run and "; ".join(judgement.gates),
        "Standards": was_run and "; ".join(judgement.standards),
        "Tests": judgement.tests and describe_tests(judgement.tests),
        "Metric": judgement.metric and describe_metric(judgement.metric),
        "Behaviour": behaviour,
        "Changes tests": listing(touched.changed_tests, 50),
        "Adds tests": listing(touched.added_tests, 50),
        "Changes settings": listing(touched.settings, 50),
        "Warnings": " ".join(judgement.warnings),
    }
    return {label: str(value) for label, value in facts.items() if value}


def as_text(judgement: Judgement) -> Styled:
    (lead, verdict), facts = _title(judgement), _facts(judgement)
    sheet = Sheet(label_width=max(map(len, ["Logs", *facts])) + 2)
    sheet.line((lead, "bold"), (verdict, _TONES[judgement.outcome]))
    if judgement.detail:
        sheet.text(judgement.detail, indent=2)
    for label, text in facts.items():
        sheet.fact(label, text)
    if judgement.logs and not judgement.passed:
        sheet.fact("Logs", judgement.logs)
    return sheet.done()


def as_markdown(judgement: Judgement) -> str:
    detail = [markdown_block(judgement.detail), ""] if judgement.detail else []
    facts = (f"- **{label}:** {markdown_text(text)}" for label, text in _facts(judgement).items())
    return "\n".join([f"## {''.join(_title(judgement))}", "", *detail, *facts, ""])


def annotations(judgement: Judgement) -> list[str]:
    """One for the verdict, and one for each place that it names."""
    detail, touched = judgement.detail or "", judgement.touched
    level = "error" if judgement.outcome == "rejected" else "warning"
    found = [] if judgement.passed else [_command(level, detail, title=_title(judgement)[1])]
    found += [
        _command(level, words or detail, file=path, line=line)
        for path, line, words in _PLACE.findall(detail)
        if path in judgement.files
    ][:_MOST_ANNOTATIONS]
    notes = dict.fromkeys(touched.changed_tests, "This changes an existing test.")
    notes |= dict.fromkeys(touched.settings, "This changes how the project is built or judged.")
    return found + [
        _command("warning", words, file=name.partition(" (")[0])
        for name, words in list(notes.items())[:_MOST_ANNOTATIONS]
    ]


def _command(level: str, message: str, **properties: str) -> str:
    pairs = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in properties.items())
    return f"::{level} {pairs}::{_escaped(message)}"


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\n{more}]", lambda found: f"%{ord(found[0]):02X}", plain(text))
