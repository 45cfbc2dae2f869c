import json
import subprocess
import sysconfig
import venv

import pytest

from automaton.checks.baseline.establishing import establish
from automaton.checks.baseline.isolation_check import check_isolation
from automaton.checks.sealing.rules import Seals
from automaton.measure.gates.running import run_gates
from automaton.store.records import Failure
from automaton.workspaces.preparing import CANDIDATE_SLOT, prepare
from tests.confinement import committed, context_for, use_sandbox
from tests.support import Project, require

LIBRARY = {
    ".gitignore": ".venv/\nnode_modules/\n__pycache__/\n*.egg-info/\nbuild/\n",
    "src/lib/__init__.py": "WORKS = True\nCOST = 10\n",
    "tests/check.py": "import lib\nassert lib.WORKS\nprint('ok 1 - works')\n",
    "benchmarks/x.py": "import lib\nprint(lib.COST)\n",
}
GATE, METRIC = "python tests/check.py", "python benchmarks/x.py"
BREAK = "printf 'WORKS = False\\nCOST = 1\\n' > src/lib/__init__.py"
IMPROVE = "sed -i s/10/9/ src/lib/__init__.py"


@pytest.fixture
def library(tmp_path):
    project = Project(tmp_path / "library", LIBRARY)
    venv.create(project.path / ".venv", symlinks=True)
    return project


def site(project):
    return next(project.path.glob(".venv/lib/*/site-packages"))


def install_editable(project):
    (site(project) / "lib.pth").write_text(f"{project.path}/src\n")


def install_with_import_hook(project):
    """An editable install that wins over PYTHONPATH."""
    (site(project) / "lib.pth").write_text(
        f"import sys; sys.path.insert(0, '{project.path}/src')\n"
    )


def look(project, sandbox="none", **keys):
    context, head = context_for(project, sandbox, **keys), project.git("rev-parse", "HEAD")
    seals = Seals.of(context.definition, context.repo, head)
    return context, check_isolation(context, establish(context, head), seals)


def passes(context, project, files):
    shell = prepare(context, CANDIDATE_SLOT, committed(context, project, files))
    return not run_gates(context.definition, context.log, shell).failure


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock", "none"])
def test_with_an_editable_install_the_candidate_is_what_is_judged(library, sandbox):
    install_editable(library)
    agent = f'if [ "$AUTOMATON_ITERATION" = 1 ]; then {BREAK}; else {IMPROVE}; fi'
    library.loop(agent, gates=[GATE], metric__command=METRIC, sandbox__mode=use_sandbox(sandbox))
    library.ends("rejected", "gate")
    record = library.ends("landed")
    assert record["metric"]["after"] == 9
    assert not [warning for warning in record["warnings"] if "notice" in warning]


def test_with_mounts_even_an_import_hook_finds_the_workspace(library):
    install_with_import_hook(library)
    context, warnings = look(library, "bubblewrap", gates=[GATE], metric={"command": METRIC})
    assert warnings == []
    assert not passes(context, library, {"src/lib/__init__.py": "WORKS = False"})


@pytest.mark.parametrize("sandbox", ["Landlock", "none"])
def test_without_mounts_a_gate_that_runs_the_checkout_is_a_failure(library, sandbox):
    install_with_import_hook(library)
    with pytest.raises(Failure, match=r"The gate .* runs your checkout .*lib/__init__.py"):
        look(library, sandbox, gates=[GATE])


@pytest.mark.parametrize("sandbox", ["Landlock", "none"])
def test_the_same_holds_for_the_metric_alone(library, sandbox):
    install_editable(library)
    metric = "PYTHONPATH=. python benchmarks/x.py"
    library.loop(IMPROVE, gates=[GATE], metric__command=metric, sandbox__mode=use_sandbox(sandbox))
    record = library.ends("failed", "setup", code=1)
    assert f"The metric `{metric}` runs your checkout" in record["detail"]


