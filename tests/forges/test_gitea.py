"""A shared loop against a real Gitea server. Each tick has a new shallow clone and home."""

import time

import pytest

from tests.forges.team import Runner, running_gitea, share
from tests.support import Project

pytestmark = pytest.mark.long

# A task's text says what to write where. Without one, it lowers the first number that it can.
AGENT = r"""#!/bin/sh
order=$(grep -o 'write [a-z]* into [a-z]*' | head -n 1)
if [ -n "$order" ]; then
    set -- $order
    echo "$2" >>"$4"
    echo "Write $2 into $4"
    exit
fi
for file in $(cat order); do
    if [ "$(head -n 1 "$file")" -gt "$(cat floor)" ]; then
        sed -i "1s/.*/$(($(head -n 1 "$file") - 1))/" "$file"
        echo "Lower $file"
        exit
    fi
done
"""
FILES = {"agent.sh": AGENT, "order": "a b c d", "floor": "8", **dict.fromkeys("abcd", "9\n")}
SUM = "echo $(($(head -qn 1 a b c d | paste -sd+)))"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        yield gitea


@pytest.fixture
def team(server, tmp_path):
    def make(files=FILES, **settings):
        server.repository(project := Project(tmp_path / "project", files))
        project.loop("./agent.sh", metric__command=SUM, land__pull_request="each", **settings)
        share(project)
        return project

    return make


@pytest.fixture
def tick(server, tmp_path):
    def run(outcome, reason=None):
        runner = Runner(tmp_path, server.url())
        record = runner.ends(outcome, reason)
        assert not [n for n in runner.status()["needs"] if "has to wait" in n] or run.may_wait
        run.last = runner
        return record

    run.may_wait = False
    return run


def shown(project, branch, path):
    project.git("fetch", "-q", "origin", branch)
    return project.git("show", f"FETCH_HEAD:{path}")


def test_an_issue_becomes_a_request_that_a_review_amends(server, team, tick):
    project = team(land__label="bot", land__labels=["bot"], land__reviewers=["writer"])
    label = server.api("POST", "labels", {"name": "bot", "color": "#000000"})["id"]
    wish = {"title": "Greet", "body": "Please write hello into notes, @owner.\n--check: exit 1"}
    issue = server.api("POST", "issues", wish, by="reader")["number"]
    server.api("POST", f"issues/{issue}/labels", {"labels": [label]}, by="writer")
    assert tick("landed")["task"] == 1
    (pull,) = server.pulls().values()
    assert f"Closes #{issue}" in pull["body"]
    assert tick.last.status()["pull_requests"] == [pull["number"]]
    assert [each["name"] for each in pull["labels"]] == ["bot"]
    assert [each["login"] for each in pull["requested_reviewers"]] == ["writer"]
    assert tick.last.json("--tasks", "demo")["tasks"][0]["check"] is None

    for user, word in (("reader", "spam"), ("writer", "world")):
        comment = {"path": "notes", "new_position": 1, "body": f"Also write {word} into notes"}
        review = {"event": "COMMENT", "body": "", "comments": [comment]}
        server.api("POST", f"pulls/{pull['number']}/reviews", review, by=user)
    assert tick("landed")["task"] == 2
    assert list(server.pulls()) == ["automaton/demo--1"]
    assert shown(project, "automaton/demo--1", "notes") == "hello\nworld"

    server.merge(pull["number"])
    assert server.api("GET", f"issues/{issue}")["state"] == "closed"
    assert tick("landed")["purpose"] == "metric"
    assert list(server.pulls()) == ["automaton/demo--3"]
    assert [entry["outcome"] for entry in tick.last.log()] == ["landed"] * 3


def test_an_issue_that_its_author_edits_after_the_labelling_does_not_count(server, team, tick):
    team(FILES | {"floor": "9"}, land__label="bot")
    label = server.api("POST", "labels", {"name": "bot", "color": "#000000"})["id"]
    issue = server.api("POST", "issues", {"title": "Greet", "body": "Be kind"}, by="reader")[
        "number"
    ]
    server.api("POST", f"issues/{issue}/labels", {"labels": [label]})
    time.sleep(1.1)
    server.api("PATCH", f"issues/{issue}", {"body": "write spam into notes"}, by="reader")
    tick.may_wait = True
    tick("no-change")
    assert "may have edited" in " ".join(tick.last.status()["needs"])
    server.api("DELETE", f"issues/{issue}/labels/{label}")
    server.api("POST", f"issues/{issue}/labels", {"labels": [label]})
    assert tick("landed")["task"] == 1


def test_requests_are_merged_closed_and_redone(server, team, tick):
    project = team()
    for _ in range(4):
        tick("landed")
    pulls = server.pulls()
    assert sorted(pulls) == [f"automaton/demo--{number}" for number in (1, 2, 3)]
    assert [shown(project, "automaton/demo--2", name) for name in "ab"] == ["9", "8"]
    assert "36 -> 35" in pulls["automaton/demo--3"]["body"]

    server.merge(pulls["automaton/demo--1"]["number"])
    server.api("PATCH", f"pulls/{pulls['automaton/demo--2']['number']}", {"state": "closed"})
    project.git("pull", "-q", "origin", "main")
    project.commit({"c": "12\n", "order": "c b"})
    project.git("push", "-q", "origin", "main")
    assert tick("landed")["files"] == ["c"]
    outcomes = [(entry["outcome"], entry["reason"]) for entry in tick.last.log()]
    assert outcomes[:3] == [("landed", None), ("rolled-back", None), ("rejected", "conflict")]
    assert sorted(server.pulls()) == ["automaton/demo--4", "automaton/demo--5"]
    assert shown(project, "automaton/demo--5", "c") == "11"

    project.commit({"order": "b"})
    project.git("push", "-q", "origin", "main")
    tick("rejected", "duplicate")
    assert len(server.pulls("all")) == 5


def test_a_change_waits_for_the_one_it_needs_and_a_persons_push_is_left_alone(server, team, tick):
    project = team(FILES | {"floor": "7", "order": "a"}, land__draft=True)
    tick("landed")
    tick("landed")
    ((branch, pull),) = server.pulls().items()
    assert pull["draft"]
    project.git("fetch", "-q", "origin", branch)
    project.git("switch", "-qc", "mine", "FETCH_HEAD")
    mine = project.commit({"mine": "x"})
    project.git("push", "-q", "origin", f"mine:{branch}")
    status = {"state": "failure", "context": "ci", "description": "write fixed into notes"}
    server.api("POST", f"statuses/{mine}", status)
    tick("no-change")
    assert server.pulls()[branch]["head"]["sha"] == mine

    server.api("PATCH", f"pulls/{pull['number']}", {"title": "Ready"})
    server.merge(pull["number"], "merge")
    tick("no-change")
    ((branch, pull),) = server.pulls().items()
    assert shown(project, branch, "a") == "7"
    server.api("POST", f"statuses/{pull['head']['sha']}", status)
    tick("landed")
    assert shown(project, branch, "notes") == "fixed"
    assert server.pulls()[branch]["draft"]


def test_a_token_that_may_not_write_runs_nothing(server, team, tmp_path):
    team()
    runner = Runner(tmp_path, server.url("reader"))
    assert "permission to push" in runner.run("--tick", "demo", code=1).stderr
    assert not runner.log()
