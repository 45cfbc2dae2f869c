"""What gets into a candidate, and what happens to the user's checkout meanwhile."""

import os

import pytest

from automaton.store.loop import Loop
from automaton.store.repository import open_repository
from tests.support import DECREMENT, Project, needs_root, processes_with, require, wait_for


def test_the_users_unfinished_work_is_untouched_and_uncommitted(project):
    project.write({"notes": "stashed\n"})
    project.git("stash")
    project.write({"staged": "s\n"})
    project.git("add", "staged")
    project.write({"notes": "unstaged\n", "untracked": "u\n"})
    project.loop()
    before = project.checkout()

    project.ends("landed")

    assert project.checkout() == before
    assert project.files() == ["notes", "value"]
    assert project.landed("notes") == "one"


def test_the_user_edits_and_switches_branch_during_a_tick(project, tmp_path):
    signal = tmp_path / "go"
    project.loop(f"until [ -e {signal} ]; do sleep 0.2611; done; {DECREMENT}")
    tick = project.start("--tick", "demo")
    wait_for(lambda: processes_with("0.2611"))
    project.git("switch", "-c", "feature")
    project.write({"value": "99\n", "new": "n\n"})
    before = project.checkout()
    signal.touch()

    tick.communicate()

    assert project.checkout() == before
    assert (project.landed("value"), project.files()) == ("9", ["notes", "value"])


def test_an_agent_that_commits_is_judged_on_the_whole_difference(project):
    project.commit({"tests/test_a.py": "assert True\n"})
    commits = "git commit -qam one && echo two > notes && git commit -qam two"
    clean = 'test -z "$(git status --porcelain)" && git log --oneline | grep -q Start'
    project.loop(f"{DECREMENT} && git diff | grep -q '^+9' && {commits} && {clean}")

    project.ends("landed")

    assert (project.landed("value"), project.landed("notes")) == ("9", "two")
    assert project.git("rev-list", "--count", "main..automaton/demo") == "1"

    project.configure(agent__command=f"echo > tests/test_a.py; git commit -qam hide; {DECREMENT}")
    assert "tests/test_a.py" in project.ends("rejected", "sealed")["detail"]


def test_allow_and_sealed_name_the_file(project):
    project.loop(f"{DECREMENT}; echo x >> notes", allow=["value"])
    assert "notes" in project.ends("rejected", "out-of-scope")["detail"]
    project.configure(allow=[], sealed=["notes"])
    assert "notes" in project.ends("rejected", "sealed")["detail"]


def test_deletions_modes_links_and_odd_names_all_land(project):
    project.commit({"folder/inner": "x\n", "file": "y\n"})
    swaps = "rm -r folder file notes; echo z > folder; mkdir file; echo w > file/inner"
    odd = r"""echo o > "$(printf 'a b\n\303\251\377*')"; ln -s value link; chmod +x value"""
    project.loop(f"{DECREMENT}; {swaps}; {odd}")

    project.ends("landed")

    assert project.git("ls-tree", "-r", "--format=%(objectmode) %(path)", project.tip()).split(
        "\n"
    ) == [
        r'100644 "a b\n\303\251\377*"',
        "100644 file/inner",
        "100644 folder",
        "120000 link",
        "100755 value",
    ]


@pytest.mark.parametrize(
    ("writes", "reason"),
    [
        ("printf -- '-----BEGIN RSA PRIV%s KEY-----\\n%s\\n' ATE $(seq -s '' 99) > bad", "secret"),
        ("echo token = ghp_$(seq -s '' 10 27) > bad", "secret"),
        ("truncate -s 200M bad", "too-large"),
    ],
)
def test_a_key_or_a_huge_file_never_enters_the_repository(project, writes, reason):
    project.loop(f"{DECREMENT}; {writes}; git hash-object bad")

    record = project.ends("rejected", reason)

    assert "bad" in record["detail"]
    private = open_repository(Loop("demo", project.path))
    assert private.files(record["commit"]) == ["notes", "value"]
    assert project.git("for-each-ref", "refs/automaton") == ""
    blob = record["summary"].split()[0]
    assert len(blob) in (40, 64)
    assert project.git("cat-file", "-t", blob, check=False) == ""
    assert private.absent([blob]) == [blob]


