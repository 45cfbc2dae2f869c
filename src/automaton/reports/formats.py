"""A report as text, as Markdown and as one HTML file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from automaton.reports.diffs import files_of
from automaton.reports.document import COLUMNS, Fact, Section, sections_of
from automaton.reports.layout import Sheet, Styled, clip, tone, width_of
from automaton.reports.markup import markdown_code, markdown_text
from automaton.reports.report import Landing, Report
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.repository import open_repository
from automaton.system.secrets import redact

_SHORTEST_SLUG = 16
_MOST_DIFFS = 20
_DIFF_LINES = 2000
_COLOURED_LINES = 1000
_MOST_IN_A_PAGE = 300


def as_text(report: Report, width: int | None = None) -> Styled:
    sheet = Sheet(width=width)
    sheet.text(report.title, style="bold")
    for section in sections_of(report, is_local=True):
        sheet.line()
        sheet.line((section.title, "bold"))
        if section.note:
            sheet.text(section.note, indent=2, style="dim")
        _facts(sheet, section.facts)
        for index, part in enumerate(section.parts):
            if index:
                sheet.line()
            sheet.text(part.title, indent=2, style="warn" if section.title == "Held" else "good")
            _facts(sheet, part.facts)
        if section.rows:
            _table(sheet, section.rows)
    return sheet.done()


def _facts(sheet: Sheet, facts: list[Fact]) -> None:
    sheet.label_width = 2 + max((len(fact.label) for fact in facts), default=0)
    for fact in facts:
        sheet.fact(fact.label, f"`{fact.text}`" if fact.kind == "command" else redact(fact.text))


def _table(sheet: Sheet, rows: list[list[str]]) -> None:
    """Where five columns do not fit side by side, each attempt takes two lines."""
    table = [list(COLUMNS), *rows]
    widths = [max(width_of(row[column]) for row in table) for column in range(len(COLUMNS))]
    room = sheet.width - sum(widths[1:]) - 2 * len(COLUMNS)
    lines: list[tuple[int, ...]] = [(0, 1, 2, 3, 4)]
    if room < min(widths[0], _SHORTEST_SLUG):
        lines, room = [(0, 3), (1, 2, 4)], sheet.width - widths[3] - 4
    widths[0] = max(min(widths[0], room), 6)
    for row in table:
        for depth, line in enumerate(lines):
            cells = []
            for column in line:
                text = clip(row[column], widths[column])
                padding = "" if column == line[-1] else " " * (widths[column] - width_of(text))
                style = tone(text.split()[0]) if column == 3 else "dim" if column else ""
                cells.append((f"  {text}{padding}", "dim" if row is table[0] else style))
            sheet.line("  " * depth, *cells)


def as_markdown(report: Report) -> str:
    sections = markdown_sections(sections_of(report, is_local=True))
    return f"# {markdown_text(report.title)}\n\n{sections}"


def markdown_sections(sections: list[Section], level: int = 2) -> str:
    blocks = []
    for section in sections:
        blocks += [
            f"{'#' * level} {markdown_text(section.title)}",
            section.note,
            "\n".join(f"- **{fact.label}:** {_markdown_fact(fact)}" for fact in section.facts),
            markdown_sections(section.parts, level + 1),
            _markdown_table(section.rows) if section.rows else "",
        ]
    return "\n\n".join(filter(None, blocks))


def _markdown_fact(fact: Fact) -> str:
    if fact.kind == "command":
        return markdown_code(fact.text)
    if fact.kind == "text":
        return markdown_text(fact.text)
    pieces = enumerate(fact.text.split("`"))
    words = (markdown_code(piece) if odd % 2 else markdown_text(piece) for odd, piece in pieces)
    return " ".join(words).replace("` .", "`.").replace("` ,", "`,")


def _markdown_table(rows: list[list[str]]) -> str:
    """Only the slug has an agent's words, and of those only letters and digits."""
    cells = [[name, issue, markdown_text(ref), *rest] for name, issue, ref, *rest in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (COLUMNS, ["---"] * len(COLUMNS), *cells))


def as_html(report: Report, url: Callable[..., str] | None = None) -> str:
    """With `url`, it links to the dashboard's pages."""
    from automaton.reports.chart import chart_of
    from automaton.reports.pages import render_page
    from automaton.reports.pages.highlighting import folds_of

    loop, room, diffs = Loop(report.name, Path(report.project)), _DIFF_LINES, {}
    landings = sorted(report.landings, key=lambda each: (each.waiting, each.iteration))
    changes: list[Landing | Iteration] = [*landings, *report.held]
    repo = open_repository(loop)
    for change in reversed(changes[-_MOST_DIFFS:]):
        if change.commit:
            files = files_of(repo, f"{change.commit}^", change.commit)
            diffs[change.iteration] = folds = folds_of(
                files, room, room - _DIFF_LINES + _COLOURED_LINES
            )
            room -= sum(fold.rows for fold in folds)
    return render_page(
        "report",
        report=report,
        sections=sections_of(report, _MOST_IN_A_PAGE, is_local=True),
        chart=chart_of(report.trend, report.direction),
        diffs=diffs,
        whole_diff=partial(loop.command, "show"),
        url=url,
    )
