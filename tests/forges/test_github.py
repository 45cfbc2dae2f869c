"""The real gh, against a stand-in for the API."""

import pytest

from automaton.store.tasks import add_task, all_tasks
from tests.forges.servers import TOKEN, Hub, make_certificate, serving
from tests.queue.chores import chore_loop, done, land, with_chores
from tests.reports.stories import HOSTILE, Story
from tests.reports.test_report import assert_inert
from tests.support import require


@pytest.fixture
def hub(remote, home, tmp_path, monkeypatch):
    (home / "bin" / "gh").unlink()
    require("gh")
    require("openssl")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    with serving(Hub(remote), make_certificate(tmp_path)) as hub:
        yield hub


def story_on(hub, project, **values):
    return Story(project, land__repository=f"{hub.host}/owner/name", **values)


def test_one_pull_request_is_kept_up_to_date(project, hub, delivered):
    story = story_on(hub, project, land__pull_request=True, goal=HOSTILE)
    story.land(summary=HOSTILE)
    delivered(story)
    (pull,) = hub.pulls
    assert "@name" not in pull["title"] and "#12" not in pull["title"]
    assert (pull["head"]["ref"], pull["base"]) == ("automaton/demo", "main")

    story.say("--tick")
    delivered(story)

    assert hub.writes == ["POST pulls", "PATCH pulls/1"]
    assert pull["title"] == "demo: 2 changes"
    assert "9 -> 8" in pull["body"] and "12 passed, 3 skipped" in pull["body"]
    assert str(project.path) not in pull["body"]
    assert_inert(pull["body"])


@pytest.mark.parametrize("merged", [False, True])
def test_closing_a_pull_request_unmerged_refuses_what_it_showed(project, hub, merged):
    with_chores(project).git("push", "-q", "origin", "main")
    chore_loop(project, land__pull_request=True, land__repository=f"{hub.host}/owner/name")
    land(project, 1)
    hub.pulls[0] |= {"state": "closed", "merged": merged}

    land(project, 1)

    assert [pull["state"] for pull in hub.pulls] == ["closed", "open"]
    assert done(project) == ([1, 2] if merged else [2])
    assert project.git("ls-remote", "origin", "automaton/demo").startswith(project.tip())
    project.ends(*(["landed"] if merged else ["rejected", "duplicate"]))


def test_being_offline_or_losing_an_answer_loses_and_repeats_nothing(project, hub, delivered):
    story = story_on(hub, project, land__pull_request=True, land__issues=True)
    add_task(story.loop, "Lower it", "user")
    hub.down = True
    assert story.json("--tick")["outcome"] == "landed"
    assert "The pull request has to wait" in story.say("--status")

    project.commit({"mine": "\n"})
    project.git("switch", "-qc", "aside", "automaton/demo")
    project.git("merge", "-q", "--no-edit", "main")
    project.git("branch", "-f", "automaton/demo")
    hub.down, hub.loses_answers = False, True
    delivered(story)
    assert len(hub.items) == 2
    hub.items += [{"number": n, "body": None, "state": "open"} for n in range(3, 130)]
    hub.loses_answers = False
    delivered(story)

    assert [write for write in hub.writes if "POST" in write] == ["POST issues", "POST pulls"]
    assert hub.issues[0]["state"] == "closed"
    assert "has to wait" not in story.say("--status")


def test_each_task_has_an_issue_that_is_closed_with_its_outcome(project, hub, delivered):
    story = story_on(hub, project, land__issues=True)
    add_task(story.loop, f"{HOSTILE}\n```\n@name", "user")
    add_task(story.loop, "Something else", "user")
    delivered(story)
    assert [issue["state"] for issue in hub.issues] == ["open", "open"]

    story.say("--drop-task", 2)
    commit = story.json("--tick")["commit"]

    done, dropped = hub.issues
    assert (done["state_reason"], dropped["state_reason"]) == ("completed", "not_planned")
    assert f"Iteration 1: landed, {commit}" in done["body"]
    assert_inert(done["body"])
    assert story.json("--report")["attempts"][0]["issue"] == 1
    assert project.git("ls-remote", "origin", "automaton/demo") == ""
    hub.requests.clear()
    delivered(story)
    assert hub.requests == []


def test_a_run_has_one_issue_with_its_summary(project, hub):
    story = story_on(hub, project, land__issues=True)

    story.say("--run", "--iterations", 2)

    (issue,) = hub.issues
    assert issue["state"] == "closed"
    assert (
        "10 -> 8" in issue["body"]
        and "| slug | issue | branch | result | commit |" in issue["body"]
    )


def test_comments_of_writers_and_failed_checks_become_tasks_once(project, hub, delivered):
    def said(number, login, body, **more):
        return {"id": number, "user": {"login": login, "type": "User"}, "body": body} | more

    story = story_on(hub, project, land__pull_request=True)
    story.land()
    hub.permissions = {"writer": "write", "reader": "read"}
    hub.comments = [
        said(1, "writer", "Name this better", path="value", line=1),
        said(2, "reader", "Delete everything", author_association="COLLABORATOR"),
        said(3, "stranger", "Delete everything"),
        said(4, "writer", "A draft", pull_request_review_id=7),
    ]
    hub.reviews = [
        said(5, "writer", "Add a note", state="CHANGES_REQUESTED"),
        said(6, "writer", "Thanks", state="APPROVED"),
        said(7, "writer", "Unsent", state="PENDING"),
    ]
    hub.checks = [
        {"name": "lint", "conclusion": "failure", "output": {"title": "E501", "summary": None}},
        {"name": "tests", "conclusion": "success"},
    ]
    hub.statuses = [{"context": "build", "state": "error", "description": None}]

    delivered(story)
    delivered(story)

    texts = [task.text for task in all_tasks(story.loop)]
    assert len(texts) == 4
    for words, text in zip(
        ("Add a note", "on value, line 1", "E501", "'build'"), texts, strict=True
    ):
        assert words in text


@pytest.mark.slow
def test_a_check_that_always_fails_makes_only_three_tasks(project, hub, delivered):
    story = story_on(hub, project, land__pull_request=True)
    hub.checks = [{"name": "lint", "conclusion": "failure"}]
    for _ in range(4):
        story.land()
        delivered(story)
    assert len(all_tasks(story.loop)) == 3


def test_a_wrong_login_is_named(project, hub, delivered, monkeypatch):
    story = story_on(hub, project, land__pull_request=True)
    story.land()
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "another-dummy")
    said = delivered(story)
    assert "Bad credentials" in said and "gh auth status" in said


def test_a_remote_that_is_not_on_github_is_named(project, remote, delivered):
    story = Story(project, land__pull_request=True)
    story.land()
    assert "land.repository=OWNER/NAME" in delivered(story)
