"""The dashboard and the HTML report, in Chromium."""

import http.client
import json
import signal
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from automaton.store.records import Behaviour, Candidate, Comparison, Verdict
from automaton.store.state import halt
from automaton.system.text import plain
from tests.reports.browsing import PHONE, address, barriers, dashboard, look_at, press
from tests.reports.stories import HOSTILE, Story
from tests.support import Project


@pytest.mark.parametrize("count", [0, 3, pytest.param(300, marks=pytest.mark.long)])
def test_every_candidate_is_drawn(project, page, tmp_path, count):
    story = Story(project, goal="Make parsing faster.", metric__exact=False)
    story.night(count)
    story.say("--report", "--no-measure", "--output", tmp_path / "report.html")

    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("svg .mark").count() == page.locator("tbody tr").count() == count
    assert page.locator("svg .line").count() == page.locator("svg .band").count() == bool(count)
    assert page.locator("th").count() == (5 if count else 0)
    look_at(page, f"report-{count}")

    with dashboard() as url:
        page.goto(url)
        look_at(page, f"home-{count}")
        page.get_by_role("link", name="demo").click()
        page.wait_for_url("**/loops/*")
        assert page.locator("svg .mark").count() == page.locator("tbody tr").count() == count
        look_at(page, f"loop-{count}")


def test_an_iteration_shows_its_evidence_and_all_of_it_is_text(project, page):
    story = Story(project, goal=HOSTILE)
    story.land({"value": f"{HOSTILE}\n"}, summary=HOSTILE, detail=HOSTILE)
    logs = story.loop.logs(1)
    logs.mkdir(parents=True)
    (logs / "agent.log").write_text(HOSTILE)
    (logs / "samples.json").write_text('{"version": 1, "before": [4, 5], "after": [3, 4]}')
    (logs / "link.log").symlink_to(project.path / "notes")

    with dashboard() as url:
        page.goto(url)
        page.get_by_role("link", name="Report").click()
        expect(page.locator("h3")).to_have_text(f"1: {plain(HOSTILE)}")
        page.goto(url)
        page.get_by_role("link", name="demo").click()
        page.get_by_role("link", name="1", exact=True).click()
        page.get_by_text("agent.log").click()

        named = HOSTILE.replace("\x1b", "<U+001B>").replace("\x07", "<U+0007>")
        expect(page.locator("pre .good")).to_have_text(f"+{named}")
        expect(page.locator("details.log[open] pre")).to_have_text(plain(HOSTILE))
        expect(page.locator("td").last).to_have_text("-20.0%")
        assert page.locator("main img, main script").count() == 0
        assert "link.log" not in page.content()
        look_at(page, "iteration")


@pytest.mark.long
def test_it_is_live_and_its_buttons_work(project, page):
    story = Story(project)

    def click(label, then):
        page.get_by_role("button", name=label).click()
        expect(page.locator("main")).to_contain_text(then)

    with dashboard() as url:
        page.goto(url)
        click("Pause", "paused")
        assert story.status()["status"] == "paused"
        click("Resume", "running")
        story.land()
        story.land()
        expect(page.locator("svg .mark")).to_have_count(2)

        page.locator("svg .mark circle").last.click()
        click("Roll back", "rolled-back")
        page.get_by_role("link", name="Back").click()
        project.write({"value": "unsaved\n"})
        click("Merge into main", "nothing was changed")
        project.git("checkout", "value")
        page.get_by_role("link", name="Back").click()
        click("Merge into main", "Merged 1 commit")

    assert (project.path / "value").read_text() == "9\n"


