"""The dashboard while things happen behind it, in Chromium and by keyboard."""

import shlex
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from automaton import paths
from automaton.loops.loop_json import load_definition
from automaton.store import log
from automaton.store.records import Iteration
from automaton.store.state import JOURNAL, halt
from tests.reports.browsing import PHONE, address, dashboard, focused, look_at, press, tab_to
from tests.reports.stories import Story
from tests.support import AUTOMATON, DECREMENT, Project, needs_root, require, wait_for

pytestmark = pytest.mark.long


@pytest.fixture
def url():
    with dashboard() as url:
        yield url


def waiting_agent(signal):
    return f"while [ ! -e {shlex.quote(str(signal))} ]; do sleep 0.1; done; touch more; {DECREMENT}"


def other_loop(tmp_path, name):
    return Story(Project(tmp_path / name, {"value": "10\n"}), name)


def test_focus_selection_scroll_and_a_click_survive_updates(project, page, url, tmp_path):
    other = other_loop(tmp_path, "aside")
    story = Story(project, agent__command=waiting_agent(tmp_path / "go"))
    page.set_viewport_size(PHONE | {"height": 300})
    page.goto(url)
    tab_to(page, "demo")
    tab_to(page, "demo")
    link = page.locator("h2").get_by_role("link", name="demo")
    expect(link).to_be_focused()
    page.evaluate("() => getSelection().selectAllChildren(document.activeElement.parentNode)")
    link.focus()
    place = link.bounding_box()["y"]
    assert page.evaluate("() => scrollY") > 0

    with project.start("--tick", "demo") as tick:
        expect(page.locator("main")).to_contain_text("iteration 1, for")
        assert link.bounding_box()["y"] == pytest.approx(place, abs=2)
        (tmp_path / "go").touch()
        tick.communicate()
    # Its card now moves to the top.
    expect(page.locator("h2").first).to_have_text("demo")
    assert (focused(page), page.evaluate("() => `${getSelection()}`.trim()")) == ("demo", "demo")

    page.get_by_role("button", name="Pause").first.hover()
    page.mouse.down()
    halt(other.loop, "It broke, and so wants the first place.")
    for _ in range(2):
        page.wait_for_event("requestfinished")
    page.mouse.up()
    expect(page.locator("main")).to_contain_text("paused")
    assert (story.status()["status"], focused(page)) == ("paused", "Resume")


def test_a_command_is_copied_and_updates_go_on(project, page, url):
    story = Story(project)
    page.goto(url)

    page.get_by_text(command := "automaton --install-schedule demo").click()
    story.land()

    expect(page.locator("main")).to_contain_text("Ready to merge")
    assert page.evaluate("() => navigator.clipboard.readText()") == command
    assert page.evaluate("() => `${getSelection()}`") == command


def test_only_what_was_shown_is_merged_and_only_once(project, page, url):
    story = Story(project)
    project.git("switch", "-qc", "automaton/demo")
    story.tip = project.commit({"bench": "by hand\n"})
    project.git("switch", "-q", "main")
    story.land()
    page.goto(url)
    page.when_asked = lambda question: "Merge 2 commits" in question and story.land()

    press(page, "Merge into main", "Merged 2 commits into main")
    page.reload()

    expect(page.locator("main")).to_contain_text("Merged 2 commits into main")
    assert (project.path / "value").read_text() == "9\n" and (project.path / "bench").exists()
    assert story.status()["waiting"] == 1


@pytest.mark.parametrize("button", ["Drop", "Merge into main", "Roll back"])
def test_a_stale_tab_does_nothing(project, page, url, button):
    story = Story(project)
    story.land()
    story.add("held", "review", {"notes": "two\n"})
    page.goto(address(url, story, 1) if button == "Roll back" else url)
    after = []

    def meanwhile(_):
        story.say("--apply", 2)
        story.say("--rollback", 1)
        after.extend([project.tip(), project.git("rev-parse", "main"), story.json("--log")])

    page.when_asked = meanwhile
    press(page, button, "Nothing was done")

    assert [project.tip(), project.git("rev-parse", "main"), story.json("--log")] == after


def test_a_rollback_during_a_tick_is_queued_and_marked(project, page, url, tmp_path):
    story = Story(project, agent__command=waiting_agent(tmp_path / "go"))
    story.land({"notes": "two\n"})

    with project.start("--tick", "demo") as tick:
        try:
            wait_for(lambda: story.loop.store.read(JOURNAL).in_flight)
            page.goto(address(url, story, 1))
            press(page, "Roll back", "Queued")
            result = page.url
            assert story.status()["queued_rollbacks"] == [1]
            for place in (url, address(url, story), address(url, story, 1)):
                page.goto(place)
                expect(page.get_by_text("rollback queued").first).to_be_visible()
            assert page.get_by_role("button", name="Roll back").count() == 0
            page.goto(result)
        finally:
            (tmp_path / "go").touch()
            tick.communicate()

    expect(page.locator("h1")).to_have_text("Done")
    expect(page.locator("main")).not_to_contain_text("queued")
    assert project.landed("notes") == "one"


