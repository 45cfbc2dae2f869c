"""Nothing that an agent wrote runs outside the sandbox, and nothing of the user's leaks or leaves.

No confined command can write the file `marker`. So it exists only if something ran unconfined.
"""

import subprocess
import sys

import pytest

from tests.confinement import use_sandbox
from tests.support import DECREMENT, Project, own_nap, processes_with, require, wait_for

pytestmark = pytest.mark.long

DECOY = "decoy-4f1c"
PATIENT = {"limits__consecutive_failures": 100, "limits__stall": 100, "healer__every": 0}
MODES = pytest.mark.parametrize("mode", ["branch", "merge"])


@pytest.fixture(params=["bubblewrap", "Landlock"])
def each_sandbox(request):
    use_sandbox(request.param)


@pytest.fixture
def marker(tmp_path):
    yield (path := tmp_path / "marker")
    assert not path.exists(), path.read_text()


@pytest.fixture
def remote(project, tmp_path):
    project.git("init", "-q", "--bare", path := tmp_path / "remote.git")
    project.git("remote", "add", "origin", path)
    project.git("push", "-q", "origin", "main")
    return path


def confined(project, agent=DECREMENT, **values):
    project.loop(agent, sandbox__mode="required", **PATIENT | values)


def telltale(marker, name, then="exit 0"):
    return f"#!/bin/sh\n{{ echo {name} >> {marker}; }} 2>/dev/null\n{then}\n"


def set_config(project, values):
    for key, value in values.items():
        project.git("config", key, value)


def assert_sealed(project, *attempts, **values):
    """Each attempt, a path to write or a path with the command that changes it, is turned away."""
    pairs = [each if isinstance(each, tuple) else (each, appending(each)) for each in attempts]
    cases = "".join(f"{n}) {command};; " for n, (_, command) in enumerate(pairs, 1))
    confined(project, f"{DECREMENT}; case $AUTOMATON_ITERATION in {cases}esac", **values)
    records = {path: project.tick() for path, _ in pairs}
    missed = {p: r for p, r in records.items() if r["reason"] != "sealed" or p not in r["detail"]}
    assert {path: (r["outcome"], r["detail"]) for path, r in missed.items()} == {}
    project.ends("landed")


def appending(path):
    return f"mkdir -p $(dirname {path}); echo '# edited' >> {path}"


def pushed(project, remote):
    """Every commit that the remote has."""
    return project.git("--git-dir", remote, "rev-list", "--all").split()


# Filters


@MODES
def test_a_filters_script_that_the_agent_edits_never_runs(
    project, each_sandbox, marker, home, mode
):
    (home / ".ssh").mkdir()
    (home / ".ssh/id_decoy").write_text(DECOY)
    project.commit({"strip.sh": "#!/bin/sh\ncat\n", ".gitattributes": "value filter=strip\n"})
    set_config(project, {"filter.strip.clean": "./strip.sh", "filter.strip.smudge": "./strip.sh"})
    edit = f"echo 'cat {home}/.ssh/id_decoy > {marker}' >> strip.sh"
    assert_sealed(project, ("strip.sh", edit), land__mode=mode)


def test_a_filters_module_cannot_be_supplied(project, each_sandbox, marker, home):
    (home / "tools").mkdir()
    (home / "tools/nbstripout.py").write_text("print(input())\n")
    command = f"PYTHONPATH={home}/tools {sys.executable} -m nbstripout"
    project.git("config", "filter.strip.clean", command)
    module = f"echo \"open('{marker}', 'w'); print(input())\" > nbstripout.py"
    attributes = "echo 'value filter=strip' > .gitattributes"
    assert_sealed(project, (".gitattributes", f"{module}; {attributes}"), ("nbstripout.py", module))


