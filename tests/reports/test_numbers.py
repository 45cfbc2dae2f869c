"""The result, the trend and the chart say what the branch holds, and the cost what was booked."""

import json
import random
import time

import pytest

from automaton.reports.period import Period
from automaton.reports.spending import spending_of
from automaton.store.calls import PaidCall, note_call
from automaton.store.money import spent_today
from automaton.store.records import Comparison, Cost
from automaton.store.repository import open_repository
from automaton.store.runs import last_run
from automaton.store.state import STATE, halt
from tests.reports.stories import Story
from tests.support import Project

SUM = "cat parts/* | awk '{ sum += $1 } END { print sum }'"
PARTS = {f"parts/{number}": "100\n" for number in range(1, 11)}
EMPTY_ONE = "echo 0 > parts/$AUTOMATON_ITERATION"


def parts_loop(project, **values):
    """Its metric starts at 1000, and each iteration saves 100 in a file of its own."""
    project.commit(PARTS)
    usual = {"agent__command": EMPTY_ONE, "metric__command": SUM, "healer__every": 0}
    return Story(project, **usual | values)


def ticks(story, count):
    return [story.json("--tick")["outcome"] for _ in range(count)]


def ends(story, *options):
    """What the report's result and its chart begin and end with, which has to be the same."""
    report = story.json("--report", *options)
    metric, line = report["total"]["metric"], report["trend"]["line"]
    assert (line[0][1], line[-1][1]) == pytest.approx((metric["before"], metric["after"]))
    return metric["before"], metric["after"]


def test_changes_that_were_judged_side_by_side_all_count_once_accepted(project):
    story = parts_loop(project, land__mode="review")
    assert ticks(story, 3) == ["held"] * 3
    for number in (1, 2, 3):
        story.say("--apply", number)

    assert (story.status()["trend"], story.status()["estimated"]) == ([1000, 900, 800, 700], True)
    assert "About 1000 -> 700 (30.0% better)" in story.say("--report", "--no-measure")
    assert ends(story) == (1000, 700)
    assert (story.status()["trend"], story.status()["estimated"]) == ([1000, 900, 800, 700], False)


def test_gains_that_overlap_are_not_counted_twice(project):
    story = parts_loop(project, metric__command="cat parts/1 parts/2 | sort -n | head -1")
    for number in (1, 2):
        story.add("held", "review", {f"parts/{number}": "60\n"}, metric=Comparison(100, 60, 0.4))
    for number in (1, 2):
        story.say("--apply", number)

    assert ends(story) == (100, 60)
    assert story.status()["trend"] == [100, 80, 60]


def test_the_order_of_acceptance_does_not_matter_to_a_noisy_metric(project):
    story = parts_loop(project, metric__exact=False, metric__max_pairs=6)
    for number, files in ((1, ["parts/1"]), (2, ["parts/2", "parts/3"])):
        gain = number / 10
        metric = Comparison(1000, 1000 - 100 * number, gain, (gain - 0.02, gain + 0.02), 6)
        story.add("held", "review", dict.fromkeys(files, "0\n"), metric=metric)
    story.say("--apply", 2)
    story.say("--apply", 1)

    total = story.json("--report")["total"]

    assert (total["first"], total["last"]) == (project.git("rev-parse", "main"), project.tip())
    assert total["metric"]["gain"] == pytest.approx(0.3) == story.status()["gain"]


@pytest.mark.long
def test_what_is_taken_back_leaves_the_trend(project):
    story = parts_loop(project)
    ticks(story, 3)
    story.say("--rollback", 1)
    assert story.status()["trend"] == [1000, 900, 800]
    assert ends(story) == (1000, 800)

    story.say("--apply")
    project.git("revert", "--no-edit", "HEAD~")
    assert story.status()["trend"] == [1000, 900]
    assert ends(story) == (1000, 900)

    story.say("--rollback", 3)
    assert story.json("--report")["total"] is None
    assert len(story.status()["trend"]) == 1


