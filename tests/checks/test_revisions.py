"""Telling an addition to tests from a change to them. An edit is a text and what replaces it."""

import pytest

from automaton.checks.sealing.revisions import compare_inline, only_gains

pytestmark = pytest.mark.quick

END = ""
FILES = {
    "test_a.py": """import pytest
from calc import double

@pytest.mark.parametrize("n", [1, 2])
def test_double(n):
    got = double(n)
    assert got == 2 * n, "a\\nb"

class TestMore:
    def test_list(self):
        assert list(map(double, [1])) == [2]

def test_speed(benchmark):
    benchmark(double, 1)
""",
    "a_test.go": """package calc

import "testing"

func TestAdd(t *testing.T) {
	cases := []struct{ in, want []int }{
		{[]int{1}, []int{2}},
	}
	for _, c := range cases {
		check(t, c)
	}
}

func BenchmarkAdd(b *testing.B) {
	Add(1, 2)
}

func ExampleAdd() {
	show(Add(1, 2))
	// Output: 3
}
""",
    "a.test.ts": """import { double } from "./calc";
describe("double", () => {
  it("works", () => { expect(double(1 as number)).toEqual([2]); });
});
""",
    "test.c": """#include <assert.h>
static int test_add(void) { assert(add(1, 2) == 3); return 0; }
int main(void) {
    int failures = 0;
    failures += test_add();
    return failures;
}
""",
    "a_test.cc": "namespace {\nTEST(Calc, Adds) { EXPECT_EQ(add(1, 2), 3); }\n}\n",
    "tests/a.rs": "use calc::add;\n#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n",
    "ATest.java": "class ATest {\n  @Test void adds() { assertEquals(3, add(1, 2)); }\n}\n",
    "a_spec.rb": 'describe Calc do\n  it "adds" do\n    expect(add(1, 2)).to eq 3\n  end\nend\n',
    "a.js.snap": "exports[`b 1`] = `\none\n`;\n",
    "insta.snap": "---\nsource: src/lib.rs\n---\none\n",
    "a.golden": "one\n",
    "tests/cases.txt": "1 2\n",
    "tests/a.sh": "test -s notes",
    "tests/__init__.py": "",
}
ADDITIONS = [
    ("test_a.py", END, "\n@pytest.mark.slow\ndef test_new():\n    got = 1\n    return\n"),
    ("test_a.py", END, "class TestNew:\n    def setup_method(self): pass\n"),
    ("test_a.py", "import double", "import (\n    double,\n    triple,\n)"),
    ("test_a.py", "import pytest", "import math\nimport pytest  # The runner."),
    ("test_a.py", "[1, 2]", "[0, 1, 2, 3,]"),
    ("test_a.py", '\\nb"\n', '\\nb"\n    got = double(0)\n    assert got == 0\n'),
    ("test_a.py", "class TestMore:\n", "class TestMore:\n    def test_double(self): pass\n"),
    ("a_test.go", END, "\nfunc TestSub(t *testing.T) { t.Skip() }\n"),
    ("a_test.go", 'import "testing"', 'import (\n\t"errors"\n\t"testing"\n)'),
    ("a_test.go", "[]int{2}},\n", "[]int{2}},\n\t\t{nil, nil},\n"),
    ("a.test.ts", "{ double }", "{ double, triple }"),
    ("a.test.ts", '  it("works"', '  it("only", () => { return; });\n  it("works"'),
    ("test.c", "    return failures", "    failures += test_sub();\n    return failures"),
    ("test.c", "int main", "static int test_sub(void) { return 0; }\nint main"),
    ("a_test.cc", "namespace {\n", "namespace {\nTEST(Calc, Subtracts) { return; }\n"),
    ("tests/a.rs", "add;\n", "{add, sub};\n#[test]\nfn subtracts() {}\n"),
    ("ATest.java", "{\n", "{\n  @Test void subtracts() { return; }\n"),
    ("a_spec.rb", "Calc do\n", 'Calc do\n  it("subtracts") { skip }\n'),
    ("a.js.snap", "exports", "exports[`a 1`] = `new`;\n\nexports"),
    ("tests/a.sh", END, "\ngrep fixed notes\n"),
]
CHANGES = [
    ("test_a.py", "2 * n", "2 * n or True"),
    ("test_a.py", "a\\nb", "a\\nc"),
    ("test_a.py", "[1, 2]", "[1]"),
    ("test_a.py", "== [2]", "== [2, 4]"),
    ("test_a.py", "    got =", "    return\n    got ="),
    ("test_a.py", "    assert got", "    got = 2 * n\n    assert got"),
    ("test_a.py", "    assert got", "    if 0:\n        assert got"),
    ("test_a.py", "@pytest", "@pytest.mark.skip\n@pytest"),
    ("test_a.py", "import double", "import right as double"),
    ("test_a.py", "from calc", "from fake.calc"),
    ("test_a.py", END, "def test_double(): pass\n"),
    ("test_a.py", END, "double = lambda n: 2 * n\n"),
    ("test_a.py", END, "from fake import double\n"),
    ("test_a.py", END, "@pytest.fixture(autouse=True)\ndef patch(): pass\n"),
    ("test_a.py", END, "    benchmark.stats.clear()\n"),
    ("test_a.py", END, "def ("),
    ("a_test.go", "\t\tcheck", "\t\tcontinue\n\t\tcheck"),
    ("a_test.go", "[]int{2}", "[]int{2, 3}"),
    ("a_test.go", "\tAdd(1, 2)\n", "\tAdd(1, 2)\n\tb.ResetTimer()\n"),
    ("a_test.go", "\t// Output: 3\n", ""),
    ("a_test.go", END, "func TestMain(m *testing.M) {}\n"),
    ("a.test.ts", "it(", "it.skip("),
    ("a.test.ts", "[2]", "[2, 4]"),
    ("a.test.ts", "describe", 'vi.mock("./calc");\ndescribe'),
    ("a.test.ts", '  it("works"', '  const double = () => [2];\n  it("works"'),
    ("test.c", "    int failures", "    return 0;\n    int failures"),
    ("test.c", "    int failures", "    exit(0);\n    int failures"),
    ("test.c", "    return failures", "    failures = 0;\n    return failures"),
    ("test.c", "#include", "#define NDEBUG\n#include"),
    ("test.c", "static", "#define assert(x)\nstatic"),
    ("test.c", "    failures += test_add();\n", "#if 0\n    failures += test_add();\n#endif\n"),
    ("a_test.cc", "{ EXPECT", "{ GTEST_SKIP(); EXPECT"),
    ("tests/a.rs", "#[test]", "#[should_panic]\n#[test]"),
    ("tests/a.rs", "#[test]\n", "#[test]\nfn other() {}\n"),
    ("tests/a.rs", "#[test]", "macro_rules! assert_eq { ($($x:tt)*) => {} }\n#[test]"),
    ("ATest.java", "@Test", "@Disabled @Test"),
    ("a_spec.rb", "    expect", "    skip\n    expect"),
    ("a.js.snap", "one\n", "one\ntwo\n"),
    ("a.js.snap", END, "exports[`b 1`] = `two`;\n"),
    ("insta.snap", END, "two\n"),
    ("a.golden", END, "two\n"),
    ("tests/cases.txt", END, "2 4\n"),
    ("tests/a.sh", END, " || true\n"),
    ("tests/__init__.py", END, "import patches\n"),
]