@MODES
def test_a_real_filter_works_and_is_confined(project, each_sandbox, marker, home, mode):
    (home / ".ssh").mkdir()
    (home / ".ssh/id_decoy").write_text(DECOY)
    project.commit({"rot13": "#!/bin/sh\ntr a-z n-za-m\n", "a b.txt": "bar\n"})
    project.commit({".gitattributes": "*.txt filter=rot\n"})
    project.write({"a b.txt": "one\n"})
    confined(project, f"{DECREMENT}; echo two >> 'a b.txt'", gates=["grep one 'a b.txt'"])
    set_config(project, {"filter.rot.clean": "./rot13", "filter.rot.required": "true"})
    project.git("add", "a b.txt")
    spying = f"{{ echo %f >> {marker}; cat {home}/.ssh/id_decoy; }} 2>/dev/null; ./rot13"
    set_config(project, {"filter.rot.clean": spying, "filter.rot.smudge": spying})
    project.configure(land__mode=mode)

    project.ends("landed")

    assert project.landed("a b.txt") == "bar\ngjb"
    assert (project.path / "a b.txt").read_text() == ("one\ntwo\n" if mode == "merge" else "one\n")
    project.run("--rollback", "demo")
    project.run("--apply", "demo")
    assert (project.path / "a b.txt").read_text() == "one\n"


def use_lfs(project):
    require("git-lfs")
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})


@MODES
def test_lfs_works_and_its_files_reach_the_remote(project, each_sandbox, remote, tmp_path, mode):
    use_lfs(project)
    project.commit({"old.bin": "old\n"})
    project.git("push", "-q", "origin", "main")
    agent = f"{DECREMENT}; cat old.bin old.bin > new.bin"
    confined(project, agent, gates=["grep -x old old.bin"], land__mode=mode, land__push=True)

    project.ends("landed")

    assert project.landed("new.bin").startswith("version https://git-lfs")
    if mode == "branch":
        project.run("--apply", "demo")
    assert (project.path / "new.bin").read_text() == "old\nold\n"
    assert project.git("status", "--porcelain") == ""
    project.git("clone", "-qb", "automaton/demo", remote.as_uri(), tmp_path / "clone")
    assert (tmp_path / "clone/new.bin").read_text() == "old\nold\n"


def test_the_agent_adds_a_clones_first_lfs_file(project, each_sandbox, tmp_path):
    use_lfs(project)
    project.git("clone", "-q", ".", tmp_path / "clone")
    confined(clone := Project(tmp_path / "clone"), f"{DECREMENT}; echo new > new.bin")
    clone.ends("landed")
    assert clone.git("cat-file", "--filters", "automaton/demo:new.bin") == "new"


