"""Chromium, for the tests of the pages."""

import os
import shutil

import pytest

from tests.support import require


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    # An installation, which runs the quick tests, does not have it.
    from playwright.sync_api import sync_playwright

    require("chromium")
    env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.environ["PATH"]}
    loopback_only = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), env=env, args=loopback_only
        )


@pytest.fixture
def page(browser):
    """It fails the test if a page logs an error, opens an alert or asks for anything outside.

    `page.when_asked` is called while a confirmation is open, which is then given.
    """
    from tests.reports.browsing import PATIENCE

    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.set_default_timeout(PATIENCE)
    page.when_asked = lambda question: None

    def answer(dialog):
        faults.extend([dialog.message] if dialog.type != "confirm" else [])
        page.when_asked(dialog.message)
        dialog.accept()

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "file://")):
            faults.append(request.url)

    page.on("dialog", answer)
    page.on("request", check)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    yield page
    context.close()
    assert not faults
