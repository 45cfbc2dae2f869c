"""Which edits of JavaScript need a run, and that marks change nothing."""

import shutil
import subprocess

import pytest

from automaton.checks.behaviour.edit import Edit
from automaton.languages.replaying.node.entries import entries
from automaton.languages.replaying.node.marking import Marking
from automaton.languages.replaying.node.outline import outline
from tests.support import unavailable


def lines_to_run(old, new):
    (edit := Edit()).add("a.ts", outline("a.ts", old.encode()), outline("a.ts", new.encode()))
    return sorted({place.line for place in (*edit.before.values(), *edit.after.values())})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("function f(a){if(a)return 'x'}", 'function f(a) {\n// Why\nif (a) { return "x"; } }'),
        ("const f = (a, b) => [a + b]", "const f = <T>(a: T, b?: number): T => [(a as any) + b!,]"),
        ("let a", "import { B } from './b'\nexport interface C { b: B }\nlet a: C"),
    ],
)
def test_layout_comments_and_types_need_no_run(old, new):
    assert lines_to_run(old, new) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return (a + b) * 2", "return a + b * 2"),
        ("return a.b", "return a?.b"),
        ("return !a", "return a"),
        ("return [a, b]", "return [a, , b]"),
        ("if (a) { b(); a() }", "if (a) { b() } a()"),
        ("switch (a) { case 1: b(); case 2: a() }", "switch (a) { case 1: b(); a(); case 2: }"),
        ("return a.map((x) => x)", "return a.map(async (x) => x)"),
        ("return `${a} `", "return `${a}`"),
    ],
)
def test_all_else_does(old, new):
    assert lines_to_run(*(f"function f(a, b) {{\n{body}\n}}" for body in (old, new))) == [2]


AWKWARD = """#!/usr/bin/env node
function strict() { 'use strict'
  return this }
class A { constructor(x) { this.x = x } }
class B extends A { y = this.x + 1; z = () => this.y }
class C extends A { constructor() { if (1) super(1); else return {} } }
const pair = ({ a }, b = 2, ...c) => ({ a, b, c }), nested = a => b => a < b
function again(a) { var a = a || 5; return a, a + 1 }
outer: for (const n of [1, 2]) for (;;) if (n > 1) break outer; else continue outer
let n = 0; do n++; while (n < 3)
switch (n) { case 3: n ||= 7; default: n &&= n + 1 }
console.log(strict(), new B(1).z(), B.length, new C().x, pair({ a: 1 }), pair.length, pair.name)
;[nested(1)(2), again(), n].forEach(each => console.log(each)) // The end"""


def test_a_marked_file_does_what_it_did():
    if not shutil.which("node"):
        unavailable("there is no node")
    sources = AWKWARD.encode(), Marking("a.js", AWKWARD.encode()).marked()
    plain, marked = (subprocess.check_output(["node", "-"], input=each) for each in sources)
    assert marked == plain


def test_entry_points_are_traced_back_to_their_sources():
    files = {
        "package.json": b'{"exports": {".": "./dist/esm/index.js", "./*": "./dist/extra/*.js"}}',
        "test/a.js": b"import { a } from '../src/inner.js'",
    }
    sources = ["src/index.ts", "src/inner.ts", "src/extra/more.ts"]
    found = entries(sources, ["package.json"], ["test/a.js"], files.__getitem__)
    assert found.published == ["src/index.ts", "src/extra/more.ts"]
    assert found.tested == ["src/inner.ts"]