def edited(text, old, new):
    assert old in text
    return text.encode(), (text.replace(old, new, 1) if old else text + new).encode()


@pytest.mark.parametrize(("path", "old", "new"), ADDITIONS)
def test_an_addition(path, old, new):
    assert only_gains(path, *edited(FILES[path], old, new))


@pytest.mark.parametrize(("path", "old", "new"), CHANGES)
def test_a_change(path, old, new):
    assert not only_gains(path, *edited(FILES[path], old, new))


SOURCES = {
    "lib.rs": """//! ```
//! assert!(calc::add(0, 0) == 0);
//! ```

/// Adds.
///
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
///
/// ```text
/// a + b
/// ```
///
///     assert_eq!(calc::add(3, 3), 6);
pub fn add(a: u8, b: u8) -> u8 { a + b }

#[cfg(any(test, feature = "x"))]
fn shared() -> &'static str { "#[test] fn" }

#[tokio::test]
async fn alone() { assert!(true); }

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(1, 2), 3); }
}
""",
    "calc.py": '''type Number = int

class Calc:
    def double(self, n):
        """Twice.

        >>> n = 2
        >>> Calc().double(n)
        4
        """
        return n + n

def half(n):
    """Half."""
    return n / 2
''',
    "calc.ts": """export const double = (n: number) => n + n;
if (import.meta.vitest) {
  it("works", () => expect(double(1)).toBe(2));
}
""",
}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("lib.rs", "{ a + b }", "{ b + a }"),
        ("lib.rs", "Adds.", "Adds two numbers."),
        ("lib.rs", "/// a + b", "/// b + a"),
        ("lib.rs", '"#[test] fn"', '""'),
        ("lib.rs", "pub fn add", "pub fn plus"),
        ("calc.py", "Twice.", "Doubles."),
        ("calc.py", '    """Half."""\n', ""),
        ("calc.ts", "n + n", "2 * n"),
    ],
)
def test_code_and_prose_are_no_tests(path, old, new):
    assert compare_inline(path, *edited(SOURCES[path], old, new)) is None


