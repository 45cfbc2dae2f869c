"""`lint` serves the project: its own linter, its own rules, and only its own files."""

import json
import subprocess
import sys

import pytest

from tests.support import Project, require

slow = pytest.mark.slow
ELSE = "def f(x):\n    if x:\n        return 1\n    else:\n        return 2\n"
ESCAPE = 'DIGIT = "\\d"\n'
FOREIGN = {
    ".gitattributes": "vendor/** linguist-vendored\napi.py linguist-generated\n",
    ".pre-commit-config.yaml": "exclude: ^old/\nrepos: []\n",
    **dict.fromkeys(("vendor/a.py", "api.py", "old/a.py"), ESCAPE),
    "table.py": f"# Made by a script. DO NOT EDIT.\n{ESCAPE}",
}


def linted(tmp_path, files, **values):
    project = Project(tmp_path / "project", files)
    project.create(template="lint", gates=[], same_behaviour__enabled=False, **values)
    return project


@slow
def test_the_projects_own_rules_come_first_then_faults_and_taste_never(tmp_path):
    files = {"a.py": ESCAPE, "b.py": ESCAPE, "c.py": 'c = f"plain"\n', "d.py": ELSE}
    project = linted(tmp_path, files | {"ruff.toml": 'lint.select = ["F541"]\n'})
    assert [project.ends("landed")["approach"] for _ in range(2)] == ["F541", "W605"]
    assert project.landed("d.py") == ELSE.strip()


def test_foreign_files_and_matters_of_taste_are_neither_fixed_nor_counted(tmp_path):
    record = linted(tmp_path, FOREIGN | {"own.py": ESCAPE, "taste.py": ELSE}).ends("landed")
    assert (record["files"], record["metric"]["before"]) == (["own.py"], 1)


@slow
def test_a_foreign_file_may_not_change_and_no_file_may_become_one(tmp_path):
    agent = "echo > vendor/a.py; printf '# DO NOT EDIT\\n' | cat - api.py > own.py"
    files = FOREIGN | {"own.py": ESCAPE}
    project = linted(tmp_path, files, agent__name="command", agent__command=agent)
    detail = project.ends("rejected", "out-of-scope")["detail"]
    assert 'own.py (headed "DO NOT EDIT")' in detail and "vendor/a.py (marked" in detail


@slow
@pytest.mark.parametrize("template", ["size", "complexity", "types"])
def test_the_other_counting_templates_do_not_count_foreign_files(tmp_path, template):
    knotty = "def f(x):\n" + "    if x:\n        x += 1\n" * 12
    project = Project(
        tmp_path / "project", {"own.py": knotty, "made.py": f"# @generated\n{knotty}"}
    )
    project.create(template=template, gates=[])
    command = json.loads((project.folder() / "loop.json").read_text())["metric"]["command"]
    meter = f"AUTOMATON_PYTHON={sys.executable}; {command}"
    new, stored = (
        subprocess.check_output(each, shell=True, cwd=project.path, text=True)
        for each in (meter, meter.replace(" --own", ""))
    )
    assert "own.py" in new and "made.py" not in new and "made.py" in stored


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({"a.ts": "", "b.ts": "", "release.py": "", "package.json": "{}"}, [], "has no linter"),
        ({"a.rb": ""}, [], "has no linter"),
        ({"go.mod": "", "a.go": ""}, ["--set", "agent.name=ruff"], "agent.name=linter"),
    ],
)
def test_no_loop_is_made_that_could_do_nothing(tmp_path, files, options, words):
    project = Project(tmp_path / "project", files)
    refusal = project.run("--create-loop", "demo", "--from-template", "lint", *options, code=1)
    assert words in " ".join(refusal.stderr.split())
    assert not (project.path / ".automaton").exists()


@slow
def test_a_loop_for_one_folder_has_the_tools_and_the_marks_of_the_whole_project(tmp_path):
    files = {
        "ruff.toml": 'lint.select = ["F541"]\n',
        ".gitattributes": "api/made.py linguist-generated\n",
        **dict.fromkeys(("api/a.py", "api/made.py", "web/b.py"), 'c = f"plain"\n'),
    }
    project = linted(tmp_path, files, directory="api")
    record = project.ends("landed")
    assert (record["files"], record["metric"]["before"]) == (["api/a.py"], 1)
    agent = "cd $(git rev-parse --show-toplevel); echo 'c = f\"\"' > api/a.py"
    project.configure(agent__name="command", agent__command=agent, metric__command="echo 1")
    assert "api/a.py:1:5: F541" in project.ends("rejected", "gate")["detail"]


