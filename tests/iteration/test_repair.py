from tests.support import DECREMENT, Project

GATE = "grep -q one notes || { echo the notes are spoilt; exit 1; }"


def agent(repair):
    first = f"{DECREMENT}; echo spoilt > notes; echo First try"
    return f'if [ "$AUTOMATON_ROLE" = repair ]; then {repair}; else {first}; fi'


def test_a_failed_gate_goes_back_to_the_agent_and_both_commits_stay(project):
    repair = "grep -qx 'the notes are spoilt' && git checkout HEAD notes && echo Lower the value"
    project.loop(agent(repair), gates=[GATE])

    record = project.ends("landed")

    assert (project.landed("value"), project.landed("notes")) == ("9", "one")
    assert (record["iteration"], record["summary"]) == (1, "Lower the value")
    assert project.git("rev-parse", "refs/automaton/demo/1.1") == project.tip()
    assert project.git("show", "refs/automaton/demo/1.1.unrepaired:notes") == "spoilt"
    assert project.git("rev-list", "--count", "main..automaton/demo") == "1"


def test_there_is_one_repair_only(project):
    project.loop(agent("echo more >> notes"), gates=[GATE])
    record = project.ends("rejected", "gate")
    assert project.git("show", f"{record['commit']}:notes") == "spoilt\nmore"


def test_a_repair_is_held_to_the_seals(project):
    project.commit({"check.sh": GATE})
    project.loop(agent("echo true > check.sh"), gates=["sh check.sh"])
    assert "check.sh" in project.ends("rejected", "sealed")["detail"]


def test_half_a_repair_is_not_judged(project):
    project.loop(agent("echo one > notes; echo out of ideas; exit 1"), gates=[GATE])
    detail = project.ends("rejected", "gate")["detail"]
    assert "the notes are spoilt" in detail and "out of ideas" in detail


def test_a_repair_needs_room_in_the_budget(project):
    project.loop(agent("echo one > notes"), gates=[GATE], limits__calls_per_day=1)
    assert "It was not repaired" in project.ends("rejected", "gate")["detail"]


def test_a_free_agent_gets_no_repair(tmp_path):
    source = "def sign(x):\n    if x:\n        return 1\n    else:\n        return 0\n"
    project = Project(tmp_path / "project", {"sign.py": source})
    project.create(template="style", gates=["grep -q else sign.py"])
    assert "repair" not in project.ends("rejected", "gate")["detail"]
    assert "unrepaired" not in project.git("for-each-ref")
