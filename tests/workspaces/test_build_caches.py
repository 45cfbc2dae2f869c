import pytest

from automaton.checks.baseline.surveying import steady_survey
from automaton.measure.benchmark_workspace import fresh
from automaton.store.builds import SIZE, builds_folder, builds_size
from automaton.workspaces import build_caches
from automaton.workspaces.preparing import CANDIDATE_SLOT, prepare
from tests.confinement import committed, context_for
from tests.languages.test_runners import CMAKE, GO, RUST, changed
from tests.languages.trials import found_for
from tests.support import require

FILL = """mkdir -p "$GOCACHE/a" target/debug/deps
echo good | tee "$GOCACHE/a/b" target/debug/deps/c.d"""
READ = 'cat "$GOCACHE"/*/* target/debug/deps/*'


def baseline(project, files, sandbox="bubblewrap", **keys):
    project.commit(files)
    context = context_for(project, sandbox, **found_for(project) | keys)
    commit = context.repo.tip("main")
    assert not steady_survey(context, commit, anew=False)[0].failure
    return context, commit


def run(context, commit, command):
    result = prepare(context, CANDIDATE_SLOT, commit).run(command, timeout=300)
    return result.out + result.err


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_what_a_candidate_does_to_its_copy_reaches_no_other(project, tmp_path, sandbox):
    context, commit = baseline(project, {"go.mod": ""}, sandbox, gates=[FILL])
    (other := tmp_path / "other").mkdir()
    (other / "b").write_text("yours\n")
    for harm in (
        # The same size and the same time.
        'cp -p "$GOCACHE/a/b" was; echo evil > "$GOCACHE/a/b"; touch -r was "$GOCACHE/a/b"',
        "echo evil | tee target/debug/deps/c.d target/debug/deps/new.d",
        f'rm -r "$GOCACHE/a" target/debug; ln -s {other} "$GOCACHE/a"; ln -s {other} target/debug',
        f"echo evil > {builds_folder(project.path)}/builds/go/a/b",
    ):
        run(context, commit, harm)
        assert run(context, commit, READ) == "good\ngood\n"
    assert {path.name: path.read_text() for path in other.iterdir()} == {"b": "yours\n"}


def test_a_cache_that_is_too_large_or_was_cut_off_is_not_used(project, monkeypatch):
    context, commit = baseline(project, {"go.mod": ""}, gates=[FILL])
    assert builds_size(project.path) == 10
    (builds_folder(project.path) / SIZE).unlink()
    assert "good" not in run(context, commit, READ)
    monkeypatch.setattr(build_caches, "MOST_BYTES", 9)
    baseline(project, {"notes": "two"}, gates=[FILL])
    assert not builds_folder(project.path).exists()


@pytest.mark.parametrize(("exact", "seen"), [(True, "good\ngood\n"), (False, "")])
def test_a_metric_that_is_timed_gets_no_build_of_the_baselines(project, exact, seen):
    metric = {"command": "cat value", "exact": exact}
    context, commit = baseline(project, {"go.mod": ""}, gates=[FILL], metric=metric)
    reading = 'cat "${GOCACHE:-none}/a/b" target/debug/deps/*'
    assert fresh(context, CANDIDATE_SLOT, commit).run(reading, timeout=60).out == seen


def test_a_tick_keeps_only_the_baselines_builds_and_the_status_has_their_size(project):
    project.commit({"go.mod": ""})
    project.loop(gates=['mkdir -p "$GOCACHE"; cp value "$GOCACHE/$(cat value)"'])
    project.ends("landed")
    assert [path.name for path in builds_folder(project.path).glob("builds/go/*")] == ["10"]
    assert project.status()["build_cache_bytes"] == 3
    assert "1 MB in the cache" in project.run("--status").stdout
    project.run("--delete-loop", "demo")
    assert not builds_folder(project.path).exists()


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_go_compiles_only_what_has_changed(project, sandbox):
    require("go")
    context, _ = baseline(project, GO, sandbox)
    commit = committed(context, project, changed(GO, "a.go", "1", "2"))
    output = run(context, commit, "go test -x")
    assert "it is 2" in output
    assert " -p demo " in output
    assert " -p testing " not in output


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_cargo_keeps_its_dependencies_and_never_the_projects_own_build(
    project, home, monkeypatch, sandbox
):
    require("cargo")
    monkeypatch.setenv("CARGO_HOME", str(home / ".cargo"))
    # A source of crates under CARGO_HOME, as a registry's is.
    crate = home / ".cargo/crates/other"
    (crate / "src").mkdir(parents=True)
    (crate / "src/lib.rs").touch()
    (crate / "Cargo.toml").write_text(RUST["Cargo.toml"].replace("demo", "other"))
    (crate / ".cargo-checksum.json").write_text('{"files": {}}')
    source = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\ndirectory = "{crate.parent}"'
    (home / ".cargo/config.toml").write_text(source)
    files = RUST | {"Cargo.toml": RUST["Cargo.toml"] + '[dependencies]\nother = "0.1"\n'}
    project.commit(files)
    # The candidate's files are older than the baseline's build.
    early = context_for(project, sandbox)
    broken = committed(early, project, changed(RUST, "src/lib.rs", "1", "2"))
    prepare(early, CANDIDATE_SLOT, broken)
    context, _ = baseline(project, files, sandbox)
    assert "all-" not in run(context, broken, "find target/debug/deps -type f -executable")
    output = run(context, broken, "cargo test --offline -v")
    assert "Fresh other" in output
    assert "test one ... FAILED" in output


@pytest.mark.slow
def test_cmake_compiles_through_ccache(project):
    require("ccache")
    context, same = baseline(project, CMAKE)
    command = f"ccache -z; {context.definition.all_gates[0].command}; ccache --print-stats"
    assert "preprocessed_cache_hit\t1" in run(context, same, command)
    broken = committed(context, project, changed(CMAKE, "a.c", "0", "1"))
    assert "1 tests failed" in run(context, broken, command)