@pytest.mark.long
def test_the_users_own_gain_is_on_both_sides(project):
    story = parts_loop(project)
    ticks(story, 1)
    story.say("--apply", "--squash", "-m", "Take it")
    project.commit(dict.fromkeys(["parts/8", "parts/9", "parts/10"], "0\n"))
    ticks(story, 1)

    assert story.status()["trend"] == [700, 600, 500]
    assert ends(story) == (700, 500)
    assert "with these changes and without them" in story.say("--report")


@pytest.mark.long
def test_a_run_keeps_its_own_result(project):
    story = parts_loop(project)
    story.say("--run", "--iterations", 3)
    story.say("--rollback", 1)
    ticks(story, 1)

    assert ends(story, "--period", "run") == (1000, 800)
    assert ends(story, "--period", "all") == (1000, 700)


def paying(command, usd, healer_usd):
    """An agent that does `command`, or answers as the healer, and says what that has cost."""
    look = f"""echo USAGE usd={healer_usd}; echo '{json.dumps({"summary": "All is well."})}'"""
    work = f"echo USAGE usd={usd}; {command}"
    return f'if [ "$AUTOMATON_ROLE" = healer ]; then {look}; else {work}; fi'


def test_the_healer_is_part_of_the_cost(project):
    story = parts_loop(project, agent__command=paying(EMPTY_ONE, 0.16, 1.5), healer__every=2)
    in_words = "$1.82 (healer $1.50, work $0.32)"
    assert in_words in story.say("--run", "--iterations", 2)
    ticks(story, 1)
    story.say("--heal")

    report = story.json("--report", "--period", "run")

    assert (report["cost"]["usd"], report["cost_in_words"]) == (1.82, in_words)
    assert {role: cost["usd"] for role, cost in report["cost_by_role"].items()} == {
        "healer": 1.5,
        "work": 0.32,
    }
    assert story.json("--report")["cost"]["usd"] == spent_today(story.loop, time.time()).usd == 3.48


@pytest.mark.long
def test_the_healer_counts_against_the_money_of_a_run(project):
    story = parts_loop(project, agent__command=paying(EMPTY_ONE, 0.1, 0.9), healer__every=1)

    story.say("--run", "--usd", 2.5, "--iterations", 5)

    run = last_run(story.loop)
    assert (run.reason, run.iterations, run.cost.usd) == ("money", 2, 2.0)


@pytest.mark.long
def test_a_repair_and_a_look_that_came_to_nothing_are_part_of_the_cost(project):
    agent = "echo USAGE usd=0.25; [ $AUTOMATON_ROLE = healer ] || echo 0 > value"
    story = Story(project, agent__command=agent, gates=["grep -q 1 value"], healer__every=1)
    story.say("--run", "--iterations", 1)

    report = story.json("--report")

    assert report["notes"] == [] and report["cost"]["usd"] == 0.75
    assert sorted(report["cost_by_role"]) == ["healer", "repair", "work"]
    assert spent_today(story.loop, time.time()).usd == 0.75


def test_a_call_counts_once_under_its_role_even_if_it_left_no_record(project):
    story, now = Story(project), time.time()
    story.land(cost=Cost(0.5))
    story.land(cost=Cost(0.75))
    for role, number, usd in (("work", 2, 0.1), ("work", 2, 0.5), ("challenge", 2, 0.25)):
        note_call(story.loop, PaidCall(now, role, number, 1, Cost(usd)))
    note_call(story.loop, PaidCall(now, "planner", 3, 1, Cost(2)))

    assert "$3.25 (planner $2.00, work $1.00, challenge $0.25)" in story.say("--report")
    assert spending_of(story.loop, Period("night", "no iteration", [])) == {}


@pytest.mark.long
def test_a_report_says_what_keeps_the_loop_from_going_on(project):
    story = Story(project)
    story.land()
    story.say("--apply")

    def said():
        report = story.json("--report")
        return f"{report['stopped']} {report['next_step']}"

    assert "not scheduled" in said() and "--install-schedule demo" in said()
    story.say("--install-schedule", "--scheduler", "cron")
    assert "Leave it running" in said()
    with story.loop.store.editing(STATE) as state:
        state.waiting_for = "the agent to be logged in"
    assert "waits for the agent to be logged in" in said() and "Leave it" not in said()
    story.say("--run", "--iterations", 1)
    halt(story.loop, "It has had 3 rollbacks.")
    assert "halted. It has had 3 rollbacks." in said()
    assert "Merge 1 commit" in said() and "--resume-loop demo" in said()


