from tests.support import DECREMENT


def test_a_failing_hook_is_honoured(project):
    project.write({".git/hooks/pre-commit": "#!/bin/sh\ngit diff --cached --name-only\nexit 1\n"})
    project.loop()
    detail = project.ends("rejected", "gate")["detail"]
    assert "pre-commit" in detail
    assert "value" in detail


def test_what_a_hook_rewrites_is_what_is_tested_and_lands(project):
    formatter = "#!/bin/sh\ngrep -q tidy notes && exit\necho tidy > notes\nexit 1\n"
    project.write({".git/hooks/pre-commit": formatter})
    project.loop(gates=["grep -qx 10 value || grep -q tidy notes"])
    project.ends("landed")
    assert project.landed("notes") == "tidy"


def test_a_hook_cannot_smuggle_a_change_past_the_seals(project):
    project.write({".git/hooks/pre-commit": "#!/bin/sh\necho tidy > notes\ngit add notes\n"})
    project.loop(sealed=["notes"])
    project.ends("rejected", "sealed")


def test_tracked_hooks_run_and_cannot_be_edited(project):
    project.commit({"checks/commit-msg": '#!/bin/sh\necho "Change-Id: I1" >> "$1"\n'})
    project.git("config", "core.hooksPath", "checks")
    project.loop()
    project.ends("landed")
    assert project.git("log", "-1", "--format=%B", "automaton/demo").count("Change-Id: I1") == 1

    project.configure(agent__command=f"{DECREMENT}; rm checks/commit-msg")
    project.ends("rejected", "sealed")


def test_a_message_that_the_hook_refuses_does_not_land(project):
    project.write({".git/hooks/commit-msg": '#!/bin/sh\ngrep -q ^TICKET "$1"\n'})
    project.loop()
    assert "commit-msg" in project.ends("rejected", "gate")["detail"]


def test_a_hook_that_is_a_relative_link_runs_too(project):
    project.commit({"scripts/hook": "#!/bin/sh\necho refused\nexit 1\n"})
    (project.path / ".git/hooks/pre-commit").symlink_to("../../scripts/hook")
    (project.path / ".git/hooks/post-merge").symlink_to("nowhere")
    project.loop()
    assert "refused" in project.ends("rejected", "gate")["detail"]