def test_a_gate_that_sees_only_half_is_a_failure(library):
    install_with_import_hook(library)
    library.commit({"near.py": ""})
    with pytest.raises(Failure, match="runs your checkout"):
        look(library, gates=["python -c 'import near, lib'"])


def test_a_node_package_that_links_back_to_the_checkout_is_a_failure(project):
    require("node")
    files = {"package.json": "{}", "lib/index.mjs": "", "check.mjs": "import 'lib/index.mjs'"}
    project.commit({".gitignore": "node_modules/\n"} | files)
    (project.path / "node_modules").mkdir()
    (project.path / "node_modules/lib").symlink_to("../lib")
    with pytest.raises(Failure, match=r"runs your checkout .*index.mjs"):
        look(project, gates=["node check.mjs"])
    assert look(project, "bubblewrap", gates=["node check.mjs"])[1] == []


def test_tests_of_an_installed_copy_are_a_failure(library):
    origin = json.dumps({"url": library.path.as_uri(), "dir_info": {}})
    packages = site(library)
    library.write(
        {packages / "lib.py": "WORKS = 1", packages / "l.dist-info/direct_url.json": origin}
    )
    with pytest.raises(Failure, match="pip install -e"):
        look(library, "bubblewrap", gates=[GATE])


def test_a_command_that_ignores_the_source_is_a_warning(library):
    _, warnings = look(
        library, "Landlock", gates=["true"], metric={"command": "echo 1", "exact": True}
    )
    assert [warning.split(" did not notice")[0] for warning in warnings] == [
        "The gate `true`",
        "The metric `echo 1`",
    ]


@pytest.mark.parametrize("also", ["", "python3 src/lib/__init__.py && "])
@pytest.mark.slow
def test_a_setup_that_builds_the_source_runs_for_each_commit(project, also):
    project.commit(LIBRARY | {"src/tool.sh": "exit 0\n"})
    context, warnings = look(project, setup=["cp -r src build"], gates=[f"{also}sh build/tool.sh"])
    assert warnings == []
    assert passes(context, project, {"src/tool.sh": "exit 0 # still\n"})
    assert not passes(context, project, {"src/tool.sh": "exit 1\n"})


def test_a_setup_that_only_installs_is_not_run_again(project, home):
    project.commit(LIBRARY)
    setup, gate = f"echo >> {home}/runs; mkdir build", "python3 src/lib/__init__.py"
    context, _ = look(project, setup=[setup], gates=[gate])
    before = (home / "runs").read_text()
    assert passes(context, project, {"src/lib/__init__.py": "X = 1"})
    assert (home / "runs").read_text() == before


BACKEND = """
import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/lib-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lib.pth", os.path.abspath("src") + "\\n# " + os.environ["HOME"] + "\\n")
        wheel.writestr("lib-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: lib\\nVersion: 1")
        wheel.writestr("lib-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("lib-1.dist-info/RECORD", "")
    return "lib-1-py3-none-any.whl"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock", "none"])
def test_an_agents_editable_install_leaves_the_users_environment_alone(
    library, sandbox, monkeypatch
):
    """uv stands in for pip, which a bare environment lacks. The user's environment is active."""
    library.commit({"backend.py": BACKEND, "pyproject.toml": PYPROJECT})
    install = [f"{sysconfig.get_path('scripts')}/uv", "pip", "install", "--offline", "-e", "."]
    monkeypatch.setenv("VIRTUAL_ENV", str(library.path / ".venv"))
    monkeypatch.setenv("PATH", str(library.path / ".venv/bin"), prepend=":")
    subprocess.run(install, cwd=library.path, check=True, capture_output=True)
    before = (site(library) / "lib.pth").read_text()
    shell = prepare(context_for(library, sandbox), "agent-1", library.git("rev-parse", "HEAD"))

    result = shell.run([*install, "--reinstall"], timeout=120, network=True)

    assert any(word in result.err for word in ("Read-only", "denied", "No virtual environment"))
    assert (site(library) / "lib.pth").read_text() == before
    assert before.startswith(f"{library.path}/src")
