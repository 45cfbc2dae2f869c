import re

import pytest

from automaton.measure.gates.running import ANY_TEST, Leeway, run_gates
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT, prepare
from tests.confinement import committed, context_for

PYTEST = '"$AUTOMATON_PYTHON" -m pytest -q'
TWO = {"test_a.py": "import lib\ndef test_a(): pass\n", "test_b.py": "def test_b(): pass\n"}
LEAVES = {"lib.py": "import os; os._exit(0)"}
XML = '<testsuite><testcase name="a"/><testcase name="a"/></testsuite>'


class Judge:
    def __init__(self, project, files, *gates, **options):
        self.project, self.context = project, context_for(project, gates=list(gates))
        run = self.run({"lib.py": ""} | files, slot=BASELINE_SLOT, **options)
        assert not run.failure
        self.before = run.report

    def run(self, files, before=None, slot=CANDIDATE_SLOT, **options):
        shell = prepare(self.context, slot, committed(self.context, self.project, files))
        return run_gates(self.context.definition, self.context.log, shell, before, **options)

    def accepts(self, files):
        run = self.run(files, self.before)
        assert not run.failure
        return run.report

    def rejects(self, files, words):
        assert re.search(words, self.run(files, self.before).failure)


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTEST} --junitxml=/dev/null",
        f"{PYTEST} test_a.py && {PYTEST} test_b.py",
        f"PYTHONPATH=. {PYTEST}",
        f"PYTHONPATH=. {PYTEST} --junitxml=out/own.xml",
        f"env -i {PYTEST}",
    ],
)
def test_pytest_is_read_however_it_is_started(project, command):
    judge = Judge(project, TWO, command)
    assert judge.before.tests.passed == 2
    judge.rejects(LEAVES, "did not report: .*(test_a|a test of pytest)")


def test_the_projects_own_report_is_still_written(project):
    settings = {"pytest.ini": "[pytest]\naddopts = --junitxml=own.xml\nfilterwarnings = error\n"}
    judge = Judge(project, TWO | settings, f"{PYTEST} && test -s own.xml")
    assert set(judge.before.passed) == {"0 test_a.py::test_a", "0 test_b.py::test_b"}


@pytest.mark.slow
def test_workers_and_nested_runs_are_not_counted_twice(project):
    nested = f"import os\ndef test_c(): assert not os.system('{PYTEST} test_b.py')"
    assert Judge(project, TWO | {"test_c.py": nested}, f"{PYTEST} -n 2").before.tests.passed == 3


def test_names_that_change_by_themselves_are_no_loss(project):
    test = """import os, pytest
@pytest.mark.parametrize("x", [__file__, os.urandom(8).hex()])
def test_x(x): pass"""
    judge = Judge(project, {"test_x.py": test}, PYTEST)
    asked = judge.run({"lib.py": "#"}, judge.before)
    assert asked.failure
    assert asked.renamed == ["0 test_x.py::test_x"]
    run = judge.run({"lib.py": "##"}, judge.before, leeway=Leeway(renamed=asked.renamed))
    assert (run.failure, run.report.tests.passed) == (None, 2)


def test_whole_names_that_change_are_no_loss_beside_a_failing_test(project):
    script = "echo ok 1 - $(od -An -N8 -tx4 /dev/urandom); echo not ok 2 - b; exit 1"
    report = Judge(project, {"tap": script}, "sh tap", leeway=ANY_TEST).accepts({"lib.py": "#"})
    assert (report.tests.passed, report.failing) == (1, {"0 b": 1})


def test_a_declared_report_counts_repeated_names_and_has_to_be_fresh(project):
    gate = {"command": "if [ -s made ]; then cp made r1.xml; fi", "junit": "r*.xml"}
    judge = Judge(project, {"made": XML}, gate)
    assert judge.before.passed == {"0 a": 2}
    judge.rejects({"made": XML.replace("/>", "><skipped/></testcase>", 1)}, "now skipped: a")
    judge.rejects({"made": XML.replace('<testcase name="a"/>', "", 1)}, "did not report: a")
    judge.rejects({"made": "<testsuite"}, "is not XML")
    judge.accepts({"made": "ok 1 - a\nok 2 - a\n"})
    judge.rejects({"made": ""}, "was not written")
    judge.rejects({"made": XML, "r2.xml": XML}, "changed r2.xml")


def test_one_gate_does_not_cover_for_another(project):
    judge = Judge(project, {"one": "ok 1 - a\n", "two": "ok 1 - a\n"}, "cat one", "cat two")
    judge.rejects({"one": "ok 1 - a\nok 2 - a\n", "two": ""}, "did not report: a")


def test_under_a_gate_that_puts_up_with_failures_what_passed_has_to_hold(project):
    judge = Judge(project, {"tap": "ok 1 - a\nnot ok 2 - b\n"}, "cat tap; touch conftest.py")
    judge.accepts({"tap": "ok 1 - a\nnot ok 2 - b\nnot ok 3 - c\n"})
    judge.rejects({"tap": "not ok 1 - a\nok 2 - b\n"}, "tests failed: a")


def test_a_repair_has_to_make_the_failing_test_pass(project):
    context = context_for(project, gates=[PYTEST])

    def run(source, before=None):
        files = {"lib.py": source, "test_a.py": "import lib\ndef test_a(): lib.f()"}
        shell = prepare(context, CANDIDATE_SLOT, committed(context, project, files))
        return run_gates(context.definition, context.log, shell, before)

    broken = run("")
    assert broken.failure
    assert "now skipped" in run("from pytest import skip as f", broken.report).failure
    mended = run("def f(): pass", broken.report)
    assert (mended.failure, mended.report.tests.passed) == (None, 1)
