"""Serving the dashboard, and using its pages. With SCREENSHOTS set, pictures go there."""

import os
import threading
from contextlib import contextmanager

from playwright.sync_api import expect

from automaton.reports.dashboard.server import open_dashboard
from tests.support import ROOT, unavailable

PATIENCE = 120_000
PHONE = {"width": 360, "height": 740}
DESK = {"width": 1100, "height": 1000}
_AXE = ROOT / ".axe/node_modules/axe-core/axe.min.js"
expect.set_options(timeout=PATIENCE)


@contextmanager
def dashboard(port=0):
    server, url = open_dashboard(None, port)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield url
    finally:
        server.shutdown()
        server.server_close()


def address(url, story, *path):
    return url.replace("/?", "/".join(["/loops", story.loop.key, *map(str, path)]) + "?")


def look_at(page, name, then=lambda: None):
    """The page fits a desk and a phone, and follows the system into the dark."""
    colours = set()
    for size, scheme in ((DESK, "light"), (PHONE, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= size["width"], name
        colours.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}.png", full_page=True)
        then()
    assert len(colours) == 2


def barriers(page):
    """What axe-core finds, under all the rules that it applies by default."""
    if not _AXE.exists():
        unavailable("axe-core is not installed: run `sh scripts/install_axe.sh`")
    page.evaluate(_AXE.read_text())
    found = page.evaluate("() => axe.run({resultTypes: ['violations']})")
    assert found["passes"]
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found["violations"]]


def tab_to(page, name):
    """Press Tab until the link or button whose words begin with `name` has the focus."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if focused(page).startswith(name):
            return
    raise AssertionError(f"the keyboard never reaches {name}")


def focused(page):
    script = (
        "() => document.activeElement.matches('body') ? '' : document.activeElement.textContent"
    )
    return page.evaluate(script)


def press(page, name, then):
    """By keyboard. Waits until the page that follows says `then`."""
    tab_to(page, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text(then)
