import pytest

from tests.support import Project

SUM = "cat a b c | awk '{ sum += $1 } END { print sum }'"
# Up to 5% of noise, in steps of 0.1%.
NOISY = "echo $(($(cat value) * (975 + $(od -An -N2 -tu2 /dev/urandom) % 51)))"


def by_candidate(*commands):
    cases = "".join(f"{number}) {command};; " for number, command in enumerate(commands, 1))
    return f"case $AUTOMATON_CANDIDATE in {cases}esac"


def verdicts(record):
    return [
        (known["verdict"]["outcome"], known["verdict"]["reason"]) for known in record["candidates"]
    ]


@pytest.mark.parametrize(("direction", "best", "number"), [("lower", "4", 3), ("higher", "17", 5)])
def test_six_agents_work_at_once_and_the_best_wins(project, tmp_path, direction, best, number):
    """No agent goes on before it has seen all six arrive, so taking turns would time out."""
    (meeting := tmp_path / "meeting").mkdir()
    wait = f"touch {meeting}/$AUTOMATON_CANDIDATE; "
    wait += f"until [ $(ls {meeting} | wc -l) = 6 ]; do sleep 0.1; done"
    work = by_candidate(*(f"echo {value} > value" for value in (9, 12, 4, 7, 17, 11)))
    project.loop(
        f"{wait}; {work}",
        candidates=6,
        metric__direction=direction,
        agent__timeout_seconds=120,
        sandbox__writable=[str(meeting)],
    )

    record = project.ends("landed")

    assert project.landed("value") == best
    assert [
        known["number"] for known in record["candidates"] if known["verdict"]["outcome"] == "landed"
    ] == [number]
    assert len({known["approach"] for known in record["candidates"]}) == 6
    for known in record["candidates"]:
        assert (
            project.git("rev-parse", f"refs/automaton/demo/1.{known['number']}") == known["commit"]
        )
        prompt = project.logs() / f"1/candidate-{known['number']}/prompt.md"
        assert f"{known['approach']}: " in prompt.read_text()


def test_one_bad_candidate_spoils_no_other(project):
    work = by_candidate("echo 1 > value", "exit 1", "true", "echo 8 > value", "echo 8 > value")
    project.loop(
        work, candidates=5, gates=["test $(cat value) -gt 5"], families=["tables", "bit tricks"]
    )

    record = project.ends("landed")

    assert project.landed("value") == "8"
    assert verdicts(record) == [
        ("rejected", "gate"),
        ("failed", "agent"),
        ("no-change", None),
        ("landed", None),
        ("rejected", "duplicate"),
    ]
    assert [known["approach"] for known in record["candidates"]][:3] == [
        "tables",
        "bit tricks",
        "tables",
    ]


def test_the_last_of_the_budget_is_not_overdrawn(project):
    project.loop(
        "echo $((10 - AUTOMATON_CANDIDATE)) > value", candidates=4, limits__calls_per_day=2
    )
    assert verdicts(project.ends("landed")).count(("skipped", "budget")) == 2


def test_runners_up_land_on_top_of_the_winner_without_a_call(tmp_path):
    project = Project(tmp_path / "project", {"a": "10\n", "b": "10\n", "c": "10\n"})
    work = by_candidate("echo 1 > a", "echo 5 > a", "echo 7 > b", "echo 8 > c")
    project.loop(work, candidates=4, metric__command=SUM)

    records = [project.ends("landed") for _ in range(3)]

    assert [record["metric"]["after"] for record in records] == [21, 18, 16]
    assert [record["cost"] for record in records[1:]] == [None, None]
    assert [path.parent.parent.name for path in project.logs().rglob("prompt.md")] == ["1"] * 4
    assert project.git("rev-list", "--count", "main..automaton/demo") == "3"


@pytest.mark.slow
def test_on_a_noisy_metric_losers_drop_out_and_the_winner_is_measured_afresh(project):
    project.commit({"value": "100\n"})
    work = by_candidate("echo 80 > value", "echo 50 > value", "echo 130 > value", "echo x > value")
    project.loop(
        work,
        candidates=4,
        metric__command=f"test $(cat value) != x && {NOISY}",
        metric__exact=False,
    )

    record = project.ends("landed")

    assert project.landed("value") == "50"
    assert verdicts(record) == [
        ("rejected", "no-gain"),
        ("landed", None),
        ("rejected", "no-gain"),
        ("rejected", "bad-metric"),
    ]
    pairs = [known["verdict"]["metric"]["pairs"] for known in record["candidates"][:3]]
    assert pairs[0] == 2 * pairs[2]


def test_when_the_leader_fails_the_holdout_the_next_gets_the_final(project):
    project.commit({"value": "100\n"})
    work = by_candidate("echo 60 > value", "echo 1 > value")
    project.loop(
        work, candidates=2, metric__exact=False, holdout__command="test $(cat value) -gt 1"
    )
    assert verdicts(project.ends("landed")) == [("landed", None), ("rejected", "holdout")]


def test_a_stuck_loop_builds_on_a_near_miss_and_must_still_beat_the_baseline(project):
    """Each step gains 10%, and only 15% lands."""
    project.loop(metric__min_gain=0.15, limits__stall=1)
    project.ends("rejected", "no-gain")

    record = project.ends("landed")

    assert (record["metric"]["before"], record["metric"]["after"]) == (10, 8)
    assert project.git("rev-parse", "automaton/demo^") == project.git("rev-parse", "main")


@pytest.mark.slow
def test_beating_the_stepping_stone_is_not_enough(project):
    project.loop("echo $((15 - AUTOMATON_ITERATION)) > value", limits__stall=1)
    project.ends("rejected", "no-gain")
    assert project.ends("rejected", "no-gain")["metric"]["before"] == 10
    assert "Build on it" in (project.logs() / "2/prompt.md").read_text()
