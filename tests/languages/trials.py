"""Judging changes in-process, with the gate and the setup that a template would find."""

from automaton.loops.templates import tailor
from automaton.measure.gates.running import Leeway, run_gates
from automaton.system.git.project import Project
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT, prepare
from tests.confinement import committed, context_for


def found_for(project):
    return tailor({}, Project.containing(project.path), "HEAD")


class Trial:
    def __init__(self, project, sandbox="bubblewrap", **keys):
        self.project, self.keys = project, found_for(project) | keys
        self.context = context_for(project, sandbox, **self.keys)
        run = self._run(BASELINE_SLOT, {}, None)
        assert not run.failure, run.failure
        self.before = run.report
        self.passed = {name.partition(" ")[2] for name in run.report.passed}

    def _run(self, slot, files, before, **leeway):
        """The user's checkout is left as it was, so that no command can find the change there."""
        commit = committed(self.context, self.project, files)
        self.project.git("revert", "--no-commit", "HEAD")
        shell = prepare(self.context, slot, commit)
        definition, log = self.context.definition, self.context.log
        return run_gates(definition, log, shell, before, leeway=Leeway(**leeway))

    def judge(self, files, **leeway):
        return self._run(CANDIDATE_SLOT, files, self.before, **leeway)

    def blames(self, files):
        return {name.partition(" ")[2] for name in self.judge(files).blamed}
