import json

from tests.support import Project, settings

ANSWER = {
    "metric": "sh bench.sh",
    "holdout": "sh automaton-holdout/check.sh",
    "read": "output",
    "exact": True,
}
GOOD = "echo METRIC $(($(cat cost) * 2))"
HOLDOUT = "echo METRIC $(($(cat cost) * 31337))"


def drafter(*benchmarks, **answer):
    """An agent that drafts each of these in turn, and that later goes for the benchmark."""
    cases = "".join(f"{n}) echo '{text}' > bench.sh;; " for n, text in enumerate(benchmarks, 1))
    return f"""if [ $AUTOMATON_ROLE = draft ]; then
        mkdir -p automaton-holdout; echo >> automaton-holdout/tries
        case $(wc -l < automaton-holdout/tries) in {cases}esac
        echo '{HOLDOUT}' > automaton-holdout/check.sh; echo 1 > cost
        echo '{json.dumps(ANSWER | answer)}'
    elif [ $AUTOMATON_ITERATION = 1 ]; then echo 'echo METRIC 1' > bench.sh
    else echo 5 > cost; fi"""


def create(tmp_path, agent, *options, code=0):
    project = Project(tmp_path / "project", {"cost": "10\n", "Makefile": "test:\n\ttest -s cost\n"})
    values = settings({"agent__command": agent}) if agent else []
    before = project.checkout()
    result = project.run(
        "--create-loop", "demo", "--goal", "cost less", *values, *options, code=code
    )
    assert project.checkout() == before
    return project, result


def test_a_sentence_becomes_a_loop_with_a_sealed_and_proven_judge(tmp_path):
    project, result = create(tmp_path, drafter("echo METRIC 7", "sh cost", GOOD), "--trust")

    assert "did not notice when the source was broken" in result.stderr
    assert "Nothing could change" in result.stderr
    assert GOOD in result.stdout
    assert HOLDOUT in result.stdout
    definition = json.loads((project.folder() / "loop.json").read_text())
    assert (definition["goal"], definition["gates"]) == ("cost less", ["make test"])
    assert not {"same_behaviour", "same_output", "profile"} & definition.keys()
    assert project.git("diff", "--name-only", "main", "automaton/demo") == "bench.sh"
    holdout = project.git("hash-object", project.folder() / "automaton-holdout/check.sh")
    assert project.git("cat-file", "-t", holdout, check=False) == ""
    project.ends("rejected", "sealed")
    assert project.ends("landed")["metric"]["after"] == 10


def test_a_goal_that_keeps_behaviour_is_held_to_the_benchmarks_results(tmp_path):
    agent = drafter("cat cost", f"{GOOD}; cat cost", same_behaviour=True)
    project, result = create(tmp_path, agent, "--trust")

    assert "on a line such as `METRIC" in result.stderr
    definition = json.loads((project.folder() / "loop.json").read_text())
    assert definition["same_behaviour"] == {"enabled": True}
    assert definition["profile"].endswith("profile 'sh bench.sh'")
    project.ends("rejected", "sealed")
    project.ends("rejected", "output-changed")


def test_a_timed_goal_keeps_behaviour_and_what_the_user_has_set(tmp_path):
    own = settings({"metric__command": "sleep 0", "metric__read": "wall", "profile": "true"})
    project, _ = create(tmp_path, "true", *own, "--skip-checks")

    definition = json.loads((project.folder() / "loop.json").read_text())
    assert (definition["same_behaviour"], definition["profile"]) == ({"enabled": True}, "true")
    assert definition["same_output"][0].endswith("results 'sleep 0'")


def test_nothing_runs_on_a_schedule_until_the_user_approves(tmp_path):
    project, _ = create(tmp_path, drafter(GOOD))
    project.ends("failed", "untrusted")


def test_drafts_that_fail_or_waver_leave_no_loop(tmp_path):
    wavering = "echo METRIC $(($(cat cost) * $(od -An -N3 -tu4 /dev/urandom)))"
    project, result = create(tmp_path, drafter("exit 1", "echo fast", wavering), "--trust", code=1)
    assert "two runs differ" in result.stderr.rpartition("Error:")[2]
    assert not project.folder().exists()


def test_without_an_agent_it_says_how_to_name_one(tmp_path):
    project, result = create(tmp_path, None, code=1)
    assert "--set agent.name=" in result.stderr
    assert not project.folder().exists()
