"""Reach in Go, Rust and C, from each language's own counts."""

import shutil
import subprocess
from pathlib import Path

import pytest

from automaton.languages import grammar_of
from automaton.languages.coverage.changed_lines import changed_lines, has_run
from tests.languages.samples import ALL, RUST, C
from tests.support import unavailable


def shortening(project, sample, expression):
    agent = f"sed -i '{expression}' {sample.source}"
    if project.folder().exists():
        project.configure(agent__command=agent)
    else:
        project.create(template="size", agent__command=agent, standards=None)


def has_llvm_tools():
    folder = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip()
    return shutil.which("llvm-cov", path=Path(folder, "../bin")) or shutil.which("llvm-cov")


@pytest.mark.parametrize("sample", ALL)
def test_a_line_that_no_test_runs_is_held_and_one_that_runs_lands(tmp_path, sample):
    project = sample.project(tmp_path)
    if sample is RUST and not has_llvm_tools():
        unavailable("rustup's llvm-tools are not installed")
    shortening(project, sample, "s/0 - 1/2/")
    assert f"{sample.source}:7 before the change" in project.ends("held", "unproven")["detail"]
    project.run("--drop", "demo", "1")
    shortening(project, sample, "s/1 + 0/1/; s/= 9/= 8/")
    behaviour = project.ends("landed")["behaviour"]
    assert behaviour["lines"] == f"{sample.source}:9"
    assert f"{sample.source}:3, which is outside any function" in behaviour["unchecked"][0]


@pytest.mark.long
def test_where_no_gate_builds_the_code_the_plan_says_so_and_the_loop_runs(tmp_path):
    project = C.project(tmp_path)
    options = ["--set", "gates=true", "--set", "agent.command=sed -i 's/0 - 1/2/' sign.c"]
    plan = project.run("--create-loop", "demo", "--from-template", "size", "--trust", *options)
    assert "the lines of C that run are not counted" in " ".join(plan.stdout.split())
    assert project.ends("landed")["behaviour"]["lines"] is None


BODY = """int f(int x) {
    int y;
    y = g(x,
          1);
#ifdef _WIN32
    y = 2;
#endif
    return y;
}
int unused(void) { return 3; }
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("    return y;", "    /* Done. */ return\n y;", {}),
        ("int y;", "long y;", {2: True}),
        ("1);", "7);", {4: True}),
        ("y = 2", "y = 7", {6: False}),
        ("return 3", "return 7", {10: False}),
    ],
)
def test_a_line_without_a_count_goes_by_its_statement_unless_it_was_not_compiled(
    old, new, expected
):
    grammar = grammar_of("a.c")[1]
    _, changed = changed_lines(grammar, BODY.encode(), BODY.replace(old, new).encode())
    counts = {1: True, 3: True, 8: True}
    assert {each.line: has_run(each, counts) for each in changed} == expected
