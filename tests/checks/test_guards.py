"""Guards, `same_output` and the holdout."""

import pytest

from tests.support import DECREMENT

GROW = f"{DECREMENT}; echo $(($(cat size) + 4)) > size"


@pytest.mark.parametrize("exact", [True, False])
def test_small_losses_of_a_guard_do_not_add_up(project, exact):
    project.commit({"size": "100\n"})
    guard = {"name": "size", "command": "cat size", "tolerance": 0.05, "exact": exact}
    project.loop(GROW, guards=[guard])
    project.ends("landed")

    record = project.ends("rejected", "guard")

    assert "The guard size went from 100 -> 108" in record["detail"]
    assert record["metric"]["after"] == 8
    project.commit({"notes": "The user's own work starts the guards afresh.\n"})
    project.configure(goal="Again.")
    project.ends("landed")


def test_a_guard_at_zero_allows_nothing(project):
    project.commit({"size": "0\n"})
    project.loop(GROW, guards=[{"command": "cat size", "tolerance": 0.5, "exact": True}])
    project.ends("rejected", "guard")


def test_a_guard_that_a_candidate_breaks_rejects_it(project):
    project.commit({"size": "1\n"})
    project.loop(f"{DECREMENT}; rm size", guards=[{"command": "cat size", "exact": True}])
    project.ends("rejected", "guard")


@pytest.mark.parametrize(
    "settings",
    [
        {"guards": [{"command": "echo none"}]},
        {"same_output": "od -An -N8 /dev/urandom"},
        {"same_output": "exit 1"},
        {"holdout__command": "exit 1"},
    ],
)
def test_a_check_that_nothing_could_pass_is_found_before_the_agent(project, settings):
    project.loop(**settings)
    assert project.ends("failed", "baseline")["candidates"] == []


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_same_output(project, mode):
    agent = f"{DECREMENT}; [ $AUTOMATON_ITERATION = 1 ] || echo two > notes"
    project.loop(agent, same_output="pwd; echo $AUTOMATON_SEED; cat notes", sandbox__mode=mode)
    project.ends("landed")
    detail = project.ends("rejected", "output-changed")["detail"]
    assert r"Line 3 was 'one\n', and is 'two\n'" in detail


def hold_out(project, files, **values):
    for name, text in files.items():
        (project.folder() / name).parent.mkdir(exist_ok=True)
        (project.folder() / name).write_text(text)
    project.configure(holdout__files=[name.partition("/")[0] for name in files], **values)


def test_the_agent_learns_nothing_of_the_holdout(project, sandboxed, tmp_path):
    looking = f"cat; cat hidden/* {project.folder()}/hidden/*; {DECREMENT}"
    project.loop(f"{looking}; [ $AUTOMATON_ITERATION = 1 ] || echo $AUTOMATON_ITERATION > notes")
    check = {"hidden/check": "echo classified; grep -q one notes"}
    hold_out(project, check, holdout__command="sh hidden/check # classified")
    project.ends("landed")
    project.ends("rejected", "holdout")
    project.ends("rejected", "holdout")

    logs = project.logs()
    assert "classified" in (logs / "2/holdout/holdout.log").read_text()
    seen = [path.read_text() for path in logs.glob("*/*.*")]
    assert "holdout" in "".join(seen) and "classified" not in "".join(seen) + str(project.log())
    assert project.files() == ["notes", "value"]


def test_a_link_in_the_holdouts_place_is_not_followed(project):
    project.commit({"other/keep": ""})
    project.loop(f"{DECREMENT}; ln -s other hidden")
    hold_out(project, {"hidden/check": "[ ! -e other/check ]"}, holdout__command="sh hidden/check")
    project.ends("landed")


@pytest.mark.parametrize("exact", [True, False])
def test_memoising_the_benchmarks_input_fails_the_holdout(project, exact):
    steps = "echo METRIC $(($1 * 2))\n"
    project.commit({"steps": steps})
    agent = """if [ $AUTOMATON_ITERATION = 1 ]
        then echo '[ $1 = 50 ] && echo METRIC 1 || echo METRIC $(($1 * 2))'
        else echo 'echo METRIC $1'; fi > steps"""
    project.loop(agent, metric__command='set 50; eval "$(cat steps)"', metric__exact=exact)
    hold_out(project, {"input": "77"}, holdout__command="sh steps $(cat input)")
    assert "does not carry over" in project.ends("rejected", "holdout")["detail"]
    project.ends("landed")


@pytest.mark.parametrize("name", ["missing", "../outside"])
def test_a_holdout_file_that_is_not_there_is_named(project, name):
    project.loop(holdout__command="true", holdout__files=[name])
    assert "Entry 1 of holdout.files" in project.ends("failed", "setup")["detail"]