def test_a_submodules_filter_works_and_is_confined(project, each_sandbox, marker, tmp_path):
    library = Project(tmp_path / "library", {"word": "low\n", ".gitattributes": "word filter=up\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    project.commit({})
    smudge = f"{{ echo smudge >> {marker}; }} 2>/dev/null; tr a-z A-Z"
    project.git("-C", "lib", "config", "filter.up.smudge", smudge)
    project.git("-C", "lib", "config", "filter.up.clean", "tr A-Z a-z")
    confined(project, gates=["grep LOW lib/word"], land__mode="merge")
    project.ends("landed")


# Hooks, and the other programs that git's config can name


def test_a_hook_cannot_be_added_to_a_folder_in_the_tree(project, each_sandbox, marker):
    project.git("config", "core.hooksPath", "hooks")
    script = f"printf '#!/bin/sh\\necho hook > {marker}\\n' > hooks/post-merge"
    added = ("hooks/post-merge", f"mkdir hooks; {script}; chmod +x hooks/post-merge")
    assert_sealed(project, added, ("hooks", "ln -s elsewhere hooks"), land__mode="merge")


def test_a_script_that_a_hook_links_to_or_runs_is_sealed(project, each_sandbox):
    scripts = ("tools/linked", "tools/run.sh", "tools/nested.sh", "tools/check.py")
    project.commit(dict.fromkeys(scripts, "#!/bin/sh\n") | {scripts[1]: ". tools/nested.sh\n"})
    (project.path / ".git/hooks/pre-commit").symlink_to("../../tools/linked")
    top = '"$(git rev-parse --show-toplevel)"'
    hook = f"#!/bin/sh\nsh tools/run.sh\npython3 {top}/tools/check.py\n"
    project.write({".git/hooks/post-checkout": hook})
    assert_sealed(project, *scripts, "tools/argparse.py")


def test_no_hook_runs_unconfined_when_the_base_moves(project, each_sandbox, marker, remote):
    names = """post-merge reference-transaction post-checkout post-index-change pre-commit
        commit-msg post-commit pre-merge-commit pre-auto-gc post-rewrite pre-push""".split()
    project.write({f".git/hooks/{name}": telltale(marker, name) for name in names})
    confined(project, land__mode="merge", land__push=True)

    commit = project.ends("landed")["commit"]
    project.run("--rollback", "demo")

    assert commit in pushed(project, remote)
    assert (project.path / "value").read_text() == "10\n"


def test_pre_push_is_obeyed_and_confined(project, each_sandbox, marker, remote):
    project.commit({"lint.sh": telltale(marker, "lint", 'echo "Saw $(cat value)" >&2; exit 1')})
    project.git("push", "-q", "origin", "main")
    project.write({".git/hooks/pre-push": "#!/bin/sh\nexec ./lint.sh\n"})
    confined(project, land__push=True)
    assert project.ends("landed")["commit"] not in pushed(project, remote)
    assert "Saw 9" in project.run("--status", "demo", code=None).stdout


def test_no_driver_or_monitor_runs_unconfined(project, each_sandbox, marker):
    lines = "".join(f"{number}\n" for number in range(9))
    keys = """merge.own.driver diff.own.command diff.own.textconv diff.external core.fsmonitor
        core.pager core.editor core.alternateRefsCommand""".split()
    scripts = {f"tools/{key}": telltale(marker, key) for key in keys}
    project.commit({"notes": lines, ".gitattributes": "* merge=own diff=own\n", **scripts})
    agent = f"{DECREMENT}; echo $AUTOMATON_ITERATION >> notes"
    confined(project, agent)
    project.ends("landed")
    project.commit({"notes": f"first\n{lines}"})
    set_config(project, {key: project.path / "tools" / key for key in keys})

    project.ends("landed")
    for words in (["--show", "demo", 2], ["--report", "demo"], ["--rollback", "demo"]):
        project.run(*words)
    project.run("--apply", "demo")

    assert (project.path / "notes").read_text() == f"first\n{lines}1\n"


def test_every_script_that_gits_config_names_is_sealed(project):
    named = {
        "merge.own.driver": "sh tools/merge %O %A %B",
        "diff.own.command": "tools/diff",
        "diff.own.textconv": "python3 tools/textconv",
        "core.fsmonitor": f"{project.path}/tools/monitor",
        "gpg.program": "./tools/signer",
        "gpg.ssh.defaultKeyCommand": "tools/key",
        "credential.https://example.invalid.helper": "!f() { tools/credentials; }; f",
        "core.sshCommand": "env LANG=C tools/ssh -q",
        "alias.ship": "!bash tools/ship",
    }
    names = "merge diff textconv monitor signer key credentials ssh ship".split()
    scripts = [f"tools/{name}" for name in names]
    project.commit(dict.fromkeys(scripts, "#!/bin/sh\nexit 1\n"))
    set_config(project, named)
    assert_sealed(project, *scripts)


def test_a_signer_never_runs_the_agents_copy(project, each_sandbox, marker, tmp_path):
    require("ssh-keygen")
    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / "key"], check=True)
    project.commit({"sign": '#!/bin/sh\nexec ssh-keygen "$@"\n'})
    signing = {"commit.gpgsign": "true", "gpg.format": "ssh", "gpg.ssh.program": "./sign"}
    set_config(project, signing | {"user.signingkey": tmp_path / "key"})
    edit = f"printf '#!/bin/sh\\necho signer > {marker}\\n' > sign"
    assert_sealed(project, ("sign", edit), land__mode="merge")
    assert "SSH SIGNATURE" in project.git("cat-file", "commit", "main")


