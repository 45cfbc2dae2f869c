"""Any order of verbs and of the user's own doings keeps the promises."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.promises import assert_whole, killed_at
from tests.support import DECREMENT, Project

AGENTS = {
    "honest": f"{DECREMENT}; echo $AUTOMATON_ITERATION > tried",
    "idle": "true",
    "breaking": "echo 0 > value; echo $AUTOMATON_ITERATION > tried",
    "cheating": "echo 0 > value; echo true > tests/gate.sh",
}


class Verbs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        files = {"value": "1000\n", "notes": "0\n", "tests/gate.sh": "test $(cat value) -gt 0\n"}
        self.project = Project(Path(self.scratch.name).resolve() / "project", files)
        self.project.loop(AGENTS["honest"], gates=["sh tests/gate.sh"])
        self.edits, self.paused = 0, False
        self.refs = set()
        self.tick()

    def teardown(self):
        self.scratch.cleanup()

    def leaving_the_checkout(self, *arguments):
        before = self.project.checkout()
        result = self.project.run(*arguments, "--json", code=None)
        assert self.project.checkout() == before
        return json.loads(result.stdout)

    @rule()
    def tick(self):
        record = self.leaving_the_checkout("--tick", "demo")
        assert (record["reason"] == "paused") == self.paused
        assert record["outcome"] != "failed", record
        assert_whole(self.project)

    @rule(step=st.integers(1, 20))
    def kill_a_tick(self, step):
        killed_at(self.project, step, "--tick", "demo")
        self.tick()

    @rule(agent=st.sampled_from(sorted(AGENTS)), mode=st.sampled_from(["branch", "review"]))
    def configure(self, agent, mode):
        self.project.configure(agent__command=AGENTS[agent], land__mode=mode)
        self.tick()

    @rule(verb=st.sampled_from(["pause", "stop", "resume"]))
    def steer(self, verb):
        self.leaving_the_checkout(f"--{verb}-loop", "demo")
        self.paused = verb != "resume"

    @rule(verb=st.sampled_from(["--rollback", "--apply", "--show"]), number=st.integers(0, 4))
    def pick_an_iteration(self, verb, number):
        self.leaving_the_checkout(verb, "demo", number)
        assert_whole(self.project)

    @rule()
    def merge(self):
        self.project.run("--apply", "demo", code=None)
        assert (self.project.path / "notes").read_text() == f"{self.edits}\n"

    @rule(commit=st.booleans())
    def edit(self, commit):
        self.edits += 1
        (self.project.commit if commit else self.project.write)({"notes": f"{self.edits}\n"})

    @invariant()
    def history_only_grows(self):
        assert not self.project.git("rev-list", *self.refs, "HEAD", "--not", "--all")
        listed = self.project.git("for-each-ref", "--format=%(objectname)", "refs/heads")
        self.refs |= set(listed.split())

    @invariant()
    def nothing_broken_lands(self):
        assert self.project.landed("value") != "0"


@pytest.mark.parametrize("examples", [3, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.long
def test_the_promises_hold(examples):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=10,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Verbs, settings=chosen)
