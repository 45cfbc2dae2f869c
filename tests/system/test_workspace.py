import os
import random
import shutil

import pytest

from automaton.system.git.repo import Listing
from automaton.system.workspace import Workspace
from tests.confinement import private_repository

FOLDERS = ["a", "a/b", "a/b/c", "a/d", "e", "e/f [1]*", "g"]
FILES = {f"{folder}/{name}": folder for folder in FOLDERS for name in ("one", "two")}


def content(tree):
    """Every path below `tree`, with what it holds."""
    found = {}
    for folder, folders, names in os.walk(tree):
        folders[:] = [name for name in folders if name != ".git"]
        for name in (*folders, *names):
            path = tree / folder / name
            held = path.readlink() if path.is_symlink() else path.is_dir() or path.read_text()
            found[path.relative_to(tree).as_posix()] = held
    return found


@pytest.fixture
def workspace(project, tmp_path):
    project.commit(FILES)
    workspace = Workspace(private_repository(project), tmp_path.resolve() / "workspace")
    workspace.reset(workspace.repo.tip("main"))
    return workspace


def test_a_file_deep_in_a_tracked_folder_is_found(workspace):
    (workspace.tree / "a/b/planted").touch()

    for _ in range(2):
        assert workspace.untracked() == workspace.edited() == ["a/b/planted"]


def test_setting_a_folders_times_back_hides_nothing(workspace):
    folder = workspace.tree / "a/b/c"
    before = folder.stat()
    (folder / "conftest.py").touch()
    os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert workspace.untracked() == ["a/b/c/conftest.py"]


def test_a_folder_that_differs_only_in_case_is_found(project, workspace):
    project.git("config", "core.ignorecase", "true")
    workspace = Workspace(private_repository(project), workspace.folder)
    (workspace.tree / "G").mkdir(exist_ok=True)
    (workspace.tree / "G/planted").touch()

    assert [path.lower() for path in workspace.edited()] == ["g/planted"]


def test_a_lost_index_leaves_nothing_of_the_commit_before(project, workspace):
    project.git("rm", "-q", "a/b/c/one")
    project.git("commit", "-qm", "Drop a file")
    (workspace.folder / "index").unlink()

    workspace.reset(workspace.repo.tip("main"))

    assert content(workspace.tree) == content(project.path)


def test_a_removed_submodule_leaves_no_files(project, workspace):
    head = project.git("rev-parse", "HEAD")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{head},a/d/module")
    project.git("commit", "-qm", "Add a submodule")
    workspace.reset(workspace.repo.tip("main"))
    (workspace.tree / "a/d/module/code.py").touch()

    workspace.reset(head)

    assert not (workspace.tree / "a/d/module").exists()


def test_matches_follow_the_paths_of_the_commit(project, workspace):
    assert workspace.tracked_like(["test_*.py"]) == []
    project.commit({"g/test_new.py": ""})
    workspace.reset(workspace.repo.tip("main"))

    assert workspace.tracked_like(["test_*.py"]) == ["g/test_new.py"]


def meddle(tree, chance):
    folders = [path for path, held in sorted(content(tree).items()) if held is True]
    folder, other = (tree / chance.choice(folders) for _ in range(2))
    name = chance.choice(["one", "new", "b", "line\nbreak"])
    match chance.randrange(6):
        case 0 if not (folder / name).is_dir():
            (folder / name).write_text("planted")
        case 1 if not os.path.lexists(folder / name):
            (folder / name / "deep").mkdir(parents=True)
            (folder / name / "deep/file").write_text("planted")
        case 2 if len(folders) > 5:
            shutil.rmtree(folder)
        case 3 if not other.is_relative_to(folder) and not folder.is_relative_to(other):
            folder.rename(tree / "aside")
            other.rename(folder)
            (tree / "aside").rename(other)
        case 4 if not os.path.lexists(folder.with_name("moved")):
            folder.rename(folder.with_name("moved"))
            folder.symlink_to("moved")
        case 5 if (folder / "two").is_file():
            (folder / "two").unlink()
            (folder / "two").mkdir()
            (folder / "two/inside").write_text("planted")


@pytest.mark.parametrize("seed", range(4))
def test_whatever_was_done_to_it_a_reset_gives_the_commit(project, workspace, seed):
    chance = random.Random(seed)
    commits = {project.git("rev-parse", "HEAD"): content(project.path)}
    for gone, new in (("a/b/c", "h/i/one"), ("e", "a/b/c"), ("a/d/one", "g/one")):
        project.git("rm", "-rq", gone)
        project.commit({new: "another"})
        commits[workspace.repo.tip("main")] = content(project.path)
    for _ in range(20):
        for _ in range(chance.randrange(3)):
            meddle(workspace.tree, chance)
            whole = workspace.git("ls-files", "-zo", "--directory").out.split("\0")[:-1]
            assert workspace.untracked() == [path.rstrip("/") for path in whole]
        commit = chance.choice(list(commits))
        for _ in range(chance.randint(1, 2)):
            workspace.reset(commit)
            assert content(workspace.tree) == commits[commit]


def test_a_listing_knows_files_from_folders(project):
    project.commit(FILES)
    repo, head = private_repository(project), project.git("rev-parse", "HEAD")
    asked = [*FILES, *FOLDERS, "", "a/", "a//one", "a/one/x", "./a/one", "../a/one", "z/one"]

    assert [path for path in asked if path in Listing(repo, head)] == list(FILES)
    listing = Listing(repo, head)
    assert [path for path in asked if path in listing] == list(FILES)
    assert set(listing) == set(repo.files(head))
