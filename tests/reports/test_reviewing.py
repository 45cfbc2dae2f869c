"""Reading a change: its diff, its candidates and why it can be trusted."""

import re

import pytest
from playwright.sync_api import expect

from automaton.reports.diffs import files_of, hunks_of, styled_lines
from automaton.reports.pages.highlighting import folds_of
from automaton.store.records import Behaviour, Comparison
from automaton.store.repository import open_repository
from tests.reports.browsing import PHONE, address, dashboard, press, tab_to
from tests.reports.stories import Story

LONG = "".join(f"line {number}\n" for number in range(1, 101))
DOCUMENTED = 'def f():\n    """One\n    two\n    three\n    four\n    """\n    return 1\n'
BEFORE = {
    "query.sql": "-- comment\nSELECT 1;\n",
    "старое имя.txt": LONG,
    "ends.txt": "one\ntwo\n",
    "app.py": DOCUMENTED,
}
AFTER = {
    "query.sql": "++ plus\nSELECT 1;\n",
    "старое имя.txt": None,
    "新しい名前.txt": LONG.replace("line 20\n", "twenty\n").replace("line 40\n", ""),
    "ends.txt": "one\r\ntwo",
    "app.py": DOCUMENTED.replace("return 1", f"return 2  # \u202e{'long ' * 60}"),
}


@pytest.fixture
def story(project):
    project.commit(BEFORE)
    story = Story(project)
    behaviour = Behaviour("app.py:7", 1200, ["query.sql cannot be replayed"])
    story.land(AFTER, metric=Comparison(10, 9, 0.1), behaviour=behaviour)
    return story


def files_in(story, before="main", after="automaton/demo"):
    repo = open_repository(story.loop)
    return {file.path: file for file in files_of(repo, repo.tip(before), repo.tip(after))}


def test_the_terminal_leads_with_trust_and_lists_the_files(story):
    shown = story.say("--show", 1)

    labels = re.findall(r"(?m)^  (\w[\w ]+?)  ", shown.partition("diff --git")[0])
    assert labels[1:7] == "Tests,Lines reached,Calls compared,Metric,Not checked,Files".split(",")
    for words in (
        "no difference found in 1,200 calls",
        "query.sql cannot be replayed",
        "старое имя.txt -> 新しい名前.txt  +1 -2, renamed",
        "rename to 新しい名前.txt",
        "+one<CR>",
        "<U+202E>",
    ):
        assert words in shown
    styles = dict(styled_lines(story.json("--show", 1)["diff"]))
    assert (styles["--- comment"], styles["+++ plus"]) == ("bad", "good")
    assert styles["--- a/query.sql"] == "bold"


def test_lines_keep_their_numbers_and_distant_changes_are_apart(story):
    first, second = hunks_of(files_in(story)["新しい名前.txt"])

    assert [row[:3] for row in first.rows[2:6]] == [
        (" ", 19, 19),
        ("-", 20, 0),
        ("+", 0, 20),
        (" ", 21, 21),
    ]
    assert (second.rows[0].text, second.rows[-1]) == ("line 37", (" ", 43, 42, "line 43"))


def test_every_kind_of_file_is_named_for_what_it_is(project):
    story, key = Story(project), f"ghp_{'a' * 36}"
    project.commit({"link": "text\n", "run": "x\n", "dos": "a\r\nb\r\n", "gone": "1\n"})
    project.git("switch", "-qc", "next")
    for name in ("link", "gone"):
        (project.path / name).unlink()
    (project.path / "link").symlink_to("run")
    (project.path / "run").chmod(0o755)
    (project.path / "picture").write_bytes(b"\0\1")
    project.commit({"dos": "a\r\nc\r\n", "empty": "", 'a "b"\nc': f"{key}\n"})

    files = files_in(story, after="next")

    assert {file.title: file.summary for file in files.values()} == {
        'a "b"<U+000A>c': "+1 -0, new",
        "dos": "+1 -1, CRLF line ends",
        "empty": "+0 -0, new",
        "gone": "+0 -1, deleted",
        "link": "+1 -1, type changed, symbolic link",
        "picture": "+0 -0, new, binary",
        "run": "+0 -0, executable",
    }
    folds = folds_of([*files.values()], room=5)
    assert key not in folds[0].blocks[0] and "CR" not in folds[1].blocks[0]
    assert [fold.file.path for fold in folds if fold.is_cut] == ["link"]


