from tests.support import DECREMENT


def test_merge_mode_advances_the_base_beside_unrelated_edits(project):
    project.loop(land__mode="merge")
    project.write({"notes": "unsaved\n"})
    assert project.ends("landed")["commit"] == project.git("rev-parse", "main")
    assert (project.path / "value").read_text() == "9\n"
    assert project.git("status", "--porcelain") == "M notes"


def test_where_git_refuses_the_merge_the_work_waits(project):
    project.loop(land__mode="merge")
    project.git("config", "merge.autostash", "true")
    project.write({"value": "mine\n"})
    before = project.checkout()
    detail = project.ends("landed")["detail"]
    assert "waits on automaton/demo" in detail and "changes in 1 file: value." in detail
    assert project.checkout() == before

    project.git("restore", "value")
    project.configure(agent__command="true")
    project.ends("no-change")
    assert (project.path / "value").read_text() == "9\n"


def test_merge_mode_moves_a_base_that_is_not_checked_out(project):
    project.loop(land__mode="merge")
    project.git("switch", "-c", "feature")
    before = project.checkout()
    assert project.ends("landed")["commit"] == project.git("rev-parse", "main")
    assert project.checkout() == before


def test_review_mode_holds_each_change_until_it_is_accepted(project):
    project.commit({"other": "5\n"})
    agent = f"if [ $AUTOMATON_ITERATION = 2 ]; then echo 4 > other; else {DECREMENT}; fi"
    project.loop(agent, metric__command="expr $(cat value) + $(cat other)", land__mode="review")
    first = project.ends("held", "review")
    project.ends("held", "review")
    assert project.tip() == project.git("rev-parse", "main")

    assert project.json("--apply", "demo", 1, code=0)["commit"] == first["commit"] == project.tip()
    project.run("--apply", "demo", 2)

    assert [entry["outcome"] for entry in project.log()] == ["landed", "landed"]
    assert (project.landed("value"), project.landed("other")) == ("9", "4")


def test_a_branch_that_moved_meanwhile_is_not_overwritten(project):
    mine = project.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Mine")
    moves = f"git -C {project.path} update-ref refs/heads/automaton/demo {mine}"
    project.loop(f"{DECREMENT}; {moves}", sandbox__mode="off")
    project.ends("rejected", "conflict")
    assert project.tip() == mine


def test_apply_merges_the_branch_or_changes_nothing(project):
    project.loop()
    project.ends("landed")
    project.commit({"notes": "two\n"})
    project.write({"value": "mine\n"})
    before = project.checkout()
    assert "Commit your changes" in project.run("--apply", "demo", code=1).stderr
    assert project.checkout() == before

    project.git("restore", "value")
    project.run("--apply", "demo")
    assert [(project.path / name).read_text() for name in ("value", "notes")] == ["9\n", "two\n"]
    assert project.git("status", "--porcelain") == ""


def test_without_an_identity_there_is_a_fallback(project):
    project.git("config", "--remove-section", "user")
    project.git("config", "user.useConfigOnly", "true")
    project.loop()
    before = project.checkout()
    project.ends("landed")
    assert project.git("log", "-1", "--format=%an", "automaton/demo") == "Automaton"
    assert project.checkout() == before


def test_a_signer_that_fails_loses_no_work_and_puts_nothing_unsigned_on_the_base(project):
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "false")
    project.loop()
    project.loop("echo 5 > value", name="merging", land__mode="merge")
    before = project.checkout()
    assert "commit.gpgsign" in project.ends("landed")["detail"]
    assert "commit.gpgsign" in project.ends("held", "review", name="merging")["detail"]
    assert project.checkout() == before
