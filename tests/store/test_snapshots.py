from automaton.store import snapshots
from automaton.store.loop import Loop
from automaton.system.git.project import Project
from tests.support import DECREMENT


def test_a_loop_keeps_to_its_snapshot_until_the_user_takes_another(project):
    project.write({"data/extra": "100\n"})
    metric = "echo $(($(cat value) + $(cat data/extra)))"
    project.loop(f"{DECREMENT}; echo 0 > data/extra", data=["data/"], metric__command=metric)
    assert project.ends("landed")["metric"]["after"] == 109
    assert "data/extra" not in project.files()

    project.write({"data/extra": "20\n"})
    assert project.ends("landed")["metric"]["after"] == 108

    assert project.json("--snapshot-data", "demo")["in_use"] == 2
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (28, 27)


def test_a_restore_loses_nothing(project):
    project.write({"data/a b.csv": "first\n", "data/gone": "kept\n"})
    project.loop(data=["data/"])
    project.run("--snapshot-data", "demo")
    project.write({"data/a b.csv": "second\n", "data/new": "new\n"})
    (project.path / "data/gone").unlink()

    assert project.json("--restore-data", "demo") == {"restored": 1, "replaced": 2}

    found = {path.name: path.read_text() for path in (project.path / "data").iterdir()}
    assert found == {"a b.csv": "first\n", "gone": "kept\n", "new": "new\n"}
    project.run("--restore-data", "demo", 2)
    assert (project.path / "data/a b.csv").read_text() == "second\n"
    assert "no such snapshot" in project.run("--restore-data", "demo", 9, code=1).stderr


def test_old_snapshots_make_room(project):
    loop, repo = Loop("demo", project.path), Project.containing(project.path)
    for number in range(snapshots.KEPT + 3):
        project.write({"rows.csv": str(number)})
        snapshots.take(loop, repo, ["*.csv"])
    assert [known.number for known in snapshots.shelf(loop).snapshots] == list(
        range(4, snapshots.KEPT + 4)
    )
    assert len(list(loop.snapshots.iterdir())) == snapshots.KEPT
