import pytest

from automaton.measure.gates.results import in_junit, in_output, in_tap

pytestmark = pytest.mark.quick

TAP = r"""TAP version 13
# ok 9 - only a comment
    ok 1 - same
      ---
      output: |-
        not ok 1 - only a detail
      ...
    ok 2 - same
    ok 3 - later # SKIP no disk
    not ok 4 - some day # todo
    1..4
ok 1 - issue \# 5
  ---
  type: 'suite'
  ...
not ok 2 broken # time=3ms
ok
okay then
1..3
"""
SPEC = """▶ suite
  ✔ same (1.456037ms)
  ﹣ later (0.384832ms) # SKIP
  ✖ bad (2ms)
\u2139 tests 3

✖ failing tests:
✖ bad (2ms)
"""


def test_tap_with_subtests_directives_and_repeated_names():
    assert in_tap(TAP.replace("\n", "\r\n")) == [
        (r"issue \# 5 > same", "passed"),
        (r"issue \# 5 > same", "passed"),
        (r"issue \# 5 > later", "skipped"),
        (r"issue \# 5 > some day", "skipped"),
        ("broken", "failed"),
        ("(unnamed)", "passed"),
    ]


def test_junit():
    report = """<?xml version="1.0" encoding="UTF-16"?><testsuites><testsuite>
        <testcase classname="A" name="é"/><testcase name="b"><skipped/></testcase>
        <testcase name="c"><error/></testcase><testcase name="d" status="notrun"/>
        </testsuite></testsuites>"""
    assert in_junit(report.encode("utf-16")) == [
        ("A::é", "passed"),
        ("b", "skipped"),
        ("c", "failed"),
        ("d", "skipped"),
    ]
    with pytest.raises(ValueError, match="is not XML"):
        in_junit(b"<testsuite>")


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        (SPEC, (1, 1, 1)),
        (
            "test a::b ... ok\ntest c ... ignored, slow\ntest result: ok. 1 passed; 0 failed",
            (1, 1, 0),
        ),
        ("--- PASS: TestA (0.00s)\n    --- SKIP: TestA/b (0.00s)\nok  \tm/p\t0.01s\n", (2, 1, 0)),
        ("Test Suites: 1 passed, 1 total\nTests:       1 skipped, 3 passed, 4 total", (3, 1, 0)),
        (" Test Files  1 passed (1)\n      Tests  3 passed | 1 skipped (4)", (3, 1, 0)),
        ("  3 passing (4ms)\n  1 pending\n  2 failing\n", (3, 1, 2)),
        ("Ran 5 tests in 0.001s\n\nOK (skipped=1, expected failures=1)", (3, 2, 0)),
        ("===== 3 passed, 1 skipped, 2 warnings in 0.12s =====", (3, 1, 0)),
        ("ok\nok so far\n✓ 34 modules transformed.\n✔ built (20ms)\nAll checks passed!", (0, 0, 0)),
    ],
)
def test_what_runners_print(output, counts):
    statuses = [case.status for case in in_output(output)]
    assert tuple(map(statuses.count, ("passed", "skipped", "failed"))) == counts