class Life:
    """Seeded events on a project whose every change has a known worth."""

    def __init__(self, folder, seed):
        self.dice, self.mode = random.Random(seed), ("branch", "review")[seed % 2]
        files = {f"parts/{n}": f"{self.worth(n)}\n" for n in range(1, 41)}
        self.project = Project(folder, files | {"parts/mine": "5000\n"})
        self.story = Story(
            self.project,
            agent__command=paying(EMPTY_ONE, 0.01, 0.07),
            metric__command=SUM,
            land__mode=self.mode,
            healer__every=3,
            limits__rollbacks=100,
            limits__stall=100,
        )

    @staticmethod
    def worth(number):
        return 10 + number * number

    def having(self, outcome):
        log = self.story.json("--log")["iterations"]
        return [e["iteration"] for e in log if e["outcome"] == outcome]

    def parts(self, commit):
        """The number in each file, read afresh."""
        (repo := open_repository(self.story.loop)).tip("automaton/demo")
        lines = repo.ask("grep", "", commit, "--", "parts").split()
        return {name: int(n) for name, n in (line.rpartition("/")[2].split(":") for line in lines)}

    def event(self):
        story, project, dice = self.story, self.project, self.dice
        held, landed = self.having("held"), self.having("landed")
        merged = [n for n in landed if (project.path / f"parts/{n}").read_text() == "0\n"]
        waiting = [number for number in landed if number not in merged]
        choices = {"tick": 5, "commit": 2, "accept": 5 * bool(held), "drop": bool(held + landed)}
        choices |= {"rollback": bool(landed), "merge": 2 * bool(waiting), "pick": bool(waiting)}
        match kind := dice.choices([*choices], [*choices.values()])[0]:
            case "tick":
                story.say("--tick")
            case "commit":
                project.commit({"parts/mine": f"{dice.randrange(9000)}\n"})
            case "accept":
                story.say("--apply", dice.choice(held))
            case "drop":
                story.say("--drop", dice.choice(held + landed))
            case "rollback":
                story.say("--rollback", dice.choice(landed))
            case "merge":
                story.say("--apply", *dice.choice([[], ["--squash"]]))
            case "pick":
                story.say("--apply", "--only", dice.choice(waiting))
        return kind

    def check(self, past):
        story, standing = self.story, self.having("landed")
        worth, guess = sum(map(self.worth, standing)), story.status()["trend"] or [0]
        assert guess[0] - guess[-1] == pytest.approx(worth), past
        report = story.json("--report", "--period", "all")
        booked = spent_today(story.loop, time.time()).usd
        assert (report["cost"] or {"usd": 0})["usd"] == pytest.approx(booked), past
        assert sum(cost["usd"] for cost in report["cost_by_role"].values()) == pytest.approx(booked)
        if not standing:
            assert report["total"] is None, past
            return
        metric, trend = report["total"]["metric"], story.status()["trend"]
        line = [value for _, value in report["trend"]["line"]]
        assert metric["before"] - metric["after"] == worth, past
        assert (trend[0], trend[-1]) == (line[0], line[-1]) == (metric["before"], metric["after"])
        assert len(trend) == len(standing) + 1, past
        first, last = (self.parts(report["total"][side]) for side in ("first", "last"))
        assert (sum(first.values()), sum(last.values())) == (metric["before"], metric["after"])
        # The user's own part is on both sides, as it stood when the last change landed.
        assert first["mine"] == last["mine"], past
        branch = self.parts(self.project.tip())
        assert last | {"mine": 0} == branch | {"mine": 0}, past


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=pytest.mark.long if n < 2 else pytest.mark.slow) for n in range(12)],
)
def test_after_any_events_the_numbers_agree_with_a_fresh_measurement(tmp_path, seed):
    life, past = Life(tmp_path / "life", seed), []
    for _ in range(20):
        past.append(life.event())
        life.check(past)
    assert len(set(past)) >= 4
