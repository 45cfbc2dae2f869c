import pytest

from automaton.loops.trust import repository_at
from tests.queue.chores import NEXT, chore_loop, land, with_chores
from tests.reports.stories import Story


def refs(project, remote):
    lines = project.git("ls-remote", "--refs", remote).splitlines()
    return {ref: commit for commit, ref in map(str.split, lines)}


def test_only_the_loops_branch_is_pushed_and_only_when_asked(project, remote):
    untouched = refs(project, remote)
    project.git("config", "push.followTags", "true")
    project.git("tag", "-am", "Private", "private")
    story = Story(project)
    story.say("--tick")
    assert refs(project, remote) == untouched

    plan = story.say("--configure-loop", "--trust", "--skip-checks", "--set", "land.push=true")
    before = project.checkout()
    story.say("--tick")

    assert f"to origin ({remote})" in plan
    assert refs(project, remote) == untouched | {"refs/heads/automaton/demo": project.tip()}
    assert project.checkout() == before


def test_the_users_commits_do_not_leave_by_themselves(project, remote):
    untouched = refs(project, remote)
    project.commit({"draft": "\n"})
    Story(project, land__push=True, agent__command="true").say("--tick")
    assert refs(project, remote) == untouched


def test_nothing_goes_to_a_place_that_was_not_approved(project, remote, tmp_path, delivered):
    story = Story(project)
    story.land()
    story.say("--configure-loop", "--set", "land.push=true")
    delivered(story)
    story.say("--trust-loop", "--skip-checks")
    other = tmp_path / "other.git"
    project.git("init", "-q", "--bare", other)
    project.git("remote", "set-url", "--push", "origin", other)

    assert "not what you approved" in delivered(story)
    assert refs(project, other) == {} and list(refs(project, remote)) == ["refs/heads/main"]

    story.say("--trust-loop", "--skip-checks")
    delivered(story)
    assert refs(project, other) == {"refs/heads/automaton/demo": project.tip()}


def test_a_remote_out_of_reach_delays_the_push(project, remote, tmp_path, delivered):
    story = Story(project, land__push=True)
    remote.rename(tmp_path / "away")

    assert story.json("--tick")["outcome"] == "landed"
    assert "Pushing has to wait" in story.say("--status")

    (tmp_path / "away").rename(remote)
    delivered(story)
    assert refs(project, remote)["refs/heads/automaton/demo"] == project.tip()
    assert "Pushing" not in story.say("--status")


def test_a_push_overwrites_nobody_and_obeys_the_hook(project, remote, delivered):
    story = Story(project, land__push=True)
    story.land()
    project.write({".git/hooks/pre-push": "#!/bin/sh\necho Not on Fridays >&2; exit 1\n"})
    assert "Not on Fridays" in delivered(story)
    (project.path / ".git/hooks/pre-push").unlink()
    theirs = project.commit({"theirs": "\n"})
    project.git("push", "-q", "origin", "main:refs/heads/automaton/demo")

    assert "never overwrites" in delivered(story)
    assert refs(project, remote)["refs/heads/automaton/demo"] == theirs


def test_a_password_in_the_address_is_not_shown_or_kept(project):
    project.git("remote", "add", "origin", "https://me:hunter2@127.0.0.1/owner/name.git")
    story = Story(project, land__pull_request=True)
    assert "a pull request on 127.0.0.1/owner/name" in story.plan
    assert "hunter2" not in story.plan + story.loop.store_file.read_text("latin-1")


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("https://github.com/a/b.js.git", "github.com/a/b.js"),
        ("https://git.example.com/a/b/", "git.example.com/a/b"),
        ("git@github.com:a/b.git", "github.com/a/b"),
        ("ssh://ssh.github.com:443/a/b", "github.com/a/b"),
        ("/srv/a/b.git", None),
        ("C:/a/b.git", None),
    ],
)
def test_an_address_names_its_repository(url, repository):
    assert repository_at(url) == repository


def test_a_rebuilt_branch_replaces_its_copy_only_for_new_work_or_a_conflict(project, remote):
    def pushed():
        return refs(project, remote)["refs/heads/automaton/demo"]

    def move_base(files):
        project.commit(files)
        project.git("push", "-q", "origin", "main")

    chore_loop(with_chores(project), f"test -e rest || {NEXT}", land__push=True)
    move_base({})
    first = land(project, 2)[-1]["commit"]
    move_base({"rest": ""})
    project.ends("no-change")
    assert pushed() == first != project.tip()

    move_base({"chores/1": "reworded\n"})
    project.ends("no-change")
    assert pushed() == project.tip()

    project.git("rm", "-q", "rest")
    move_base({})
    land(project, 1)
    assert pushed() == project.tip()
