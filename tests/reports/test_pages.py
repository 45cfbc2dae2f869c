"""The dashboard and the HTML report, in Chromium. With SCREENSHOTS set, pictures go there."""

import http.client
import json
import os
import shutil
import signal
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from automaton.reports.dashboard.server import open_dashboard
from automaton.system.text import plain
from tests.reports.stories import HOSTILE, Story
from tests.support import require

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    require("chromium")
    env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.environ["PATH"]}
    loopback_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), env=env, args=loopback_only
        )


@pytest.fixture
def page(browser):
    """It fails the test if a page logs an error, opens an alert or asks for anything outside."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE)

    def answer(dialog):
        faults.extend([dialog.message] if dialog.type != "confirm" else [])
        dialog.accept()

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "file://")):
            faults.append(request.url)

    page.on("dialog", answer)
    page.on("request", check)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    yield page
    page.close()
    assert not faults


@contextmanager
def dashboard():
    server, url = open_dashboard(None, 0)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield url
    finally:
        server.shutdown()


def look_at(page, name):
    """The page fits a desk and a phone, and follows the system into the dark."""
    colours = set()
    for width, scheme in ((1100, "light"), (360, "dark")):
        page.set_viewport_size({"width": width, "height": 1000})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        colours.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}.png")
    assert len(colours) == 2


@pytest.mark.parametrize("count", [0, 3, 300])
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

        expect(page.locator("pre .good")).to_have_text(f"+{plain(HOSTILE)}")
        expect(page.locator("details[open] pre")).to_have_text(plain(HOSTILE))
        expect(page.locator("td").last).to_have_text("-20.0%")
        assert page.locator("main img, main script").count() == 0
        assert "link.log" not in page.content()
        look_at(page, "iteration")


def test_it_is_live_and_its_buttons_work(project, page):
    story = Story(project)

    def press(label, then):
        page.get_by_role("button", name=label).click()
        expect(page.locator("main")).to_contain_text(then)

    with dashboard() as url:
        page.goto(url)
        press("Pause", "paused")
        assert story.status()["status"] == "paused"
        press("Resume", "running")
        story.land()
        story.land()
        expect(page.locator("svg .mark")).to_have_count(2)

        page.locator("svg .mark circle").last.click()
        press("Roll back", "rolled-back")
        page.get_by_role("link", name="Back").click()
        project.write({"value": "unsaved\n"})
        press("Merge into main", "nothing was changed")
        project.git("checkout", "value")
        page.get_by_role("link", name="Back").click()
        press("Merge into main", "Merged 1 commit")

    assert (project.path / "value").read_text() == "9\n"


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
