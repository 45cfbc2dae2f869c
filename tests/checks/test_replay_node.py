"""Edits of JavaScript and TypeScript that pass the tests, and what a caller can tell of them."""

import json
import shutil
import subprocess
from textwrap import dedent

import pytest

from tests.checks.edited import edit, shown_program
from tests.confinement import use_sandbox
from tests.support import Project, unavailable

pytestmark = pytest.mark.usefixtures("sandboxed", "node")
FITS = "export const fits = (n, { limit } = {}) => n <= (limit ?? 10);\n"
FITS_TEST = "assert(lib.fits(5) && lib.fits(5, { limit: 6 }) && !lib.fits(7, { limit: 6 }));"
EMITTER = """
    'use strict'
    class Base {
      constructor() { this._listeners = [] }
    }
    module.exports = class Emitter extends Base {
      on(listener) { this._listeners.push(listener); return this }
      off(listener) {
        const at = this._listeners.indexOf(listener)
        if (at >= 0) this._listeners.splice(at, 1)
      }
      emit(event) { for (const listener of [...this._listeners]) listener(event) }
    }
"""
EMITTER_TEST = """
    const [emitter, seen] = [new lib.default(), []];
    const note = (event) => { seen.push(event) };
    emitter.on(note).on(() => { seen.push(0) }).emit(1);
    emitter.off(note);
    emitter.emit(2);
    assert.deepEqual(seen, [1, 0, 0]);
"""
HARMFUL = {
    "a listener takes itself off": (
        EMITTER,
        EMITTER_TEST,
        "[...this._listeners]",
        "this._listeners",
    ),
    "an option that no test passes": (
        "export function tidy(text, options = {}) {\n"
        "  return options.loud ? text.toUpperCase() : text.trim();\n}\n",
        "assert.equal(lib.tidy(' a'), 'a');",
        "toUpperCase()",
        "toUpperCase().trim()",
    ),
    "a closure and the clock": (
        "export function ticket(ttl) {\n  const end = Date.now() + ttl;\n"
        "  return { isValid: async () => Date.now() < end };\n}\n",
        "assert(await lib.ticket(5000).isValid());",
        "< end",
        "<= end",
    ),
    "a call that never ends": (
        "export function* down(n) {\n  while (n > 3) n--;\n  yield n;\n}\n",
        "assert.deepEqual([...lib.down(5)], [3]);",
        "n > 3",
        "n !== 3",
    ),
}


@pytest.fixture
def node():
    if not shutil.which("node"):
        unavailable("there is no node")


def package(tmp_path, source, test, files=None, **manifest):
    """The library is an ES module, unless it sets `module.exports`."""
    main = "lib.cjs" if "module.exports" in source else "lib.mjs"
    usual = {
        main: dedent(source),
        "lib.test.mjs": 'import assert from "node:assert";\nimport test from "node:test";\n'
        f'import * as lib from "./{main}";\ntest("it", async () => {{ {test} }});\n',
        "package.json": json.dumps({"main": main} | manifest),
        ".gitignore": "node_modules\n",
        "value": "10\n",
    }
    return Project(tmp_path / "project", usual | (files or {})), main


def edited(made, old, new, seconds=120, gate="node --test", **values):
    project, main = made
    return edit(project, old, new, seconds, values.pop("path", main), gates=[gate], **values)


@pytest.mark.parametrize("case", HARMFUL)
@pytest.mark.long
def test_a_difference_is_found(tmp_path, case):
    source, test, old, new = HARMFUL[case]
    record = edited(package(tmp_path, source, test), old, new).ends("rejected", "behaviour")
    program, before, after = shown_program(record)
    assert before != after and 'from "./lib.' in program


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
@pytest.mark.long
def test_the_program_that_is_shown_prints_what_is_said(tmp_path, sandbox):
    made = package(tmp_path, FITS, FITS_TEST)
    project = edited(made, "??", "||", sandbox__mode=use_sandbox(sandbox))
    program, *said = shown_program(record := project.ends("rejected", "behaviour"))
    (tmp_path / "program.mjs").write_text(program)
    for side, output in zip(("main", record["commit"]), said, strict=True):
        (tmp_path / "lib.mjs").write_text(project.git("show", f"{side}:lib.mjs"))
        assert (
            subprocess.check_output(["node", tmp_path / "program.mjs"], text=True) == f"{output}\n"
        )


