"""The real apprise, against a loopback server."""

import time
from datetime import datetime

import pytest

from automaton.forges import sending
from automaton.forges.notifications import next_digest
from automaton.loops.config import load_config, save_setting
from automaton.store.idle import FOLDER_VARIABLE, is_idle
from automaton.store.outbox import OUTBOX
from automaton.store.state import STATE, TIMING
from tests.forges.servers import Inbox, serving
from tests.reports.stories import HOSTILE, Story
from tests.reports.test_report import assert_inert
from tests.support import automaton


@pytest.fixture
def inbox():
    with serving(Inbox()) as inbox:
        yield inbox


def test_an_address_is_kept_only_if_it_works(inbox):
    assert "does not understand" in automaton("--notify", "no address", code=1).stderr
    assert load_config().notify.urls == []

    shown = automaton("--notify", "-", stdin=f"{inbox.url}\r\n")

    assert (inbox.titles, load_config().notify.urls) == (["Automaton"], [inbox.url])
    assert "secret-path" not in shown.stdout + shown.stderr
    automaton("--notify", "--off")
    assert load_config().notify.urls == []


def test_a_landing_and_a_halt_are_sent_once_and_old_news_is_not(project, inbox, delivered):
    story = Story(project)
    story.land()
    save_setting("notify", "urls", [inbox.url])

    story.say("--tick")
    with story.loop.store.editing(STATE) as state:
        state.halt(HOSTILE)
    delivered(story)
    delivered(story)

    assert inbox.titles == ["demo (project) landed iteration 2", "demo (project) halted"]
    landing, halt = (message["message"] for message in inbox.messages)
    assert "9 -> 8" in landing and "--resume-loop demo" in halt
    assert not any(live in halt for live in ("@name", "#12", "\x1b"))
    assert "a|b @name #12 red" in halt.replace("\u2060", "")


def test_a_failure_fails_no_tick_and_is_made_up_for(project, inbox, delivered):
    story = Story(project)
    with serving(Inbox()) as other:
        save_setting("notify", "urls", [inbox.url, other.url])
        inbox.down = True

        assert story.json("--tick")["outcome"] == "landed"
        status = story.say("--status")
        inbox.down = False
        delivered(story)

    assert "json:// did not get through" in status
    assert "secret-path" not in status + story.loop.store_file.read_text("latin-1")
    assert len(inbox.messages) == len(other.messages) == 1


def test_without_apprise_the_status_says_how_to_get_it(project, inbox, monkeypatch):
    story = Story(project)
    save_setting("notify", "urls", [inbox.url])
    monkeypatch.setattr(sending, "find_spec", lambda _: None)
    story.say("--tick")
    assert "`automaton --update --extra apprise`" in story.say("--status")


def test_the_digest_comes_in_the_morning_even_if_the_loop_rests(project, inbox, monkeypatch):
    story = Story(project)
    save_setting("notify", "urls", [inbox.url])
    save_setting("notify", "events", ["digest"])
    story.say("--tick")
    story.say("--pause-loop")
    story.say("--tick", "--scheduled")
    monkeypatch.setenv(FOLDER_VARIABLE, str(story.loop.folder))
    assert is_idle(["demo"]) and not inbox.messages

    for _ in ("this morning", "the next, with nothing new"):
        store = story.loop.store
        with store.editing(OUTBOX) as outbox, store.editing(TIMING) as timing:
            assert timing.deliver_at == outbox.notices.digest_due
            timing.deliver_at = outbox.notices.digest_due = time.time() - 1
        assert not is_idle(["demo"])
        story.say("--tick", "--scheduled")

    (digest,) = inbox.messages
    assert "1 iteration: 1 landed" in digest["message"] and "--apply demo" in digest["message"]
    assert is_idle(["demo"])


def test_a_service_with_markup_gets_none(inbox):
    for form in ("html", "markdown"):
        sending.send(f"{inbox.url}?format={form}", "Title", HOSTILE, "info")
    html, markdown = (message["message"] for message in inbox.messages)
    assert "&lt;script&gt;" in html and "<img" not in html
    assert_inert(markdown)


def test_the_next_digest_is_never_now():
    eight = datetime(2030, 1, 1, 8).timestamp()
    assert next_digest("8:00", eight - 1) == eight
    assert next_digest("08:00", eight) == datetime(2030, 1, 2, 8).timestamp()


def test_a_wait_is_told_once_when_it_has_lasted_a_day(project, inbox, delivered):
    story = Story(project, gates=["false"])
    save_setting("notify", "urls", [inbox.url])
    save_setting("notify", "events", ["halt"])
    project.ends("failed", "baseline")
    assert inbox.titles == []
    with story.loop.store.editing(STATE) as state:
        assert story.loop.store.read(TIMING).deliver_at == state.waiting_since + 86400
        state.waiting_since -= 86400

    project.ends("failed", "baseline")
    project.ends("failed", "baseline")

    assert inbox.titles == ["demo (project) is waiting"]
    assert "the base branch to pass its gates" in inbox.messages[0]["message"]
