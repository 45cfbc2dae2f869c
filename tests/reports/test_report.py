import re

import pytest
from markdown_it import MarkdownIt

from automaton.reports.chart import chart_of
from automaton.reports.evidence import imports_in
from automaton.reports.markup import markdown_block, markdown_text
from automaton.reports.trend import trend_of
from automaton.store.healing import HealerNote, write_note
from automaton.store.records import Candidate, Comparison, Cost, Iteration, Verdict
from automaton.system.text import plain
from tests.reports.stories import HOSTILE, Story

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def assert_inert(markdown):
    """No markup of a stranger's, and no mention or reference outside code."""
    for block in MARKDOWN.parse(re.sub(r"<!-- automaton-\w+ -->", "", markdown)):
        assert block.type != "html_block"
        for token in block.children or ():
            assert token.type not in ("html_inline", "link_open", "image", "em_open", "s_open")
            if token.type == "text":
                assert not re.search(r"@name|#12|^bold$", token.content), token
    assert "\x1b" not in markdown


def test_the_total_is_measured_and_not_added_up(project):
    story = Story(project, metric__exact=False, metric__max_pairs=6)
    overstated = Comparison(10, 5, 0.5, (0.4, 0.6), 4)
    story.land(metric=overstated)
    last = story.land(metric=overstated)
    before = project.checkout()

    assert "not measured" in story.say("--report", "--no-measure")
    with story.loop.locked():
        assert "not measured: A tick or a run of demo" in story.say("--report")
    total = story.json("--report")["total"]

    assert (total["first"], total["last"]) == (project.git("rev-parse", "main"), last.commit)
    assert total["metric"]["gain"] == pytest.approx(0.2) and total["metric"]["interval"]
    assert "20.0% better, gain between" in story.say("--report", "--no-measure")
    assert project.checkout() == before


def test_a_definition_that_is_not_approved_runs_nothing(project, tmp_path):
    story = Story(project, metric__exact=False)
    story.land()
    story.say("--configure-loop", "--set", f"metric.command=touch {tmp_path}/ran; cat value")

    assert "not approved" in story.say("--report")
    assert "--trust-loop" in story.say("--remeasure", 1, code=1)
    assert not (tmp_path / "ran").exists()


def test_the_users_own_gain_is_not_the_loops(project):
    story = Story(project)
    story.land()
    story.say("--apply")
    story.tip, story.value = project.commit({"value": "5\n"}), 5
    story.land()

    total = story.json("--report")["total"]

    assert (total["metric"]["before"], total["metric"]["after"]) == (5, 4)
    assert total["since_iteration"] == 2


def test_it_has_every_part(project):
    project.commit({"app.py": "import os\n"})
    story = Story(project)
    story.land({"app.py": "import json\nfrom os import path\nimport os\n"}, cost=Cost(0.5, 100))
    story.land(cost=Cost())
    story.land()
    story.say("--rollback", 3)
    story.add("held", "review", {"notes": "two\n"}, summary="Reword a note", detail="Unproven.")
    write_note(
        story.loop, HealerNote(time=story.started, iteration=4, by="rules", summary="It is flaky.")
    )

    report, text = story.json("--report"), story.say("--report")

    assert [landing["new_imports"] for landing in report["landings"]] == [["json"], []]
    assert [list(attempt) for attempt in report["attempts"]] == 4 * [
        ["slug", "issue", "branch", "result", "commit"]
    ]
    for attempt in report["attempts"]:
        project.git("merge-base", "--is-ancestor", attempt["commit"], attempt["branch"])
    assert (report["total"]["metric"]["after"], report["waiting"]) == (9, 2)
    for words in (
        "12 passed, 3 skipped",
        "$0.50, 100 tokens, and 1 more at an unknown cost",
        "Rolled back",
        "Reword a note: held (review)",
        "It is flaky.",
        "fix quality",
        "Merge 2 commits into main",
        "automaton --rollback demo 2",
    ):
        assert words in text
    _, verb, _, number = report["landings"][1]["reproduce"].split()
    assert story.json(verb, number)["metric"]["after"] == 9


