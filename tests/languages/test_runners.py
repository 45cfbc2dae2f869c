"""Each real runner, under the gate that is found for it: its tests have names, and are missed."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.languages.trials import Trial, found_for
from tests.support import require, unavailable

slow = pytest.mark.slow

GO = {
    "go.mod": "module demo\n",
    "a.go": "package demo\nfunc A() int { return 1 }\n",
    "a_test.go": """package demo
import "testing"
func TestA(t *testing.T) { if A() != 1 { t.Fatal("it is", A()) } }
func TestParts(t *testing.T) { t.Run("one", func(t *testing.T) { t.Log("chatter") }) }
""",
}
RUST = {
    "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
    ".gitignore": "target\nCargo.lock\n",
    "src/lib.rs": "/// ```\n/// demo::a();\n/// ```\npub fn a() -> u8 { 1 }\n",
    "tests/all.rs": "#[test]\nfn one() { assert_eq!(demo::a(), 1) }\n",
}
CMAKE = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(demo C)
enable_testing()
add_executable(check a.c)
add_test(NAME one COMMAND check)
add_test(NAME "and two" COMMAND true)
set_tests_properties(one PROPERTIES SKIP_RETURN_CODE 77)
""",
    "a.c": "int main(void) { return 0; }\n",
}
JAVA = {
    "src/main/java/A.java": "class A { static int a() { return 1; } }\n",
    "src/test/java/ATest.java": "public class ATest { @org.junit.Test public void one() "
    "{ org.junit.Assert.assertEquals(1, A.a()); } }\n",
}
DEBIAN = Path("/usr/share/maven-repo")


def changed(files, name, old, new):
    return {name: files[name].replace(old, new)}


@slow
def test_go(project):
    require("go")
    project.commit(GO)
    forms = ["go test ./...", "sh -c 'go test -json .'", f"{shutil.which('go')} test -json ."]
    assert found_for(project)["gates"] == forms[:1]
    trial = Trial(project, gates=forms)
    names = ("TestA", "TestParts", "TestParts/one")
    assert trial.before.passed == {f"{n} demo::{name}": 1 for n in range(3) for name in names}
    run = trial.judge(changed(GO, "a.go", "1", "2"))
    assert run.blamed == ["0 demo::TestA"]
    assert "it is 2" in run.failure
    assert "chatter" not in run.failure
    assert '"Action"' not in run.failure
    hurried = trial.judge(changed(GO, "a.go", "1", "2"), may_stop=True)
    assert hurried.blamed == run.blamed
    assert "0 demo::TestParts" in run.report.passed.keys() - hurried.report.passed.keys()


@slow
def test_a_go_workspace_has_all_its_modules_tested(project):
    require("go")
    modules = {f"{at}/{name}": text for name, text in GO.items() for at in "ab"}
    work = "go 1.18\nuse (\n\t./a\n\t./b // the other\n)\n"
    project.commit(modules | {"b/go.mod": "module other\n", "go.work": work})
    assert {"demo::TestA", "other::TestA"} < Trial(project).passed


@slow
@pytest.mark.parametrize("gates", [{}, {"gates": ["cargo test -q --offline -- --quiet"]}])
def test_cargo(project, gates):
    require("cargo")
    project.commit(RUST)
    trial = Trial(project, **gates)
    assert trial.passed == {"one", "src/lib.rs - a"}
    assert trial.blames(changed(RUST, "src/lib.rs", "1", "2")) == {"one"}


@pytest.mark.long
@pytest.mark.parametrize("gates", [{}, {"gates": ["cmake -B out && cd out && make all test"]}])
def test_ctest(project, gates):
    require("cmake")
    project.commit(CMAKE)
    trial = Trial(project, **gates)
    assert trial.passed == {"one::one", "and two::and two"}
    assert trial.blames(changed(CMAKE, "a.c", "0", "1")) == {"one::one"}
    hurried = trial.judge(changed(CMAKE, "a.c", "0", "1"), may_stop=True)
    assert hurried.blamed == ["0 one::one"]
    # make starts CTest by its full path.
    assert ("0 and two::and two" in hurried.report.passed) == bool(gates)
    assert "now skipped: one" in trial.judge(changed(CMAKE, "a.c", "0", "77")).failure


@slow
@pytest.mark.parametrize(
    ("script", "lock", "manager"),
    [
        ("jest", "package-lock.json", "npm"),
        ("vitest run --globals", "pnpm-lock.yaml", "pnpm"),
        ("mocha", "yarn.lock", "yarn"),
        ("mocha --parallel --no-warnings", "package-lock.json", "npm"),
    ],
)
def test_javascript(project, node_packages, script, lock, manager):
    test = """const lib = require("../lib.js");
describe("lib", () => {
  it("is one", () => require("assert").equal(lib.a, 1));
  for (const name of lib.names) it(name, () => {});
  it.skip("later", () => {});
});
"""
    files = {"lib.js": "module.exports = { a: 1, names: ['x'] };\n", "test/a.test.js": test}
    release = {"packageManager": "pnpm@10.1.0"} if manager == "pnpm" else {}
    scripts = {"test": "pnpm run unit", "unit": script} if release else {"test": script}
    manifest = json.dumps({"name": "demo", "scripts": scripts} | release)
    project.commit(files | {"package.json": manifest, lock: "", ".gitignore": "node_modules\n"})
    subprocess.run(["cp", "-al", node_packages, project.path], check=True)
    trial = Trial(project)
    assert trial.keys["gates"] == [f"{manager} test"]
    assert trial.passed == {"test/a.test.js::lib is one", "test/a.test.js::lib x"}
    assert (trial.before.tests.passed, trial.before.tests.skipped) == (2, 1)
    assert trial.blames(changed(files, "lib.js", "1", "2")) == {"test/a.test.js::lib is one"}
    hurried = trial.judge(changed(files, "lib.js", "1", "2"), may_stop=True)
    assert hurried.blamed == ["0 test/a.test.js::lib is one"]
    assert (len(hurried.report.passed) == 1) == (script in ("mocha", "vitest run --globals"))
    # The totals are as they were.
    assert "lib x" in trial.judge(changed(files, "lib.js", "x'", "y'")).failure


