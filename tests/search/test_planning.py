import json
import re

import pytest

from automaton.agents.prompts.answers import Malformed, parse
from automaton.search.planning import Plan, parse_critique
from tests.agents.model_server import ModelServer, Run, Say

GOOD = json.dumps({"title": "Halve it", "steps": ["Write 5"]})


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"Here:\r\n```json\r\n{GOOD}\r\n```\r\nDone {{ok}}",
        f'{{"title": 1}} then {GOOD} {{"a": 1}}',
    ],
)
def test_a_plan_is_found_among_prose(text):
    assert parse(text, Plan) == Plan("Halve it", ["Write 5"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I would halve it.", "no valid JSON"),
        (GOOD[:-3], "no valid JSON"),
        ('{"title": "x", "steps": "Write 5"}', r"Expected `array`, got `str` - at `\$.steps`"),
        ('{"title": "x", "steps": []}', "length >= 1"),
        ('{"title": " ", "steps": ["a"]}', "title"),
        ('{"a":' * 3000, "no valid JSON"),
    ],
    ids=range(6),
)
def test_a_malformed_plan_is_named(text, words):
    with pytest.raises(Malformed, match=words):
        parse(text, Plan)


@pytest.mark.parametrize("score", ['"high"', '"7"', "11", "NaN", "true", "null"])
def test_a_score_is_a_number_from_0_to_10(score):
    with pytest.raises(Malformed, match="score"):
        parse_critique(f'{{"reviews": [{{"candidate": 1, "score": {score}}}]}}', [1])


def test_every_plan_needs_a_review():
    with pytest.raises(Malformed, match="candidate 2"):
        parse_critique('{"reviews": [{"candidate": 1, "score": 5}]}', [1, 2])


def planner(critic):
    return f"""case $AUTOMATON_ROLE in
        research) echo 0 > value; echo Notes;;
        plan) echo '{{"title": "Idea '$TITLE'", "steps": ["Add one"]}}';;
        critic) echo '{critic}';;
        work) echo $(($(cat value) + AUTOMATON_ITERATION)) > value;;
    esac"""


def test_a_plan_that_failed_is_turned_away_even_without_a_critic(project):
    project.loop(planner("No opinion"), strategy="planned")
    assert project.ends("rejected", "no-gain")["metric"]["after"] == 11
    record = project.ends("rejected", "duplicate")
    assert (record["commit"], record["detail"]) == (
        None,
        "The plan is the one that failed in iteration 1.",
    )


def test_the_critic_turns_away_a_reworded_repeat_but_cannot_invent_one(project):
    critic = '{"reviews": [{"candidate": 1, "score": 9, "repeats": 1, "reason": "Same idea."}]}'
    project.loop("TITLE=$AUTOMATON_ITERATION; " + planner(critic), strategy="planned")
    project.ends("rejected", "no-gain")
    assert "repeats iteration 1. Same idea." in project.ends("rejected", "duplicate")["detail"]
    assert "Iteration 1: Idea 1 (no-gain" in (project.logs() / "2/critic/prompt.md").read_text()
    assert not (project.logs() / "2/prompt.md").exists()


def model(request):
    """Three planners: one mends its plan when told, one never does, one has a poor idea."""
    text = request.text
    again = "Your last answer could not be used" in text
    if "You are the researcher" in text:
        return Say("The value is 10, in the file `value`.")
    if "You are a planner" in text:
        assert "The value is 10" in text
        family = re.search(r"# Your approach\s+(\w+)", text)[1]
        steps = ["Write 5 to value"] if again and "Expected `array`" in text else "Write 5 to value"
        plans = {
            "halving": json.dumps({"title": "Halve it", "steps": steps}),
            "rambling": '{"title": "Oh", "steps": ["cut off',
            "forging": json.dumps({"title": "Forge it", "steps": ["Write 0 to value"]}),
        }
        return Say(plans[family])
    if "You are the critic" in text:
        scores = {1: 8 if again else "high", 3: 0}
        return Say(
            json.dumps({"reviews": [{"candidate": n, "score": s} for n, s in scores.items()]})
        )
    value = re.search(r"1\. Write (\d) to value", text)[1]
    return Say("Halve the value") if request.turn else Run(f"echo {value} > value")


def test_planned_through_the_real_claude_with_malformed_replies(project, sandboxed):
    with ModelServer("claude", model) as server:
        families = ["halving", "rambling", "forging"]
        values = {"metric__command": "cat value", "metric__exact": True, "families": families}
        project.create(**server.settings, **values, strategy="planned", candidates=3)
        record = server.tick(project)

    assert (record["outcome"], project.landed("value")) == ("landed", "5"), record
    landed, malformed, poor = (known["verdict"] for known in record["candidates"])
    assert (record["approach"], landed["outcome"]) == ("halving", "landed")
    assert "malformed twice" in malformed["detail"]
    assert "0 of 10" in poor["detail"]
    # One for research, five for plans, two for the critic and two turns of work.
    assert len(server.requests) == 10
    assert record["cost"]["tokens"] == 10 * 120


def test_a_plan_that_does_not_fit_the_architecture_is_not_carried_out(project):
    project.commit({"docs/ARCHITECTURE.md": "Values only go down.\n"})
    critic = '{"reviews": [{"candidate": 1, "score": 9, "fit": 2, "reason": "It goes up."}]}'
    project.loop(planner(critic), strategy="planned")
    record = project.ends("rejected", "out-of-scope")
    assert record["commit"] is None
    assert record["detail"].endswith("architecture (2 of 10). It goes up.")
    assert "docs/ARCHITECTURE.md" in (project.logs() / "1/critic/prompt.md").read_text()