@pytest.mark.long
def test_a_change_can_be_read_on_a_phone_and_by_keyboard(story, page, tmp_path):
    story.add("rejected", "gate", {"notes": "two\n"}, detail="It fails:\n    x = 1\n    ^^^")
    story.add("held", "review", {"notes": "three\n"}, metric=Comparison(9, 6, 1 / 3))
    story.say("--report", "--output", tmp_path / "report.html")
    page.set_viewport_size(PHONE)

    def style(locator, name):
        return locator.evaluate(f"(node) => getComputedStyle(node).{name}")

    with dashboard() as url:
        page.goto(address(url, story, 1))
        assert page.locator("h2").first.text_content() == "Why it can be trusted"
        assert page.locator(".files li").count() == page.locator("details.file").count() == 4
        expect(page.locator(".files li").last).to_have_text(
            "старое имя.txt -> 新しい名前.txt +1 -2 renamed"
        )
        removed = page.locator("pre .bad").all_text_contents()
        assert "--- comment" in removed and "-one" in removed
        assert "+one<CR>" in page.locator("pre .good").all_text_contents()
        expect(page.locator("main")).to_contain_text("No newline at end of file")
        # The hunk begins inside a docstring, and its `return` is a keyword all the same.
        line = page.locator("pre .good", has_text="return 2")
        assert style(line.locator(".k"), "color") != style(line, "color")
        assert line.bounding_box()["height"] > 60 and line.bounding_box()["width"] < PHONE["width"]
        tab_to(page, "app.py +1")
        page.keyboard.press("Enter")
        expect(line).to_be_hidden()

        page.goto(address(url, story, 2))
        assert "monospace" in style(page.get_by_text("^^^"), "fontFamily")
        page.goto(url)
        expect(page.locator(".need")).to_contain_text("9 -> 6 (33.3% better)")

    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_text("query.sql", exact=True).click()
    expect(page.get_by_text("--- comment")).to_be_visible()
    expect(page.locator(".change").last).to_contain_text("9 -> 6 (33.3% better)")


@pytest.mark.long
def test_every_candidate_has_its_cause_and_its_diff(project, page):
    project.commit({"value": "1000\n"})
    agent = 'echo $((1000 - 100 * AUTOMATON_CANDIDATE)) > value; echo "Try $AUTOMATON_CANDIDATE"'
    gate = "echo too low; test $(cat value) -gt 700"
    story = Story(project, agent__command=agent, candidates=3, gates=[gate])
    ticked = story.say("--tick")
    project.commit({"notes": "The queue is rebuilt on this.\n"})
    story.say("--apply")

    assert "1.1: not chosen, 10.0% better" in ticked and "no-gain" not in ticked
    second, third = story.say("--show", 1.1), story.say("--show", 1.3)
    assert "not chosen" in second and "candidate 2 came first" in second and "+900" in second
    assert "rejected (gate)" in third and "too low" in third and "+700" in third
    assert "notes" not in second + third
    assert story.json("--show", 1.2)["commit"] == story.json("--show", 1)["commit"]
    assert "It has 1.1, 1.2, 1.3." in story.say("--show", 1.4, code=1)
    assert "no-gain" not in story.say("--report") + story.say("--show", 1)
    with dashboard() as url:
        page.goto(address(url, story, 1))
        expect(page.locator(".candidate").first).to_contain_text("not chosen, 10.0% better")
        press(page, "1.3: Try 3", "too low")
        expect(page.locator("pre .good")).to_have_text("+700")
        assert page.get_by_role("button").count() == 0