def with_packages(tmp_path, files, *packages):
    require("npm")
    folder = tmp_path / "project"
    project = Project(folder, files | {"package.json": "{}", ".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", "--silent", "--no-audit", *packages], cwd=folder, check=True)
    project.commit({})
    project.create(template="lint", gates=[], same_behaviour__enabled=False)
    return project


def rejected(project, path, text):
    """The objection to an agent that adds `text` to a file."""
    agent = f"[ $AUTOMATON_ROLE = repair ] || cat >> {path} <<'END'\n{text}\nEND"
    project.configure(agent__name="command", agent__command=agent, metric__command="echo 1")
    return project.ends("rejected", "gate")["detail"]


@slow
def test_eslint_fixes_prettier_formats_and_both_it_and_tsc_object(tmp_path, sandboxed):
    rules = '{ "prefer-const": "error", "no-else-return": "warn", "no-debugger": "error" }'
    body = (
        'export function f(x) {\n  if (x) {\n    return "😀";\n  } else {\n    return 2;\n  }\n}\n'
    )
    files = {
        "eslint.config.mjs": f"export default [{{ rules: {rules} }}];\n",
        ".prettierrc": "{}",
        "tsconfig.json": '{"compilerOptions": {"checkJs": true, "allowJs": true, "types": []}}',
        "a.js": body,
    }
    project = with_packages(tmp_path, files, "eslint@9", "prettier@3", "typescript@5.6.3")
    assert project.ends("landed")["approach"] == "no-else-return"
    assert project.landed("a.js").endswith('    return "😀";\n  }\n  return 2;\n}')
    detail = rejected(project, "a.js", "debugger; f(1, 2);")
    assert "no-debugger" in detail and "TS2554" in detail


@slow
def test_biome_fixes_formats_and_objects_in_typescript(tmp_path, sandboxed):
    body = "export function f(): number {\n\tlet a = 1;\n\treturn a;\n}\n"
    project = with_packages(tmp_path, {"biome.json": "{}", "a.ts": body}, "@biomejs/biome@2")
    assert project.ends("landed")["approach"] == "style/useConst"
    assert project.landed("a.ts") == body.replace("let", "const").strip()
    assert "a.ts:6:1: suspicious/noDebugger" in rejected(project, "a.ts", "f(  );debugger")


@slow
def test_go_vet_fixes_gofmt_formats_and_vet_objects(tmp_path):
    require("go")
    body = "package a\n\nfunc F(x int) int {\n\tx++\n\tx = x\n\treturn x\n}\n"
    project = Project(tmp_path / "project", {"go.mod": "module a\n\ngo 1.19\n", "a.go": body})
    project.create(template="lint", gates=[])
    assert project.ends("landed")["approach"] == "assign"
    assert "x = x" not in project.landed("a.go")
    detail = rejected(project, "a.go", "func G(x int) bool { x++; return x == 1 || x == 1 }")
    assert "bools redundant or" in detail


@slow
def test_clippy_fixes_rustfmt_formats_and_clippy_objects(tmp_path):
    require("cargo-clippy")
    manifest = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
    files = {
        "Cargo.toml": f'{manifest}[lints.clippy]\nall = "deny"\n',
        "src/lib.rs": "// Größe\npub fn f(x: i32) -> i32 {\n    return x + 1;\n}\n",
    }
    project = linted(tmp_path, files)
    record = project.ends("landed")
    assert (record["approach"], record["files"]) == ("clippy::needless_return", ["src/lib.rs"])
    assert project.landed("src/lib.rs").endswith("{\n    x + 1\n}")
    detail = rejected(project, "src/lib.rs", "pub fn g(x: &[u8]) -> bool { x.len() == 0 }")
    assert "src/lib.rs:6:5: clippy::len_zero" in detail