def test_a_merged_change_that_is_rolled_back_needs_you_until_its_revert_is_in(project, page, url):
    story = Story(project)
    story.say("--install-schedule", "--scheduler", "cron")
    story.land()
    story.say("--apply")
    story.land({"other": "new\n"})
    page.goto(address(url, story, 1))

    press(page, "Roll back", "main still has its change")
    page.goto(url)
    expect(page.locator("h1")).to_contain_text("1 loop needs you")
    assert page.locator(".badge.good").count() == 0
    press(page, "Merge the revert", "Merged 1 commit")

    assert (project.path / "value").read_text() == "10\n" and "other" not in project.files("main")
    for place in (address(url, story, 1), url):
        page.goto(place)
        expect(page.locator("main")).not_to_contain_text("still has")
    expect(page.locator("h1")).to_have_text("Nothing needs you, and 1 commit can be merged")


def test_the_morning_opens_with_what_needs_you_and_then_what_can_be_merged(page, url, tmp_path):
    stories = [other_loop(tmp_path, name) for name in ("a-idle", "b-ready", "c-held", "d-halted")]
    for story in stories:
        story.say("--install-schedule", "--scheduler", "cron")
    stories[1].land()
    stories[2].add("held", "review", {"notes": "two\n"})
    halt(stories[3].loop, "It broke.")

    page.goto(url)

    expect(page.locator("h1")).to_have_text("2 loops need you, and 1 commit can be merged")
    summary = page.get_by_role("region", name="Summary")
    assert summary.locator("dt").all_text_contents() == ["Needs you", "Needs you", "To merge"]
    assert page.locator("h2").all_text_contents() == ["d-halted", "c-held", "b-ready", "a-idle"]
    tones = [badge.get_attribute("class") for badge in page.locator("header .badge").all()]
    assert tones == ["badge bad", "badge warn", "badge good", "badge good"]


def test_held_work_has_links_and_buttons_however_old(project, page, url):
    story = Story(project)
    story.add("held", "review", {"notes": "two\n"}, summary="Reword a note")
    story.add("held", "unproven", {"other": "new\n"})
    with story.loop.store.transaction():
        for number in range(3, 400):
            log.record(story.loop, Iteration(iteration=number, outcome="no-change"))
    page.set_viewport_size(PHONE)
    page.goto(url)

    assert "--apply" not in page.locator("main").text_content()
    press(page, "Drop iteration 2", "Iteration 2 is dropped")
    press(page, "1: Reword a note", "What was checked")
    press(page, "Accept", "Iteration 1 is accepted")

    assert project.landed("notes") == "two" and story.status()["held"] == []
    page.goto(address(url, story))
    page.get_by_role("link", name="Older iterations").click()
    expect(page.locator("tbody tr")).to_have_count(99)


def test_it_says_whether_it_stopped_was_restarted_or_lost_the_loop(project, page):
    story, notice = Story(project), page.get_by_role("alert")
    with dashboard() as url:
        page.goto(url)
    expect(notice).to_contain_text("The dashboard has stopped")

    with dashboard(urlsplit(url).port) as url:
        expect(notice).to_contain_text("The dashboard was restarted")
        page.goto(address(url, story))
        story.say("--delete-loop")
        expect(notice).to_contain_text("The loop demo has been deleted")


def test_a_refused_merge_shows_its_whole_cause(project, page, url):
    names = [f"{'deep/' * 20}file-{number}" for number in range(25)]
    project.commit(dict.fromkeys(names, "one\n"))
    Story(project).land(dict.fromkeys([*names, "new"], "two\n"))
    project.write(dict.fromkeys([*names, "new"], "mine\n"))
    page.goto(url)

    press(page, "Merge into main", "The merge into main is refused")

    said = page.locator("[data-news]").text_content()
    assert all(name in said for name in names) and "git does not track: new." in said


def test_a_tick_that_real_cron_fires_appears_on_an_open_page(project, page, url, tmp_path):
    needs_root()
    require("/usr/sbin/cron")
    story = Story(project)
    page.goto(url)
    expect(page.locator("h1")).to_contain_text("nothing can be merged")
    (Path.home() / "bin/crontab").unlink()
    namespaces = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    script = Path(__file__).with_name("own_cron.sh")
    schedule = ["--install-schedule", "demo", "--interval", "60", "--scheduler", "cron"]

    with subprocess.Popen(
        [*namespaces, "sh", script, tmp_path, *AUTOMATON, *schedule], cwd=project.path
    ) as daemon:
        try:
            expect(page.locator(".ready")).to_contain_text("1: Update value", timeout=300_000)
        finally:
            daemon.kill()

    assert story.loop.heartbeat.exists() and project.landed("value") == "9"


def test_a_proposal_without_a_commit_is_read_accepted_and_undone(project, page, url):
    own = Project(paths.installation(), {"src/shell.py": ""})
    counting = {"metric__command": "true", "metric__read": "count", "evaluation__every": 0}
    own.create(name := "self-improvement", agent__name="ruff", **counting)
    story = Story(project, agent__timeout_seconds=600)
    for _ in range(3):
        story.add(
            "failed", "timeout", detail="claude timed out after 10 min (agent.timeout_seconds)."
        )
    headline = own.ends("held", "review", name=name)["detail"].partition("\n")[0]

    def timeout():
        return load_definition(story.loop).agent.timeout_seconds

    for form in ("text", "markdown", "html"):
        assert "Expected saving" in own.run("--report", name, "--format", form).stdout
    page.goto(url)
    press(page, f"1: {headline[:20]}", "Expected saving")
    expect(page.locator("h1")).to_have_text(f"Iteration 1: {headline}")
    look_at(page, "proposal")
    place = page.url
    press(page, "Accept", "Iteration 1 is accepted")
    assert timeout() > 600
    page.goto(place)
    press(page, "Roll back", "rolled-back")
    assert timeout() == 600
