"""The real gh, against a stand-in for the API."""

import jsonschema
import pytest

from automaton.store.tasks import add_task, all_tasks
from tests.forges import described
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
    assert (pull["head"]["ref"], pull["base"]["ref"]) == ("automaton/demo", "main")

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


def test_a_limit_on_requests_is_waited_out(project, hub, delivered):
    story = story_on(hub, project, land__pull_request=True)
    story.land()
    hub.retry_after = 600
    assert "limit on requests" in delivered(story)
    assert "limit on requests" in delivered(story)
    assert len(hub.requests) == 1


def test_a_request_from_a_fork_names_the_forks_owner(project, remote, hub, delivered, home):
    (ssh := home / "ssh").write_text(f"#!/bin/sh\nfor last; do :; done\n${{last%% *}} {remote}\n")
    ssh.chmod(0o755)
    project.git("config", "core.sshCommand", ssh)
    project.git("remote", "set-url", "origin", "git@example.invalid:me/name.git")
    story = story_on(hub, project, land__pull_request=True)
    story.land()
    delivered(story)
    assert [pull["head"]["label"] for pull in hub.pulls] == ["me:automaton/demo"]


@pytest.mark.long
def test_one_request_for_each_change_in_the_words_that_github_describes(project, hub):
    def person(login):
        return {"login": login, "type": "User"}

    hub.permissions = {"writer": "write"}
    for number in (1, 2):
        issue = {"number": number, "state": "open", "title": "Lower it", "body": "Please"}
        more = {"user": person("stranger"), "labels": [{"name": "bot"}]}
        hub.items.append(issue | more | {"updated_at": f"2026-01-0{number}T00:00:00Z"})
    labelled = {"event": "labeled", "label": {"name": "bot"}, "actor": person("writer")}
    hub.events = [labelled | {"created_at": "2026-01-01T00:00:00Z"}]
    hub.edits = [{"editedAt": "2026-01-02T00:00:00Z", "editor": {"login": "stranger"}}]
    land = {"pull_request": "each", "label": "bot", "issues": True, "draft": True}
    land |= {"labels": ["bot"], "reviewers": ["writer", "org/team"]}
    project.loop(land=land | {"repository": f"{hub.host}/owner/name"})

    assert project.ends("landed")["task"] == 1
    assert "Issue 2 is no task" in " ".join(project.status()["needs"])
    (pull,) = hub.pulls
    assert pull["draft"] and "Closes #1" in pull["body"]
    assert hub.posted["pulls/3/requested_reviewers"]["team_reviewers"] == ["team"]

    empty = {"title": None, "summary": None, "text": None}
    jobs = enumerate(("test (3.11)", "test (3.12)"), 1)
    hub.checks = [
        {"id": n, "name": name, "conclusion": "failure", "output": empty} for n, name in jobs
    ]
    hub.annotations = [
        {"path": "value", "start_line": 1, "annotation_level": "failure", "message": "Too high"}
    ]
    hub.log = "2026-01-01T00:00:00.0Z assert 9 < 9\n2026-01-01T00:00:01.0Z ##[error]Exit 1\nCleanup"
    hub.reviews = [{"id": 1, "user": person("writer"), "body": "Fine", "state": "APPROVED"}]
    hub.comments = [{"id": 2, "user": person("stranger"), "body": "No", "path": "value", "line": 1}]
    project.ends("landed")
    _, repair = project.json("--tasks", "demo")["tasks"]
    assert "Too high assert 9 < 9'" in repair["text"]
    assert hub.pulls == [pull] and "Amended" in pull["body"]
    assert project.git("-C", hub.remote, "show", "automaton/demo--1:value") == "8"

    project.commit({"value": "20\n"})
    project.git("push", "-q", "origin", "main")
    hub.checks = []
    project.ends("landed")
    assert [pull["state"] for pull in hub.pulls] == ["closed", "open"]

    assert len({described.check(*exchange) for exchange in hub.exchanges}) >= 17
    with pytest.raises(jsonschema.ValidationError):
        described.check("GET", "/repos/owner/name/pulls/1", {}, None, 200, {"is_merged": True})
