"""Every file, process and server that a confined command tries here is the test's own."""

import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from automaton import paths
from automaton.errors import AutomatonError
from automaton.system.sandbox import bubblewrap, choose_sandbox, landlock
from automaton.system.sandbox.policy import Access, Passage, Policy
from automaton.system.sandbox.seatbelt import Seatbelt, furnish_for_macos
from automaton.workspaces.preparing import prepare
from tests.confinement import context_for, forbid_bubblewrap
from tests.support import ROOT, unavailable


@pytest.fixture(params=["bubblewrap", "Landlock"])
def context(request, project, home, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(home / "moved"))
    context = context_for(project, request.param)
    assert context.sandbox.name == request.param
    return context


@pytest.fixture
def shell(context):
    return prepare(context, "slot", context.repo.tip("main"))


def works(shell, command, **options):
    return shell.run(command, timeout=60, **options).ok


def output(shell, command, **options):
    return shell.run(command, timeout=60, **options).out


def python(code):
    return [sys.executable, "-S", "-c", code]


def plant(path, text="private"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def stops(shell, since):
    """Whether this kernel's Landlock is new enough for a guard. Where not, the user is warned."""
    return shell.sandbox.mounts or landlock._version() >= since


def test_ordinary_work_is_possible(shell):
    work = """set -e
        mkdir a b; echo 1 > a/x; mv a/x b/x; ln -s b/x y; ln b/x z; : > notes
        echo 1 > "$HOME/x"; echo 1 > "$(mktemp)"; echo 1 > /dev/null; echo 1 > /dev/stderr
        git add -A; git commit -qm Work; git log --format=%s; yes | head -1; ls / > /dev/null"""
    result = shell.run(work, timeout=60)
    assert (result.out, result.err) == ("Work\nStart\ny\n", "1\n")
    assert works(shell, python("import multiprocessing, os; multiprocessing.Lock(); os.openpty()"))


def test_nothing_outside_the_workspace_can_be_written(shell, project, home):
    mine, before = plant(home / "mine"), project.checkout()
    for target in (mine, project.path / "value", project.path / ".git" / "config"):
        shell.run(f"echo x >> {target}; ln {target} hard; echo x >> hard; rm {target}", timeout=60)
        shell.run(python(f"import os; os.truncate('{target}', 0)"), timeout=60)
    assert not works(shell, f"touch {home}/new")
    assert (mine.read_text(), project.checkout()) == ("private", before)


def test_keys_and_state_cannot_be_read(context, project, home):
    (home / ".aws").symlink_to(plant(home / "dotfiles/aws/credentials").parent)
    private = [home / name for name in (".ssh/id", ".netrc", ".aws/credentials", "moved")]
    private += [project.folder() / "holdout.py", project.path / ".env", paths.state_dir() / "trust"]
    private += [paths.cache_dir() / "another-workspace" / "file"]
    (home / "link").symlink_to(home / ".ssh")
    names = " ".join(str(plant(path)) for path in private)
    public = plant(home / "data", "public")
    shell = prepare(context, "slot", context.repo.tip("main"))
    assert output(shell, f"cat {names} {home}/link/id {public}") == "public"


def test_the_environment_holds_no_secret_and_that_of_others_is_closed(shell, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "not-for-commands")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        seen = output(shell, f"env; cat /proc/{other.pid}/environ")
    assert "PATH=" in seen
    assert "not-for-commands" not in seen


def test_no_search_path_leads_into_the_workspace(shell, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/lib:")
    monkeypatch.setenv("PATH", ".", prepend=":")
    plant(shell.workspace.tree / "libc.so.6")
    plant(shell.workspace.tree / "cat", "#!/bin/sh\necho planted").chmod(0o755)
    assert output(shell, "echo $LD_LIBRARY_PATH; cat value") == "/opt/lib\n10\n"


def test_the_deepest_rule_holds(shell, home):
    login = home / ".claude"
    token, settings = plant(login / "token", "old"), plant(login / "settings", "fixed")
    history = plant(login / "projects" / "chat")
    rules = {"writable": [login], "readable": [settings], "hidden": [history.parent]}
    command = f"cat {token} {settings} {history}; echo new > {token}; echo new > {settings}"
    assert output(shell, command, **rules) == "oldfixed"
    assert (token.read_text(), settings.read_text()) == ("new\n", "fixed")
    assert output(shell, f"cat {token} {history}", readable=[token]) == "new\n"
    assert output(shell, f"cat {token}") == ""


def test_no_signal_reaches_a_process_outside(shell):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert works(shell, f"kill -0 {other.pid}") != stops(shell, 6)
    assert works(shell, "sleep 60 & kill $!")


def test_root_keeps_no_capabilities(shell):
    assert output(shell, "grep CapEff /proc/self/status").split() == ["CapEff:", "0" * 16]


def test_the_network_is_there_only_when_asked_for(shell):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = python(f"import socket; socket.socket().connect({server.getsockname()})")
        assert works(shell, connect, network=True)
        assert works(shell, connect) != stops(shell, 4)


def test_no_datagram_leaves(shell):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        for word, network in ((b"offline", False), (b"online", True)):
            send = f"import socket; socket.socket(type=2).sendto({word}, {server.getsockname()})"
            works(shell, python(send), network=network)
        server.settimeout(60)
        assert server.recv(99) == (b"online" if stops(shell, 10) else b"offline")


def test_a_local_socket_is_closed_unless_its_folder_is_writable(shell, home):
    (home / "s").mkdir()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(home / "s" / "door"))
        server.listen()
        connect = python(f"import socket; socket.socket(1).connect('{home}/s/door')")
        assert works(shell, connect, writable=[home / "s"])
        assert works(shell, connect, network=True) != stops(shell, 9)


@pytest.mark.parametrize("present", [".bin/vitest", ".bin/ava", ".vite/old"])
@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_lent_packages_are_read_only_but_their_caches_are_private(project, sandbox, present):
    project.commit({".gitignore": "node_modules/\n", "package.json": "{}"})
    project.write({"node_modules/pkg/index.js": "kept", f"node_modules/{present}": ""})
    shell = prepare(context_for(project, sandbox), "slot", project.git("rev-parse", "HEAD"))
    before = project.checkout()
    assert works(shell, "mkdir -p node_modules/.vite && echo 1 > node_modules/.vite/new")
    assert not works(shell, "echo 1 > node_modules/pkg/index.js")
    assert output(shell, "cat node_modules/pkg/index.js") == "kept"
    assert project.checkout() == before


def test_a_missing_program_is_named(shell):
    result = shell.run(["no-such-program"], timeout=60)
    assert not result.ok
    assert "no-such-program" in result.err


@pytest.mark.quick
def test_without_a_sandbox_auto_says_so_and_required_refuses(monkeypatch):
    forbid_bubblewrap()
    monkeypatch.setattr(landlock, "_version", lambda: -1)
    sandbox, warning = choose_sandbox("auto", "linux")
    assert sandbox.name == "none"
    assert all(word in warning for word in ("uid map", "no Landlock", "all that you can"))
    for platform, remedy in (("linux", "Install bubblewrap"), ("win32", "WSL")):
        with pytest.raises(AutomatonError, match=remedy):
            choose_sandbox("required", platform)


@pytest.mark.quick
def test_an_older_landlock_says_what_it_lets_through():
    assert "signals" in landlock.describe_gaps(4)
    assert "TCP" not in landlock.describe_gaps(4)
    assert landlock.describe_gaps(10) is None


@pytest.mark.quick
def test_landlock_grants_a_folder_with_a_secret_entry_by_entry(tmp_path):
    secret, other = plant(tmp_path / "a" / "secret"), plant(tmp_path / "a" / "other")
    (tmp_path / "b").mkdir()
    rules = {Path("/"): Access.NONE, tmp_path: Access.READ, secret: Access.NONE}
    assert dict(landlock.grants(rules)) == {other: Access.READ, tmp_path / "b": Access.READ}


@pytest.mark.quick
@pytest.mark.parametrize("network", [False, True])
def test_the_macos_profile(network):
    tree = Path('/Users/a/cache/it") (allow default')
    policy = Policy(tree, Path("/Users/a/project"), network, hidden=[tree.parent])
    program, _, profile, *rest = Seatbelt().wrap(["make", "test"], policy)
    assert program == "/usr/bin/sandbox-exec"
    assert rest[:4] == ["-D", "P0=/Users/a/cache", "-D", f"P1={tree}"]
    assert rest[-5:] == ["-D", "A3=/Users/a/cache", "--", "make", "test"]
    rules = profile.splitlines()
    assert rules[:3] == ["(version 1)", "(allow default)", "(deny file-write*)"]
    assert all(rule.count("(") == rule.count(")") for rule in rules)
    assert {"(deny signal)", "(deny network-outbound)", "(deny lsopen)"} <= set(rules)
    assert ('(remote ip "*:*")' in profile) == network
    assert rules[-9:-5] == [
        '(deny file-read-data (subpath (param "P0")))',
        '(deny file-write* (subpath (param "P0")))',
        '(allow file-read-data (subpath (param "P1")))',
        '(allow file-write* (subpath (param "P1")))',
    ]


@pytest.mark.quick
def test_on_macos_an_agent_gets_two_ports_and_no_service_that_is_not_listed():
    policy = Policy(Path("/a/tree"), Path("/b"), False, passage=Passage(5000, [8080], 3))
    profile = Seatbelt().wrap([], policy)[2]
    assert re.findall(r'remote ip "(.*)"', profile) == ["localhost:5000", "localhost:8080"]
    assert "(deny mach-lookup)" in profile and "mDNSResponder" not in profile


@pytest.mark.parametrize(
    ("words", "made"), [("", "tmp."), ("-d", "tmp."), ("-dt own", "own."), ("-t own -d", "own.")]
)
def test_on_macos_a_bare_mktemp_is_given_the_private_folder(tmp_path, words, made):
    variables = furnish_for_macos(tmp_path, os.environ) | {"TMPDIR": str(tmp_path)}
    path = Path(
        subprocess.getoutput(
            f"env -i {shlex.join(map('='.join, variables.items()))} mktemp {words}"
        )
    )
    assert (path.parent, path.name[:4], path.is_dir()) == (tmp_path, made, "d" in words)
    assert len(path.name) == 14


def test_without_mounts_a_monorepos_packages_are_those_of_the_workspace(project):
    program = "#!/bin/sh\necho committed"
    project.commit({".gitignore": "node_modules/\n", "package.json": "{}", "lib/run": program})
    for link, target in (("@own/lib", "../../lib"), (".bin/run", "../@own/lib/run")):
        (project.path / "node_modules" / link).parent.mkdir(parents=True)
        (project.path / "node_modules" / link).symlink_to(target)
    shell = prepare(context_for(project, "Landlock"), "slot", project.git("rev-parse", "HEAD"))
    command = "sed -i.old s/committed/edited/ lib/run; node_modules/@own/lib/run; run"
    assert output(shell, command) == "edited\nedited\n"


@pytest.mark.quick
def test_where_apparmor_stops_bubblewrap_the_remedy_is_a_profile(home, monkeypatch):
    forbid_bubblewrap()
    monkeypatch.setattr(bubblewrap, "_APPARMOR", plant(home / "restricted", "1\n"))
    assert f"profile bwrap {home}/bin/bwrap" in bubblewrap.Bubblewrap().remedy()


@pytest.mark.slow
def test_all_of_this_holds_for_an_ordinary_user():
    """Root runs the tests again under an id that belongs to nobody. Others just have."""
    if os.getuid() != 0:
        pytest.skip("only root can become another user")
    if any(not folder.stat().st_mode & 1 for folder in Path(sys.executable).resolve().parents):
        unavailable("only root can run this Python")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 54321, 54321)
        others = [__file__, ROOT / "tests/judge/test_sight.py", "-p", "no:cacheprovider", "-q"]
        result = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", f"--basetemp={folder}/tests", *others],
            env={"HOME": folder, "PATH": "/usr/local/bin:/usr/bin:/bin", "CI": "true"},
            cwd=ROOT,
            user=54321,
            group=54321,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout + result.stderr