@pytest.mark.long
def test_a_command_line_is_replayed(tmp_path):
    files = {"cli.mjs": "#!/usr/bin/env node\nconsole.log(process.argv[2].trim());\n"}
    test = "(await import('node:child_process')).execFileSync('node', ['cli.mjs', 'a']);"
    made = package(tmp_path, FITS, test, files, bin="cli.mjs")
    record = edited(made, ".trim()", "", path="cli.mjs").ends("rejected", "behaviour")
    assert 'run("cli.mjs", [' in shown_program(record)[0]


def test_what_only_breaks_a_declared_type_or_a_private_part_lands(tmp_path):
    source = """
        export class Box {
          constructor(options) { this.label = options.label; this._seen = 0; this.inner = 1 }
          isBlank() { this._seen++; this.inner++; return this.label === "" }
        }
    """
    declared = "interface Options { label: string }\n"
    declared += "export class Box { constructor(options: Options); isBlank(): boolean }\n"
    test = "assert(!new lib.Box({ label: 'a' }).isBlank());"
    made = package(tmp_path, source, test, {"lib.d.ts": declared})
    old = 'this._seen++; this.inner++; return this.label === ""'
    assert edited(made, old, "return !this.label", 3).ends("landed")["behaviour"]["calls"] > 0


@pytest.mark.long
def test_a_branch_that_nothing_runs_is_held_though_a_linter_comes_before_the_tests(tmp_path):
    source = "export function home() {\n  return process.env.NOWHERE\n    ? 'a'\n    : 'b';\n}\n"
    script = "node node_modules/eslint/bin.js && NODE_OPTIONS=--no-warnings node --test"
    made = package(tmp_path, source, "lib.home();", scripts={"test": script})
    (linter := made[0].path / "node_modules" / "eslint").mkdir(parents=True)
    (linter / "bin.js").write_text("process.exit(+(require('fs').statSync('lib.mjs').size > 99))")
    record = edited(made, "'a'", "'c'", 1, "npm test").ends("held", "unproven")
    assert "lib.mjs:3 before the change" in record["detail"]


TYPED = """
    import { Options } from "./types";
    export function fits(n: number, options?: Options): boolean {
      return n <= (options?.limit ?? 10);
    }
"""
RUNNERS = {
    "vitest run": ("vitest@3", 'import { test } from "vitest";'),
    "jest --preset ts-jest": ("jest@29 ts-jest@29 typescript@5 @types/jest@29", ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("gate", RUNNERS)
def test_typescript_is_recorded_under(tmp_path, gate):
    packages, header = RUNNERS[gate]
    test = 'test("it", () => { if (!fits(5, { limit: 6 }) || !fits(5)) throw new Error() });'
    files = {
        "src/index.ts": dedent(TYPED),
        "src/types.ts": "export interface Options { limit?: number }\n",
        "src/index.test.ts": f'{header}\nimport {{ fits }} from "./index";\n{test}\n',
        "package.json": json.dumps({"exports": "./dist/index.js"}),
        "tsconfig.json": json.dumps({"compilerOptions": {"strict": True, "target": "es2020"}}),
        ".gitignore": "node_modules\n",
        "value": "10\n",
    }
    made = Project(tmp_path / "project", files), "src/index.ts"
    install = ["npm", "install", "--no-save", "--no-audit", *packages.split()]
    subprocess.run(install, cwd=made[0].path, check=True)
    record = edited(made, "??", "||", gate=gate).ends("rejected", "behaviour")
    assert "limit: " in shown_program(record)[0]
