from tests.support import DECREMENT, Project

COUNTED = "mkdir -p .venv && echo tool > .venv/tool && echo ran >> {}"


def counting(project, tmp_path, *more, **values):
    """A loop whose `setup` notes each of its runs."""
    runs = tmp_path / "runs"
    runs.touch()
    project.loop(setup=[COUNTED.format(runs), *more], sandbox__writable=[str(runs)], **values)
    return lambda: len(runs.read_text().split())


def test_what_setup_makes_is_in_no_commit_and_is_made_again_only_for_new_inputs(project, tmp_path):
    project.commit({"requirements.txt": "a\n"})
    runs = counting(project, tmp_path, "echo b > requirements.txt", gates=["test -f .venv/tool"])
    project.ends("landed")
    assert project.files() == ["notes", "requirements.txt", "value"]
    assert project.landed("requirements.txt") == "a"
    warm = runs()
    project.ends("landed")
    assert runs() == warm

    project.commit({"requirements.txt": "c\n"})
    project.ends("landed")
    assert runs() > warm


def test_one_candidate_cannot_spoil_the_environment_of_the_next(project, tmp_path):
    gate = "grep -qx tool .venv/tool && test ! -e .venv/more && echo x | tee .venv/more >.venv/tool"
    counting(project, tmp_path, gates=[gate])
    project.ends("landed")
    project.ends("landed")


def test_a_failing_setup_is_named_before_anything_is_spent(project):
    project.loop(setup=["echo no compiler; false"])
    record = project.ends("failed", "setup")
    assert "no compiler" in record["detail"]
    assert record["cost"] is None


def test_copied_files_are_there_and_stay_out_of_commits(project):
    project.commit({".gitignore": "*.mo\n", "pkg/a.py": ""})
    project.write({"pkg/locale/de.mo": "built\n", "local.txt": "x\n", "other.mo": "no\n"})
    gate = "grep -q built pkg/locale/de.mo && test -f local.txt && test ! -e other.mo"
    project.loop(
        f"echo 1 > local.txt; {DECREMENT}", gates=[gate], copy=["/pkg/**/*.mo", "local.txt"]
    )
    project.ends("landed")
    assert project.files() == [".gitignore", "notes", "pkg/a.py", "value"]


def test_a_project_in_a_linked_worktree_with_an_odd_path(tmp_path):
    main = Project(tmp_path / "main", {"value": "10\n"})
    main.git("tag", "v1.2")
    main.git("worktree", "add", "-b", "side", odd := tmp_path / '100% "d\u00e9j\u00e0" it\'s')
    main.path = odd
    main.loop(gates=["git describe --tags | grep -q ^v1.2"])
    main.ends("landed")
    assert main.git("status", "--porcelain") == ""