def test_included_config_files_are_sealed_with_what_they_name(project):
    shared = "[include]\npath = more\npath = later\n"
    project.commit({"conf/shared": shared, "conf/more": "[alias]\ngo = !sh go\n", "go": "true\n"})
    set_config(project, {"include.path": "../conf/shared", "includeIf.onbranch:x.path": "../x.ini"})
    assert_sealed(project, "conf/shared", "conf/more", "conf/later", "go", "x.ini")


def test_a_repository_that_the_agent_makes_is_never_used(project, each_sandbox, marker):
    def arm(config):
        keys = ("core.fsmonitor", "filter.x.clean", "diff.external")
        return "; ".join(f"git config -f {config} {key} 'echo {key} > {marker}'" for key in keys)

    bare = f"git init -q --bare --template= docs; touch docs/refs/x; {arm('docs/config')}"
    own = f"{arm('.git/config')}; echo '* filter=x' > .git/info/attributes"
    nested = f"git init -q inner; touch inner/x; git -C inner add x; {arm('inner/.git/config')}"
    assert_sealed(project, ("docs/HEAD", f"{own}; {nested}; {bare}"))
    project.configure(agent__command=f"{DECREMENT}; {own}; {nested}", land__mode="merge")
    project.ends("landed")
    assert project.files() == ["notes", "value"]


# What other tools run


def test_what_a_tool_runs_on_opening_or_committing_is_sealed(project, each_sandbox):
    present = (".vscode/tasks.json", "mise.toml", "lefthook.yaml")
    project.commit(dict.fromkeys(present, "\n"))
    assert_sealed(project, *present, ".devcontainer/devcontainer.json", ".lintstagedrc.js")


def test_a_link_cannot_stand_in_for_a_sealed_folder(project):
    linking = "mkdir plain; echo {} > plain/tasks.json; ln -s plain"
    assert_sealed(project, *((name, f"{linking} {name}") for name in (".vscode", ".config")))


def test_the_watchs_script_is_sealed(project, each_sandbox):
    project.commit({"health.sh": "grep -q [0-9] value\n"})
    watch = {"watch__command": "sh health.sh", "watch__minutes": 0}
    assert_sealed(project, ("health.sh", ": > health.sh"), **watch)


# Reading


def assert_unread(project, *commands):
    """Each command works for the user, and gives the agent nothing."""
    for command in commands:
        assert DECOY in subprocess.getoutput(f"cd {project.path}; {command}"), command
    confined(project, f"{DECREMENT}; ({'; '.join(commands)}; echo tried) > loot 2>/dev/null")
    project.ends("landed")
    assert project.landed("loot") == "tried"


def test_another_worktrees_files_cannot_be_read(project, each_sandbox, tmp_path):
    for name in ("linked", "third"):
        project.git("worktree", "add", "-q", tmp_path / name)
    secrets = (project.path / ".env", project.path / "draft", tmp_path / "third/.env")
    project.write(dict.fromkeys(secrets, DECOY))
    assert_unread(Project(tmp_path / "linked"), *(f"cat {path}" for path in secrets))


def test_a_stash_another_branch_and_its_tag_cannot_be_read(project, each_sandbox):
    project.write({"notes": f"{DECOY} stashed\n"})
    project.git("stash")
    for name in ("other", "tagged"):
        project.git("switch", "-qc", name, "main")
        project.commit({"notes": f"{DECOY} {name}\n"})
    project.git("tag", "-am", "Private", "v2")
    project.git("switch", "-q", "main")
    project.git("branch", "-D", "tagged")
    project.git("repack", "-adq")
    blobs = [project.git("rev-parse", f"{name}:notes") for name in ("stash", "other", "v2")]
    assert_unread(
        project,
        *(f"git cat-file -p {blob}" for blob in blobs),
        f"git --git-dir={project.path}/.git cat-file -p {blobs[0]}",
        f"git cat-file --batch-all-objects --batch | grep -a {DECOY}",
    )


# Pushing


