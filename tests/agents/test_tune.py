import subprocess
import sys
import time

import pytest
import yaml

from automaton.agents.tune import _STUDY
from automaton.agents.tuning import formats
from automaton.agents.tuning.space import found_in, knob_of, settings_files
from automaton.agents.tuning.study import Study, Trial
from automaton.loops.definition import Parameter
from automaton.store.loop import Loop
from tests.support import Project

LAYOUTS = {
    "p.json": '\ufeff{\r\n\t"é" : "//", // why\r\n'
    '\t"m": {"rate":RATE , "sizes": [1,SIZE]},/* x */"kind": "KIND"}',
    "p.toml": '# top\r\nkind   = "KIND"\r\n\r\n[m]\r\n'
    "rate = RATE  # why\r\nsizes = [ 1,\r\n  SIZE, # é\r\n]\r\n",
    "p.yaml": "\ufeff# é\r\nkind:   KIND\r\nm:\r\n    rate: &r RATE  # why\r\n"
    "    sizes: [1,SIZE]\r\nsame: *r",
}
TRAIN = """
import tomllib
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

with open("params.toml", "rb") as file:
    params = tomllib.load(file)
digits = load_digits()
x, x_val, y, y_val = train_test_split(digits.data, digits.target, train_size=500, random_state=0)
print("METRIC", SVC(**params["svc"]).fit(x, y).score(x_val, y_val))
"""
PARAMS = "# The classifier\n[svc]\ngamma   = 0.02  # kernel width\nrandom_state = 1\n"


def filled(layout, rate, size, kind):
    return layout.replace("RATE", rate).replace("SIZE", size).replace("KIND", kind)


@pytest.mark.parametrize("name", LAYOUTS)
def test_only_the_values_change(name):
    text = filled(LAYOUTS[name], "1e-3", "20", "old")
    found = formats.values(name, text)
    assert (found["m.rate"], found["m.sizes.1"], found["kind"]) == (0.001, 20, "old")
    edited = formats.edit(name, text, {"m.rate": 0.25, "m.sizes.1": 300, "kind": "new"})
    assert edited == filled(LAYOUTS[name], "0.25", "300", "new")


@pytest.mark.parametrize("value", [1e-05, 2.0, "no", "a: b", "1", None, True])
def test_yaml_reads_back_what_was_meant(value):
    read = yaml.safe_load(formats.edit("p.yml", "a: x\nb: 'y'\n", {"a": value, "b": value}))
    assert [(found, type(found)) for found in read.values()] == [(value, type(value))] * 2


@pytest.mark.parametrize(
    ("name", "text"), [("p.json", "{1}"), ("p.toml", "a ="), ("p.yaml", "a: [")]
)
def test_bad_syntax_names_the_place(name, text):
    with pytest.raises(ValueError, match=r"line 1|end of document"):
        formats.values(name, text)


def test_what_is_tuned_when_nothing_is_named():
    files = ["data/rows.json", "conf/model.yaml", "uv.lock.json", "net.toml", "train.py"]
    assert settings_files(files, ["*.json", "/net.toml"]) == ["net.toml", "conf/model.yaml"]
    values = {
        **dict.fromkeys(("seed", "randomSeed", "seeds.0", "seed.train", "seed_value", "rng"), 1),
        "test_size": 0.2,
        "depth": 8,
        "limit": -1,
        "drop": 0.5,
        "on": True,
        "s": "x",
    }
    knobs = {knob.key: knob.choices or (knob.low, knob.high) for knob in found_in("p.json", values)}
    assert knobs == {"depth": (2, 32), "drop": (0.05, 1.0), "on": (False, True)}


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"key": "dept"}, "but there is depth"),
        ({"key": "kind"}, "needs `choices`"),
        ({"key": "depth", "low": 5, "high": 5}, "below high"),
        ({"key": "depth", "low": 0, "log": True}, "above zero"),
        ({"key": "depth", "step": 0}, "step"),
    ],
)
def test_a_parameter_that_does_not_fit_is_explained(facts, words):
    with pytest.raises(ValueError, match=words):
        knob_of(Parameter(file="p.json", **facts), {"depth": 3, "kind": "x"})