@pytest.mark.long
@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_vitest_checks_types_though_it_cannot_write_to_its_package(project, node_packages, sandbox):
    options = {"module": "preserve", "target": "es2022", "skipLibCheck": True, "types": []}
    files = {
        "lib.ts": "export const a: number = 1;\n",
        "a.test-d.ts": 'import { expectTypeOf, it } from "vitest";\nimport { a } from "./lib";\n'
        'it("is a number", () => expectTypeOf(a).toBeNumber());\n',
        "package.json": '{"scripts": {"test": "vitest run --typecheck"}}',
        "tsconfig.json": json.dumps({"compilerOptions": options}),
    }
    project.commit(files | {".gitignore": "node_modules\n"})
    subprocess.run(["cp", "-al", node_packages, project.path], check=True)
    trial = Trial(project, sandbox)
    assert not trial.judge(changed(files, "lib.ts", "1", "2")).failure
    assert trial.blames(changed(files, "lib.ts", "number = 1", "null | string = ''")) == {
        "a.test-d.ts::a.test-d.ts is a number"
    }


@slow
def test_jest_stops_after_the_first_file_that_fails_and_still_names_it(project, node_packages):
    test = 'it("is one", () => expect(require("./lib.js")).toBe(1));\n'
    files = {f"{name}.test.js": test for name in "abc"} | {"lib.js": "module.exports = 1;\n"}
    manifest = '{"scripts": {"test": "jest --runInBand"}}'
    project.commit(files | {"package.json": manifest, ".gitignore": "node_modules\n"})
    subprocess.run(["cp", "-al", node_packages, project.path], check=True)
    trial, broken = Trial(project), changed(files, "lib.js", "1", "2")
    assert len(trial.blames(broken)) == 3
    (blamed,) = trial.judge(broken, may_stop=True).blamed
    assert blamed.endswith(".test.js::is one")
    assert not trial.judge(changed(files, "lib.js", "1", "0 + 1"), may_stop=True).failure


@pytest.mark.long
def test_cargo_stops_after_the_first_program_that_fails_whatever_the_gate_says(project):
    require("cargo")
    project.commit(RUST | {"tests/more.rs": RUST["tests/all.rs"].replace("one", "two")})
    trial = Trial(project, gates=["cargo test --offline --no-fail-fast"])
    broken = changed(RUST, "src/lib.rs", "1", "2")
    assert trial.blames(broken) == {"one", "two"}
    assert trial.judge(broken, may_stop=True).blamed == ["0 one"]


def maven(home):
    require("mvn")
    plugins = ""
    for name in ("compiler", "resources", "surefire"):
        folder = DEBIAN / f"org/apache/maven/plugins/maven-{name}-plugin"
        versions = [jar.parent.name for jar in folder.glob("*/*.jar")]
        if not versions:
            unavailable(f"Debian's maven-{name}-plugin is not installed")
        newest = max(versions, key=lambda version: [*map(int, version.split("."))])
        plugins += f"<plugin><artifactId>{folder.name}</artifactId>"
        plugins += f"<version>{newest}</version></plugin>"
    (home / ".m2").mkdir()
    (home / ".m2/repository").symlink_to(DEBIAN)
    pom = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies><build><plugins>{plugins}</plugins></build></project>"""
    return {"pom.xml": pom}


def gradle(_):
    require("gradle")
    build = f"""plugins {{ id 'java' }}
repositories {{ maven {{ url = '{DEBIAN.as_uri()}' }} }}
dependencies {{ testImplementation 'junit:junit:4.x' }}
"""
    return {"build.gradle": build}


@pytest.mark.parametrize(
    "tool", [pytest.param(maven, marks=pytest.mark.long), pytest.param(gradle, marks=slow)]
)
def test_java(project, home, tool):
    project.commit(JAVA | tool(home))
    trial = Trial(project)
    assert trial.passed == {"ATest::one"}
    assert trial.blames(changed(JAVA, "src/main/java/A.java", "1", "2")) == {"ATest::one"}


@slow
@pytest.mark.parametrize("tool", [maven, gradle])
def test_fix_tests_in_java(project, home, tool):
    name = "src/main/java/A.java"
    project.commit(JAVA | changed(JAVA, name, "1", "2") | tool(home))
    project.create(template="fix-tests", agent__command=f"sed -i s/2/1/ {name}")
    record = project.ends("landed")
    assert (record["metric"]["before"], record["metric"]["after"]) == (1, 0)
    assert (record["files"], record["tests"]["passed"]) == ([name], 1)