@pytest.mark.long
def test_every_page_passes_axe_on_a_desk_and_on_a_phone(project, page, tmp_path):
    source = '# Sum up\ndef total(n):\n    return sum(range(n)) + 1 and "one"\n'
    project.commit({"app.py": source, "old name": "same\n"})
    story = Story(project, goal="Make parsing faster.", metric__exact=False)
    story.night(12)
    story.say("--apply")
    story.say("--rollback", 1)
    story.tip = project.tip()
    lost = story.add("rejected", "gate", {"notes": "two\n"}, detail="It fails:\nE  assert 1 == 2")
    candidates = [Candidate(number=1, verdict=Verdict("rejected", "gate"), commit=lost.commit)]
    candidates += [Candidate(number=2, verdict=Verdict("no-change"))]
    files = {"app.py": source.replace("u", "o"), "old name": None, "new name": "same\n"}
    big = story.land(files, candidates=candidates, behaviour=Behaviour("app.py:1-3", 1200))
    proposal = story.add("held", "review", summary="", detail="Tick less often.\n`automaton --x`")
    (logs := story.loop.logs(big.iteration)).mkdir(parents=True)
    (logs / "agent.log").write_text("It is done.")
    (logs / "samples.json").write_text('{"before": [4, 5], "after": [3, 4]}')
    halt(Story(Project(tmp_path / "other", {"value": "1\n"}), "other").loop, "It broke.")
    story.say("--report", "--no-measure", "--output", tmp_path / "report.html")
    found = {}

    def audit(name):
        page.evaluate("() => document.querySelectorAll('details').forEach((d) => (d.open = true))")
        look_at(page, name, lambda: found.setdefault(name, []).extend(barriers(page)))

    with dashboard() as url:
        numbers = (1, 8, 13, big.iteration, f"{big.iteration}.1", proposal.iteration, 99)
        pages = {"home": url, "loop": address(url, story)}
        pages |= {f"page-{name}": address(url, story, name) for name in ("report", *numbers)}
        for name, place in (pages | {"file": (tmp_path / "report.html").as_uri()}).items():
            page.goto(place)
            audit(name)
        page.goto(url)
        press(page, "Merge the revert", "Merged 1 commit")
        audit("result")
    expect(page.locator("#notice")).to_contain_text("has stopped")
    audit("stopped")

    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.long
@pytest.mark.parametrize("size", [1_234_567_890_123, 987_654_321, 0.000_000_123_4])
def test_on_a_phone_labels_fit_and_the_result_comes_first(project, page, size):
    story = Story(project)
    story.land(metric=Comparison(size, size * 0.999_99, 0.000_01))
    page.set_viewport_size(PHONE)

    with dashboard() as url:
        for place in (address(url, story), address(url, story, "report")):
            page.goto(place)
            labels, left = page.locator("svg text"), page.locator("figure").bounding_box()["x"]
            assert min(label.bounding_box()["x"] for label in labels.all()) >= left - 1
            assert len({*labels.all_text_contents()}) == labels.count() > 2
            cells = [cell for cell in page.locator("tbody td").all() if cell.is_visible()]
            boxes = {cell.text_content(): cell.bounding_box() for cell in cells}
            assert min(boxes, key=lambda at: (boxes[at]["y"], boxes[at]["x"])) == "landed"


def test_it_answers_only_its_own_address_with_its_token(project):
    story = Story(project)
    with project.start("--dashboard", "--json") as process:
        try:
            url = urlsplit(json.loads(b"".join(process.stdout.readline() for _ in "123"))["url"])

            def ask(method, path, **headers):
                connection = http.client.HTTPConnection(url.netloc, timeout=120)
                connection.request(method, path, headers=headers)
                return connection.getresponse().status

            own, pause = f"http://{url.netloc}", f"/loops/{story.loop.key}/pause-loop"
            listening = psutil.Process(process.pid).net_connections()
            assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
            assert ask("GET", f"/?{url.query}") == 200
            assert ask("GET", f"/loops/{story.loop.key}/7?{url.query}") == 404
            assert ask("GET", f"{pause}?{url.query}") in (404, 405)
            refused = [
                ask("GET", "/"),
                ask("GET", "/?token=%C3%A9"),
                ask("GET", f"/?{url.query}", Host=f"other.example:{url.port}"),
                ask("POST", pause, Origin=own),
                ask("POST", f"{pause}?{url.query}"),
                ask("POST", f"{pause}?{url.query}", Origin="http://127.0.0.1:1"),
            ]
            assert set(refused) == {403}
            assert story.status()["status"] == "running"
            assert "cannot be used" in project.run("--dashboard", "--port", url.port, code=1).stderr
        finally:
            process.send_signal(signal.SIGTERM)