@pytest.mark.long
def test_golangci_lint_is_used_where_the_project_has_settings_for_it(tmp_path):
    require("golangci-lint")
    body = "package a\n\nfunc F(x bool) int {\n\tif x == true {\n\t\treturn 1\n\t}\n\treturn 0\n}\n"
    files = {"go.mod": "module a\n\ngo 1.19\n", "a.go": body, ".golangci.yml": 'version: "2"\n'}
    project = linted(tmp_path, files)
    assert project.ends("landed")["approach"] == "staticcheck:S1002"
    assert "\tif x {\n" in project.landed("a.go")
    assert "unused func g is unused" in rejected(project, "a.go", "func g() {}")


@pytest.mark.long
def test_go_vet_takes_the_place_of_a_golangci_lint_that_would_refuse_the_settings(tmp_path):
    require("golangci-lint")
    files = {"go.mod": "module a\n\ngo 1.19\n", "a.go": "package a\n"}
    project = Project(tmp_path / "project", files | {".golangci.yml": "run:\n  go: '1.19'\n"})
    options = ["--from-template", "lint", "--trust", "--set", "gates=[]"]
    plan = project.json("--create-loop", "demo", *options, code=0)["plan"]
    assert plan["sections"]["Metric"][0].endswith("lint 'go vet'")
    assert (plan["rehearsal"]["problem"], plan["rehearsal"]["value"]) == (None, 0)
    assert "golangci-lint migrate" in " ".join(plan["rehearsal"]["warnings"])


@pytest.mark.long
def test_style_in_go_is_go_fix(tmp_path):
    require("go")
    body = "package a\n\nfunc F(x interface{}) {}\n"
    project = Project(tmp_path / "project", {"go.mod": "module a\n\ngo 1.21\n", "a.go": body})
    project.create(template="style", gates=[], same_behaviour__enabled=False)
    assert project.ends("landed")["approach"] == "any"
    assert "x any" in project.landed("a.go")


@pytest.mark.long
@pytest.mark.parametrize("has_cmake", [True, False])
def test_clang_tidy_fixes_a_header_and_objects_only_where_it_is_a_standard(tmp_path, has_cmake):
    require("clang-tidy")
    files = {
        "include/a.h": "/* Größe */\n#define TWICE(x) (x * 2)\n",
        "src/a.c": '#include "a.h"\nint f(int x) { return TWICE(x); }\n',
    }
    build = "project(a C)\nadd_library(a src/a.c)\ninclude_directories(include)\n"
    settings = "Checks: '-*,bugprone-macro-*,misc-redundant-*'\nHeaderFilterRegex: '.*'\n"
    project = linted(
        tmp_path, files | ({"CMakeLists.txt": build, ".clang-tidy": settings} if has_cmake else {})
    )
    assert project.ends("landed")["approach"] == "bugprone-macro-parentheses"
    assert project.landed("include/a.h").endswith("((x) * 2)")
    if has_cmake:
        detail = rejected(project, "src/a.c", "int g(int x) { return x == x; }")
        assert "src/a.c:3:25: misc-redundant-expression" in detail


@pytest.mark.long
def test_clang_tidy_counts_a_header_that_the_makefile_names(tmp_path):
    require("clang-tidy")
    rules = "lint:\n\tclang-tidy a.h --checks='-*,bugprone-macro-*'\n"
    project = linted(tmp_path, {"a.h": "#define TWICE(x) (x * 2)\n", "Makefile": rules})
    assert project.ends("landed")["metric"]["before"] == 1


@pytest.mark.long
def test_javas_warnings_are_counted_without_its_libraries_and_cannot_be_suppressed(tmp_path):
    require("javac")
    name = "src/main/java/A.java"
    body = "import org.absent.Thing;\nclass A {\n  Thing thing;\n  java.util.List all;\n}\n"
    agent = f"""sed -i 's/class A/@SuppressWarnings("all") &/;s/"all"/"rawtypes"/' {name}"""
    project = linted(tmp_path, {name: body}, agent__command=agent)
    project.ends("rejected", "guard")
    project.configure(agent__command=f"echo 'class {{' > {name}")
    project.ends("rejected", "bad-metric")
    project.configure(agent__command=f"sed -i 's/List/List<String>/' {name}")
    assert project.ends("landed")["metric"]["before"] == 1
