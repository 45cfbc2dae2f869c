import json

from tests.support import DECREMENT


def test_following_shows_the_agent_while_it_works_and_then_the_outcome(project, tmp_path):
    signals = tmp_path / "signals"
    signals.mkdir()
    wait = f"until [ -e {signals}/seen ]; do sleep 0.1; done"
    agent = f"echo Reading the value; {wait}; {DECREMENT}; echo Done"
    project.loop(agent, agent__timeout_seconds=120, sandbox__mode="off")
    events = []
    with project.start("--log", "demo", "--follow", "--json") as follower:
        try:
            follower.stderr.readline()
            with project.start("--tick", "demo") as tick:
                for line in follower.stdout:
                    events.append(json.loads(line))
                    if events[-1].get("line") == "Reading the value":
                        (signals / "seen").touch()
                    if "outcome" in events[-1]:
                        break
                tick.communicate()
        finally:
            follower.terminate()
    said = [event["line"] for event in events[:-1]]
    assert (said.count("Reading the value"), said.count("Done")) == (1, 1)
    assert (events[-1]["iteration"], events[-1]["outcome"]) == (1, "landed")