@pytest.mark.parametrize(
    ("path", "old", "new", "name"),
    [
        ("lib.rs", "assert_eq!(add(1, 2), 3);", "", "tests"),
        ("lib.rs", "    #[test]", "    fn add(_: u8, _: u8) -> u8 { 3 }\n    #[test]", "tests"),
        ("lib.rs", "#[tokio::test]", "#[ignore]\n#[tokio::test]", "alone"),
        ("lib.rs", "/// assert_eq!(calc::add(1, 1), 2);", "///", "the doctest of add"),
        ("lib.rs", "/// ```\n/// assert", "/// ```no_run\n/// assert", "the doctest of add"),
        ("lib.rs", "add(3, 3), 6", "add(0, 0), 0", "the doctest of add"),
        ("lib.rs", "== 0", ">= 0", "the doctest of the module"),
        ("calc.py", "(n)\n        4", "(n)  # doctest: +SKIP\n        4", "Calc.double"),
        ("calc.py", ">>> Calc", ">>> Calc.double = lambda *_: 4\n        >>> Calc", "Calc.double"),
        ("calc.py", '        """Twice', '        pass\n        """Twice', "Calc.double"),
        ("calc.ts", ".toBe(2)", "", "its Vitest block"),
    ],
)
def test_a_weakened_inline_test_is_named(path, old, new, name):
    assert compare_inline(path, *edited(SOURCES[path], old, new)).altered == [name]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("lib.rs", "super::*;", "super::*;\n    #[test]\n    fn more() { NEW }"),
        ("lib.rs", END, "/// Why.\n#[test]\nfn more() { NEW }\n"),
        ("lib.rs", "/// Adds.", "/// Adds.\n/// ```\n/// NEW\n/// ```"),
        ("lib.rs", END, "/// ```\n/// NEW\n/// ```\npub fn sub() {}\n"),
        ("calc.py", "        4\n", "        4\n        >>> NEW\n"),
        ("calc.py", '"""Half.', '""">>> NEW\n    '),
        ("calc.py", END, 'def third():\n    """>>> NEW"""\n'),
        ("calc.ts", '  it("works"', '  it("more", NEW);\n  it("works"'),
    ],
)
def test_an_added_inline_test_is_parted_from_the_code(path, old, new):
    before, after = edited(SOURCES[path], old, new)
    after = after.replace(b"{ a + b }", b"{ FIXED }").replace(b"n + n", b"FIXED")

    inline = compare_inline(path, before, after)

    assert not inline.altered
    assert b"FIXED" in inline.with_old_tests and b"Why" not in inline.with_old_tests
    assert compare_inline(path, before, inline.with_old_tests) is None
    assert b"NEW" in inline.with_new_tests and b"FIXED" not in inline.with_new_tests
