"""A report as sections of plain words, so that every format says the same. Pure."""

from msgspec import Struct
from msgspec.structs import replace

from automaton.reports.report import Landing, Report
from automaton.reports.trend import MOST_DETAILED
from automaton.reports.trust import grounds
from automaton.store.records import Iteration
from automaton.store.wording import (
    describe_metric,
    describe_outcome,
    subject,
)
from automaton.system.text import counted, duration, listing, one_line

COLUMNS = ("slug", "issue", "branch", "result", "commit")


class Fact(Struct, frozen=True):
    label: str
    text: str
    kind: str = "text"
    """`text` is anybody's words; `advice` is ours, with commands in backticks; or `command`."""


class Section(Struct, frozen=True):
    title: str
    facts: list[Fact] = []
    rows: list[list[str]] = []
    """The table of attempts, under `COLUMNS`."""
    parts: list["Section"] = []
    note: str = ""
    iteration: int | None = None
    """The one that a part is about."""


def sections_of(report: Report, most: int = MOST_DETAILED, is_local: bool = False) -> list[Section]:
    """`most` bounds each list, for a place that takes only so much.

    Unless it `is_local`, no command names the project's path, since it may be published.
    """
    if not is_local:
        landings = [replace(e, reproduce=_pathless(e.reproduce or "")) for e in report.landings]
        report = replace(report, landings=landings, measure=_pathless(report.measure))
    sections = [
        Section("Summary", _summary(report)),
        Section(
            "Landed",
            parts=[_landing(landing) for landing in report.landings[-most:]],
            note=_left_out(len(report.landings), most),
        ),
        Section(
            "Held",
            parts=[_held(entry) for entry in report.held[-most:]],
        ),
        Section(
            "Rolled back",
            [
                Fact(f"Iteration {e.iteration}", one_line(f"{subject(e)}. {e.detail or ''}", 500))
                for e in report.rollbacks[-most:]
            ],
        ),
        _attempts(report, most),
        Section(
            "The healer's notes",
            [
                Fact(f"After {note.iteration}", one_line(text, 600))
                for note in report.notes
                for text in (note.summary, *note.findings[:5])
            ],
        ),
        Section(
            "Scores",
            [
                Fact(each.dimension, f"{each.value}: {each.evidence}")
                for each in report.scores
                if each.value is not None
            ],
        ),
        Section("Commands", [Fact(*pair, "command") for pair in report.commands.items()]),
    ]
    return [section for section in sections if section.facts or section.rows or section.parts]


def _summary(report: Report) -> list[Fact]:
    when = f"{report.started.astimezone():%a %d %b %Y, %H:%M}" if report.started else ""
    tried = f"{counted(report.iterations, 'iteration')}: {report.outcomes}"
    facts = [
        Fact("Goal", one_line(report.goal, 1000)),
        Fact("Result", describe_total(report)),
        Fact("Tried", tried if report.iterations else ""),
        Fact("Duration", when and f"{duration(report.seconds)}, from {when}"),
        Fact("Stopped", one_line(report.stopped, 700)),
        Fact("Cost", report.cost_in_words),
        Fact("Next step", report.next_step, "advice"),
    ]
    return [fact for fact in facts if fact.text]


def describe_total(report: Report) -> str:
    if not report.landings:
        return "No change stands." if report.rollbacks else "Nothing landed."
    if not (total := report.total):
        return f"{counted(len(report.landings), 'change')} landed. The loop has no metric."
    since = f" It starts at iteration {total.since_iteration}, after your own commits."
    since = since if total.since_iteration else ""
    if not total.metric:
        why = total.problem or f"{report.measure.strip('`')} does that"
        guess = report.estimate and describe_metric(report.estimate)
        guess = f"About {guess}, going by each change's own measurement. " if guess else ""
        return f"{guess}The whole is not measured: {why}.{since}"
    span = f"{total.first[:10]} against {total.last[:10]}"
    span = "with these changes and without them" if total.made_up else span
    words = f"{describe_metric(total.metric)}, measured directly, {span}."
    if total.metric.interval and total.metric.interval[0] <= 0 <= total.metric.interval[1]:
        words += " That is within the noise."
    return words + since


def _pathless(command: str) -> str:
    return command.partition(" --project ")[0]


def _landing(landing: Landing) -> Section:
    merged = "waiting to be merged" if landing.waiting else "merged"
    facts = [
        *(Fact(*pair) for pair in grounds(landing, landing.replayed).items()),
        Fact("Commit", f"{landing.commit[:10]}, {merged}"),
        Fact("New imports", listing(landing.new_imports, 12) or "none"),
        Fact("Reproduce", landing.reproduce or "", "command"),
    ]
    title = f"{landing.iteration}: {one_line(landing.subject)}"
    return Section(title, [fact for fact in facts if fact.text], iteration=landing.iteration)


def _held(entry: Iteration) -> Section:
    title = f"{entry.iteration}: {one_line(subject(entry))}: {describe_outcome(entry)}"
    why = one_line((entry.detail or "").removeprefix(subject(entry)), 1000)
    facts = {"Why held" if entry.commit else "Proposal": why}
    facts |= grounds(entry, bool(entry.measured_on)) if entry.commit else {}
    return Section(
        title, [Fact(*pair) for pair in facts.items() if pair[1]], iteration=entry.iteration
    )


def _attempts(report: Report, most: int) -> Section:
    rows = [
        [
            attempt.slug,
            f"#{attempt.issue}" if attempt.issue else "-",
            attempt.branch or "-",
            attempt.result,
            attempt.commit[:10] if attempt.commit else "-",
        ]
        for attempt in report.attempts[-most:]
    ]
    count = max(len(report.attempts), report.iterations)
    return Section("Attempts", rows=rows, note=_left_out(count, len(rows)))


def _left_out(count: int, most: int) -> str:
    return f"The latest {most:,} of {count:,}." if count > most else ""