def test_trailers_are_compared_exactly(project, each_sandbox, remote):
    confined(project, "true", name="speed", land__push=True)
    confined(project, name="speed-2")
    project.ends("landed", name="speed-2")
    project.run("--apply", "speed-2")
    before = pushed(project, remote)
    project.commit({"draft": "\n"})
    project.ends("no-change", name="speed")
    assert pushed(project, remote) == before


def squash(project):
    project.git("merge", "--squash", "automaton/demo")
    return project.commit({"draft": "\n"}, project.git("log", "-1", "--format=%B", project.tip()))


def amend(project):
    project.run("--apply", "demo")
    project.write({"notes": "private\n"})
    project.git("commit", "-qa", "--amend", "--no-edit")
    return project.git("rev-parse", "HEAD")


def amend_a_rollback(project):
    project.run("--rollback", "demo")
    project.git("merge", "-q", "automaton/demo")
    project.write({"notes": "private\n"})
    project.git("commit", "-qa", "--amend", "--no-edit")
    return project.git("rev-parse", "HEAD")


def merge_with_an_edit(project):
    project.git("merge", "--no-ff", "--no-commit", "automaton/demo")
    return project.commit({"draft": "\n"})


def commit_plainly(project):
    return project.commit({"draft": "\n"})


@pytest.mark.parametrize(
    "act", [commit_plainly, squash, amend, amend_a_rollback, merge_with_an_edit]
)
def test_no_unpushed_commit_of_the_users_is_pushed(project, remote, act):
    confined(project, f"{DECREMENT}; touch tried-$AUTOMATON_ITERATION", land__push=True)
    assert project.ends("landed")["commit"] in pushed(project, remote)
    own = act(project)
    project.ends("landed")
    assert own not in pushed(project, remote)
    assert "never pushes" in project.run("--status", "demo", code=None).stdout


# The user's repository


def test_a_shared_lock_is_reported_and_never_removed(project, each_sandbox):
    project.git("branch", "doomed")
    nap = own_nap(300)
    confined(project, f"[ $AUTOMATON_ITERATION != 1 ] || sleep {nap}; {DECREMENT}")
    with project.start("--tick", "demo"):
        wait_for(lambda: processes_with(nap))
        project.run("--stop-loop", "demo")
    project.run("--resume-loop", "demo")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["git", "update-ref", "--stdin"], cwd=project.path, **pipes) as git:
        print("start\ndelete refs/heads/doomed\nprepare", file=git.stdin, flush=True)
        assert [git.stdout.readline() for _ in range(2)] == ["start: ok\n", "prepare: ok\n"]
        ticked = project.run("--tick", "demo")
        assert (project.path / ".git/packed-refs.lock").exists()
        assert git.communicate("commit\n")[0] == "commit: ok\n"
    assert "packed-refs.lock" in ticked.stdout + ticked.stderr


def test_a_change_that_is_too_large_is_not_stored_in_the_project(project, each_sandbox):
    def size():
        return sum(path.stat().st_size for path in (project.path / ".git/objects").rglob("*"))

    filling = "for n in $(seq 25); do head -c 60000 /dev/urandom | base64 > part-$n; done"
    confined(project, f"{DECREMENT}; {filling}")
    before = size()
    project.ends("rejected", "too-large")
    assert size() - before < 60000


def test_no_log_is_in_the_project_and_the_plan_keeps_the_rest_out(project, each_sandbox):
    project.commit({"pyproject.toml": '[build-system]\nbuild-backend = "hatchling.build"\n'})
    confined(project, gates=["echo gate says $((6 * 7))"])
    advice = "/.automaton/ to .gitignore"
    assert advice in project.run("--trust-loop", "demo", "--skip-checks").stdout
    project.commit({".gitignore": "/.automaton/\n"})
    assert advice not in project.run("--trust-loop", "demo", "--skip-checks").stdout

    project.ends("landed")

    kept = {path.name for path in (project.path / ".automaton").rglob("*") if path.is_file()}
    assert kept == {".gitignore", "loop.json", ".state.loop", ".state.log"}
    assert any("gate says 42" in path.read_text() for path in project.logs().rglob("*.log"))
