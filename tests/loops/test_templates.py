import json
import shlex

import pytest

from automaton.errors import AutomatonError
from automaton.loops.lifecycle import create_loop
from automaton.loops.loop_json import load_definition
from automaton.loops.templates import cautions, find_template

NEEDS_NOTHING = ("lint", "style", "coverage", "types", "complexity", "fix-tests", "size", "tasks")


def created(project, template, *settings):
    return load_definition(create_loop("demo", project.path, find_template(template), settings))


@pytest.mark.parametrize("template", [*NEEDS_NOTHING, "speed", "metric"])
def test_one_setting_at_most_makes_a_whole_loop_that_says_how_it_could_be_gamed(project, template):
    project.commit({"lib.py": "", "test_lib.py": ""})
    settings = [] if template in NEEDS_NOTHING else ["metric.command=./run"]
    definition = created(project, template, *settings)
    assert "pytest" in definition.all_gates[0].command
    assert "@" not in (project.folder() / "loop.json").read_text()
    assert find_template(template).about.gaming


@pytest.mark.parametrize(
    ("template", "key"),
    [("speed", "metric.command"), ("fix-tests", "gates"), ("types", "metric.command")],
)
def test_a_missing_value_is_named_and_nothing_is_made(project, template, key):
    with pytest.raises(AutomatonError, match=rf"--set '?{key}="):
        created(project, template)
    assert not (project.path / ".automaton").exists()


def test_the_benchmark_stays_one_word_in_the_commands_made_from_it(project):
    command = "python3 'my bench.py' \"$AUTOMATON_SEED\" && echo done"
    definition = created(project, "speed", f"metric.command={command}")
    assert shlex.split(definition.same_output[0])[-2:] == ["results", command]
    assert shlex.split(definition.profile)[-2:] == ["profile", command]


def test_a_setting_wins_over_what_the_template_would_derive(project):
    definition = created(project, "speed", "metric.command=./run", "same_output=./own")
    assert definition.same_output == ["./own"]


def test_fix_tests_lets_the_users_gate_fail_and_run_to_its_end(project):
    gate = {"command": "cargo test", "timeout_seconds": 5}
    [fitted] = created(project, "fix-tests", f"gates={json.dumps([gate])}").all_gates
    assert (fitted.command, fitted.timeout_seconds) == ("cargo test --no-fail-fast || true", 5)


def test_a_project_with_nothing_to_count_gets_no_warning_about_its_metric(project):
    project.commit({"lib.py": "def one():\n    return 1\n"})
    options = ("--from-template", "complexity", "--set", "gates=true", "--trust")
    warnings = project.json("--create-loop", "demo", *options)["plan"]["warnings"]
    assert [text.split()[1] for text in warnings if "did not notice" in text] == ["gate"]


@pytest.mark.parametrize(("command", "rests"), [("true", True), ("echo one", False)])
def test_the_plan_says_when_there_is_nothing_to_count(project, command, rests):
    metric = ("--set", f"metric.command={command}", "--set", "metric.read=count")
    plan = project.run("--create-loop", "demo", *metric, "--trust").stdout
    assert ("the loop rests" in plan) == rests


def test_a_count_that_rubble_matches_by_chance_is_not_called_blind(project):
    project.commit({"lib.py": "one = 1\n"})
    metric = ("--set", "metric.command=cat lib.py", "--set", "metric.read=count")
    assert "did not notice" not in project.run("--create-loop", "demo", *metric, "--trust").stdout


def test_the_plan_says_that_an_agent_is_missing(project):
    plan = project.run("--create-loop", "demo", "--from-template", "tasks", "--set", "gates=true")
    assert "--configure-loop demo --set agent.name=NAME" in plan.stdout


def test_the_list_says_what_a_template_needs_and_how_it_is_guarded(project):
    text = " ".join(project.run("--list-templates", "speed").stdout.split())
    assert "Needs --set metric.command=" in text and "AUTOMATON_SEED" in text


def test_a_benchmark_that_ignores_the_seed_gets_a_warning(project):
    definition = created(project, "speed", "metric.command=./run")
    assert cautions(project.folder(), definition, [b"echo 1"])
    assert not cautions(project.folder(), definition, [b"echo $AUTOMATON_SEED"])


def test_a_command_takes_the_place_of_a_templates_free_agent(project):
    project.commit({"a.py": ""})
    assert created(project, "lint", "agent.command=true").agent.name == "command"


def test_a_java_projects_oldest_version_is_a_standard(project):
    project.commit({"pom.xml": "<project><release>11</release></project>", "A.java": "class A {}"})
    assert created(project, "lint").standards.oldest == {"Java": "11"}


def test_ctest_is_chosen_before_a_makefile(project):
    project.commit({"Makefile": "test:\n", "CMakeLists.txt": "enable_testing()\n", "a.c": ""})
    assert "ctest" in created(project, "size").all_gates[0].command


def test_a_test_program_with_an_unusual_name_is_sealed(project):
    project.commit({"xmltest.cpp": "int main() {}", "shortest.cpp": "int path();"})
    assert created(project, "size").sealed == ["/xmltest.cpp"]