def test_each_candidate_has_a_row(project):
    story = Story(project)
    loser = story.add("rejected", "gate", {"notes": "two\n"}).commit
    commit = story.add("rejected", "gate", {"value": "9\n"}).commit
    candidates = [
        Candidate(number=1, verdict=Verdict("rejected", "gate"), commit=loser, summary="Lose"),
        Candidate(number=2, verdict=Verdict("landed"), commit=commit, summary="Win"),
    ]
    story.add("landed", summary="Win", commit=commit, baseline=story.tip, candidates=candidates)

    rows = [(row["slug"], row["result"]) for row in story.json("--report")["attempts"]]

    assert rows[2:] == [("3.1-lose", "rejected (gate)"), ("3.2-win", "landed")]


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_after_only_failed_ticks_it_renders_and_claims_no_gain(project, form):
    story = Story(project, agent__command="echo No credit; exit 1")
    assert "Nothing has been tried yet" in story.say("--report", "--format", form)
    story.say("--tick", code=1)

    text = story.say("--report", "--format", form)

    assert "Nothing landed" in text and "failed (agent)" in text and "--show demo 1" in text
    assert "better" not in text


def test_a_run_a_night_or_the_whole_loop(project):
    story = Story(project)
    assert "no run" in story.say("--report", "--period", "run", code=1)
    story.add("no-change", started=story.started.replace(year=2020))
    story.add("no-change")
    story.say("--run", "--iterations", 1)

    reports = [story.json("--report", *how) for how in ([], ["--period=night"], ["--period=all"])]

    assert [(r["period"], r["iterations"]) for r in reports] == [
        ("run", 1),
        ("night", 2),
        ("all", 3),
    ]
    assert "iteration" in reports[0]["stopped"]


def test_a_file_gets_the_format_that_its_name_says(project, tmp_path):
    story = Story(project)
    story.say("--report", "--output", tmp_path / "night.HTML")
    story.say("--report", "--output", tmp_path / "night.md")
    assert (tmp_path / "night.HTML").read_text().startswith("<!doctype html>")
    assert (tmp_path / "night.md").read_text().startswith("# demo")
    assert "No such file" in story.say("--report", "--output", tmp_path / "no/file", code=1)


def test_other_peoples_words_stay_text(project):
    story = Story(project, goal=HOSTILE)
    story.land(summary=HOSTILE)
    story.add("held", "review", {"notes": "two\n"}, summary=HOSTILE, detail=HOSTILE)

    markdown = story.say("--report", "--format", "markdown")

    assert_inert(markdown)
    assert {row.count("|") for row in markdown.splitlines() if row.startswith("|")} == {6}
    assert plain(HOSTILE) in story.say("--report")


@pytest.mark.parametrize(
    "text", [HOSTILE, "`` ` a", "\\*x\\*", "_a_ ~~b~~ &amp; <!-- c", "![x](y) $a$ :tada:", "a -> b"]
)
def test_markdown_shows_exactly_the_words(text):
    (inline,) = MARKDOWN.parseInline(markdown_text(text))
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    assert "".join(token.content for token in inline.children) == plain(text)
    (block,) = MARKDOWN.parse(markdown_block(f"```\n{text}"))
    assert block.content == f"```\n{plain(text)}\n"


@pytest.mark.parametrize(
    ("suffix", "source", "names"),
    [
        (".py", "import a as b, c.d\r\n  from .e import f\n# import g", {"a", "c.d", ".e"}),
        (".ts", "import x from 'a'\nimport \"b\"\nconst c = require('c')", {"a", "b", "c"}),
        (".go", 'import (\n\t"fmt"\n\tx "a/b"\n)\n\treturn "no"', {"fmt", "a/b"}),
        (".rs", "use std::sync::Arc;\nextern crate libc;", {"std::sync", "libc"}),
        (".txt", "import a", set()),
    ],
)
def test_imports_are_read(suffix, source, names):
    assert imports_in(suffix, source) == names


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slow_hour_does_not_move_the_landed_line(sign):
    def landed(number, before):
        metric = Comparison(before, before * (1 + sign / 10), 0.1, (0.05, 0.12))
        return Iteration(iteration=number, outcome="landed", metric=metric)

    trend = trend_of([landed(1, 100), landed(2, 300)])

    step = 1 + sign / 10
    assert [value for _, value in trend.line] == pytest.approx([100, 100 * step, 100 * step**2])
    assert trend.points[0].interval == pytest.approx(sorted([100 + sign * 5, 100 + sign * 12]))


@pytest.mark.parametrize(("before", "after"), [(0, 0), (-3, -2), (1e-9, 1e-10), (1, 1e300)])
def test_any_values_are_drawn_inside_the_chart(before, after):
    entry = Iteration(iteration=1, outcome="rejected", metric=Comparison(before, after))
    chart = chart_of(trend_of([entry]), "lower")
    assert 0 <= chart.marks[0].y <= 100 and 1 < len(chart.down) <= 5