def test_a_link_in_place_of_an_ignored_folder_is_not_committed(project):
    project.commit({".gitignore": "node_modules/\nbuild/\n"})
    project.loop(f"{DECREMENT}; ln -s /usr node_modules; ln -s . build")
    project.ends("landed")
    assert project.files() == [".gitignore", "notes", "value"]


def test_cleaning_up_never_follows_a_link(project, tmp_path):
    precious = tmp_path / "precious"
    precious.mkdir()
    (precious / "inner").write_text("mine")
    project.commit({"folder/inner": "x\n"})
    links = f"ln -s {precious} out; rm -r folder; ln -s {precious} folder; ln -s {precious} ~/out"
    project.loop(f"{links}; {DECREMENT}", gates=[f"ln -s {precious} left"])

    project.ends("rejected", "out-of-scope")
    project.ends("rejected", "out-of-scope")
    project.run("--delete-loop", "demo")

    assert (precious / "inner").read_text() == "mine"


def test_what_an_agent_plants_in_its_repository_never_runs(project, tmp_path):
    proof = tmp_path / "ran"
    plant = f"git config core.fsmonitor 'touch {proof}'"
    project.loop(f"{DECREMENT}; git init -q sub; (cd sub; {plant}); {plant}")
    project.ends("landed")
    project.ends("landed")
    assert not proof.exists()


def test_nothing_left_behind_reaches_the_judge(project):
    project.commit({".gitignore": "ignored\n"})
    gate = "test ! -e ignored && mkdir litter ~/litter"
    project.loop(f"touch ignored; {DECREMENT}", gates=[gate])
    project.ends("landed")
    project.ends("landed")


def test_a_gate_that_changes_a_tracked_file_fails(project):
    project.loop(gates=["grep -qx 10 value || echo x >> notes"])
    assert "notes" in project.ends("rejected", "gate")["detail"]


def test_the_variables_of_a_git_hook_are_ignored(project, tmp_path):
    other = Project(tmp_path / "other", {"value": "1\n"})
    project.loop()
    before = project.checkout(), other.checkout()
    hook = {"GIT_DIR": str(other.path / ".git"), "GIT_INDEX_FILE": str(project.path / ".git/index")}

    project.ends("landed", env=hook)

    assert (project.checkout(), other.checkout()) == before
    assert other.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_sparse_checkout_is_judged_whole(project):
    project.commit({"far/away": "x\n"})
    project.git("sparse-checkout", "set", "near")
    project.loop(gates=["test -f far/away"])
    project.ends("landed")
    assert "far/away" in project.files()


def test_tests_see_a_submodule_or_are_told_why_not(project, tmp_path):
    library = Project(tmp_path / "library", {"code": "x\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "library")
    project.commit({})
    project.loop(gates=["test -f library/code"])
    project.ends("landed")
    assert "library" in project.files()

    project.configure(agent__command="echo 1 > value; echo y > library/code")
    assert "library/code in a submodule" in project.ends("rejected", "out-of-scope")["detail"]

    project.git("submodule", "deinit", "library")
    project.loop(name="second", gates=["test -f library/code"])
    record = project.ends("failed", "baseline", name="second")
    assert "git submodule update --init" in record["detail"]
    assert record["cost"] is None


def test_lfs_works_and_is_named_when_missing(project):
    require("git-lfs")
    project.git("lfs", "install", "--local", "--skip-repo")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "real content\n"})
    project.loop(gates=["grep -q real data.bin"])
    project.ends("landed")

    project.git("config", "filter.lfs.process", "git-lfs-missing filter-process")
    project.loop(name="second")
    record = project.ends("failed", "setup", name="second")
    assert "Install git-lfs" in record["detail"]
    assert record["cost"] is None


def test_a_repository_of_another_user_is_named(project):
    needs_root()
    project.loop()
    os.chown(project.path, 54321, 54321)
    record = project.ends("failed", "setup", code=1)
    assert "safe.directory" in record["detail"]
    assert record["cost"] is None