def test_a_small_space_is_tried_once_and_then_exhausted():
    values = {"rate": 0.1, "kind": "a"}
    rate = Parameter(file="p", key="rate", low=0.1, high=0.3, step=0.1)
    kind = Parameter(file="p", key="kind", choices=["a", None])
    knobs, study = [knob_of(parameter, values) for parameter in (rate, kind)], Study()
    while settings := study.suggest(knobs, seed=len(study.trials)):
        study.trials.append(Trial(settings, score=settings["p:rate"]))
    tried = [tuple(trial.settings.values()) for trial in study.trials]
    assert sorted(tried, key=str) == [(r, k) for r in (0.1, 0.2, 0.3) for k in ("a", None)]


@pytest.mark.slow
def test_candidates_share_the_study_and_it_idles_when_all_is_tried(project):
    project.commit({"params.yaml": "size: 1\n"})
    size = {"file": "params.yaml", "key": "size", "low": 1, "high": 4}
    metric = {"command": "cut -d' ' -f2 params.yaml", "exact": True, "direction": "higher"}
    project.create(agent__name="tune", tune__parameters=[size], metric=metric, candidates=3)

    record = project.ends("landed")

    assert sorted(known["verdict"]["metric"]["after"] for known in record["candidates"]) == [
        2,
        3,
        4,
    ]
    assert record["cost"] == {"usd": 0, "tokens": 0}
    project.ends("no-change")
    project.ends("skipped", "nothing-to-do")


def test_a_seed_is_not_varied_even_if_it_is_named(project):
    project.commit({"p.json": '{"seed": 1, "size": 1}'})
    seed, size = ({"file": "p.json", "key": key, "low": 1, "high": 99} for key in ("seed", "size"))
    metric = {"command": "tr -dc 0-9 < p.json", "exact": True, "direction": "higher"}
    project.create(agent__name="tune", tune__parameters=[seed, size], metric=metric)
    project.ends("landed")
    assert '"seed": 1,' in project.landed("p.json")
    project.configure(tune__parameters=[seed])
    assert "does not vary seed" in project.ends("failed", "setup")["detail"]


def test_with_nothing_to_tune_it_says_what_to_set(project):
    project.create(agent__name="tune", metric__command="cat value", metric__exact=True)
    assert "tune.parameters=" in project.ends("failed", "setup")["detail"]


@pytest.mark.slow
def test_it_improves_a_real_model_through_scheduled_ticks(tmp_path):
    project = Project(tmp_path / "model", {"train.py": TRAIN, "params.toml": PARAMS})
    # Once outside the sandbox, which caches scikit-learn's bytecode.
    subprocess.run([sys.executable, "train.py"], cwd=project.path, check=True, capture_output=True)
    metric = {"metric__command": f"{sys.executable} train.py", "metric__exact": True}
    project.create(template="tune", **metric, schedule__interval_seconds=1, limits__iterations=4)

    while project.json("--tick", "demo", "--scheduled", code=0)["reason"] != "budget":
        time.sleep(0.3)

    scores = [entry["metric"] for entry in project.log() if entry["outcome"] == "landed"]
    print(f"accuracy {scores[0]['before']:.3f} -> {scores[-1]['after']:.3f}")
    assert scores[0]["before"] < 0.5 < 0.9 < scores[-1]["after"]
    assert project.git("diff", "--name-only", "main", "automaton/demo") == "params.toml"
    tuned = project.landed("params.toml") + "\n"
    gamma = formats.values("params.toml", tuned)["svc.gamma"]
    assert tuned == PARAMS.replace("0.02", str(gamma))
    assert len(Loop("demo", project.path).store.read(_STUDY).trials) == 5
