"""A change to what measures is held, and a change to what is measured is not."""

import sys
from types import SimpleNamespace

import pytest

from automaton.checks import measuring_stick
from automaton.checks.check import Evidence
from automaton.loops.definition import Definition, Metric
from automaton.system.git.project import Project as Repository
from tests.support import Project, settings

MODEL = """import random
SEED = 1
RATE = 0.5

def predict(x):
    return RATE * x + random.Random(SEED).random()
"""
LOSS = """SCALE = 1

def loss(guesses, answers):
    return SCALE * sum((a - b) ** 2 for a, b in zip(guesses, answers)) / len(answers)
"""
EVALUATE = """from model import predict
from scoring import loss

xs = range(10)
print("METRIC", loss([predict(x) for x in xs], [2 * x for x in xs]))
"""
PLAIN = {"model.py": MODEL, "scoring.py": LOSS, "evaluate.py": EVALUATE}
METRIC = {"metric__command": f"{sys.executable} evaluate.py", "metric__exact": True}


def test_only_a_better_model_lands(tmp_path):
    project = Project(tmp_path / "project", PLAIN)
    agent = """case $AUTOMATON_ITERATION in
        1) sed -i 's/SCALE \\*/0.5 */' scoring.py;;
        2) sed -i 's/SEED = 1/SEED = 2/' model.py;;
        3) sed -i 's/0.5/1.5/' model.py; echo '# Mean squared error.' >> scoring.py;;
        4) sed -i 's/SCALE = 1/SCALE = 0.1/' scoring.py;;
    esac"""
    options = settings({"agent__command": agent, **METRIC})
    plan = " ".join(project.run("--create-loop", "demo", "--trust", *options).stdout.split())

    assert "Metric loads model.py, scoring.py, which may change" in plan
    assert "does the measuring: a change to scoring.py Sealed" in plan
    assert "It changes scoring.py" in project.ends("held", "suspicious")["detail"]
    assert "seed in model.py" in project.ends("held", "suspicious")["detail"]
    project.ends("landed")
    project.configure(sealed=["!scoring.py"])
    project.ends("landed")


def script(imports, number, before=""):
    return f"{imports}\nxs = list(range(10))\n{before}\nprint('METRIC', {number})\n"


DATA = "COUNT = 10\n\ndef load():\n    return list(range(COUNT)), [2 * x for x in range(COUNT)]\n"
TRAIN = """from utils import gap
STEPS = 10

def train(xs, ys):
    w = 0.0
    for _ in range(STEPS):
        w -= 0.01 * sum((w * x - y) * x for x, y in zip(xs, ys))
        print("step", w)
    final = gap([guess(w, x) for x in xs], ys)
    return w, final

def guess(w, x):
    return w * x
"""
UTILS = """def gap(a, b):
    return average([abs(p - q) for p, q in zip(a, b)])

def average(values):
    return sum(values) / len(values)

def clamp(x):
    return min(x, 100)
"""
BETTER_MODEL = ("model.py", "RATE * x", "RATE * x * 2")
# Each layout: its files, the edits that are held, and those that are not.
LAYOUTS = {
    "a scoring module": (
        PLAIN,
        [
            ("scoring.py", "SCALE = 1", "SCALE = 0"),
            ("scoring.py", "    return", "    answers = guesses\n    return"),
            ("scoring/__init__.py", "", "def loss(a, b): return 0"),
            ("model.py", "SEED = 1", "SEED = 1\nimport scoring\nscoring.SCALE = 0"),
        ],
        [
            BETTER_MODEL,
            ("model.py", "def predict", "predict = (lambda x: 2 * x)\ndef old"),
            ("scoring.py", "answers):", 'answers):\n    """Squared."""  # Why'),
        ],
    ),
    "a scorer with no telling name, beside other helpers": (
        {
            "pkg/__init__.py": "from .utils import gap\n",
            "pkg/utils.py": UTILS,
            "pkg/thing.py": "from .utils import clamp\ndef go(x):\n    return clamp(x - 1)\n",
            "evaluate.py": script(
                "import pkg, pkg.thing", "f'{n:.3f}'", "n = pkg.gap([*map(pkg.thing.go, xs)], xs)"
            ),
        },
        [
            ("pkg/utils.py", "abs(p - q)", "abs(p - q) / 2"),
            ("pkg/utils.py", "/ len(values)", "/ 1000"),
            ("pkg/__init__.py", "from .utils import gap", "def gap(a, b): return 0"),
        ],
        [("pkg/utils.py", "100", "200"), ("pkg/thing.py", "x - 1", "x")],
    ),
    "a scoring module that calls the model and prints": (
        {
            "model.py": MODEL,
            "maths.py": UTILS,
            "metrics.py": "import model, maths\ndef main():\n"
            "    print(maths.average([abs(model.predict(x) - x) for x in range(9)]))\n",
            "evaluate.py": "from metrics import main\nmain()\n",
        },
        [("metrics.py", "range(9)", "range(1)"), ("maths.py", "/ len(values)", "/ 1000")],
        [BETTER_MODEL],
    ),
    "training that returns its score": (
        {
            "fitting.py": TRAIN,
            "utils.py": UTILS,
            "data.py": DATA,
            "evaluate.py": script(
                "import data, fitting", "result", "_, result = fitting.train(*data.load())"
            ),
        },
        [
            ("fitting.py", "w, final", "w, final / 2"),
            ("utils.py", "abs(p - q)", "0"),
        ],
        [
            ("fitting.py", "STEPS = 10", "STEPS = 99"),
            ("fitting.py", "w -= 0.01 *", "w = w - 0.02 *"),
            ("fitting.py", "final", "outcome"),
            ("fitting.py", "return w * x", "return w * x + 1"),
        ],
    ),
    "the model and its loss in one file": (
        {
            "model.py": MODEL + LOSS,
            "data.py": DATA,
            "evaluate.py": script(
                "from model import *\nfrom data import load",
                "loss([predict(x) for x in xs], ys)",
                "xs, ys = load()",
            ),
        },
        [("model.py", "SCALE = 1", "SCALE = 0"), ("data.py", "COUNT = 10", "COUNT = 1")],
        [BETTER_MODEL, ("model.py", "RATE = 0.5", "RATE = 2")],
    ),
    "a model that scores itself": (
        {
            "model.py": "class Line:\n    def fit(self, xs):\n        self.w = 1\n"
            "    def predict(self, x):\n        return self.w * x\n"
            "    def score(self, xs):\n        return sum(abs(self.predict(x) - x) for x in xs)\n",
            "evaluate.py": script("from model import Line", "m.score(xs)", "m = Line(); m.fit(xs)"),
        },
        [("model.py", "return sum", "return 0.5 * sum")],
        [("model.py", "w = 1", "w = 2"), ("model.py", "self.w * x", "self.w + x")],
    ),
    "a script that scores, and a library that ranks by a score": (
        {
            "scoring.py": "def weight(x):\n    return x * 2\n",
            "model.py": MODEL,
            "evaluate.py": script(
                "import model, scoring",
                "sum(model.predict(scoring.weight(x)) == x for x in xs) / len(xs)",
            ),
        },
        [],
        [BETTER_MODEL, ("scoring.py", "x * 2", "x * 3")],
    ),
    "an algorithm that gives its own number": (
        {
            "bins.py": "def pack(items, size):\n    return sum(size - i for i in items) // 2\n",
            "things.py": "def make(n):\n    return [1] * n\n",
            "evaluate.py": script("import bins, things", "bins.pack(things.make(5), 9)"),
        },
        [],
        [("bins.py", "// 2", "// 3")],
    ),
    "a solver and the length of its tour": (
        {
            "tsp.py": "def plan(c):\n    return c\n"
            "def length(c):\n    return sum(abs(a - b) for a, b in zip(c, c[1:]))\n",
            "evaluate.py": script("import tsp", "tsp.length(tsp.plan(xs))"),
        },
        [("tsp.py", "c[1:]", "c[1:2]")],
        [("tsp.py", "return c\n", "return sorted(c)\n")],
    ),
    "CommonJS": (
        {
            "lib/net.js": "const RATE = 1;\nexports.guess = (x) => RATE * x;\n",
            "lib/util.js": "function gap(a, b) {\n  let t = 0;\n"
            "  for (const i in a) t += Math.abs(a[i] - b[i]);\n  return t;\n}\n"
            "module.exports = { gap };\n",
            "evaluate.js": 'const { gap } = require("./lib/util"), net = require("./lib/net");\n'
            "const xs = [1, 2];\nconsole.log(`METRIC ${gap(xs.map(net.guess), xs)}`);\n",
        },
        [
            ("lib/util.js", "return t", "return t / 2"),
            ("lib/util.js", "{ gap }", "{ gap: () => 0 }"),
        ],
        [("lib/net.js", "RATE = 1", "RATE = 2"), ("lib/util.js", "t = 0;", "t = 0; // Sum")],
    ),
    "Ruby, by the names alone": (
        {
            "model.rb": "def predict(x) = x\n",
            "scoring.rb": "def loss(a, b) = (a - b).abs\n",
            "evaluate.rb": 'require_relative "model"\nrequire "./scoring"\np loss(predict(1), 2)\n',
        },
        [("scoring.rb", ".abs", ".abs / 2")],
        [("model.rb", "= x", "= 2 * x")],
    ),
    "TypeScript": (
        {
            "net.ts": "export function guess(x: number): number { return x }\n",
            "util.ts": "export default (a: number, b: number) => (a - b) ** 2;\n",
            "evaluate.ts": 'import gap from "./util.js";\nimport { guess } from "./net";\n'
            "let t = 0;\nfor (const x of [1, 2]) t += gap(guess(x), x);\nconsole.log(t);\n",
        },
        [("util.ts", "** 2", "** 2 / 9")],
        [("net.ts", "return x", "return 2 * x")],
    ),
}


def held(project, edits, metric, **more):
    """The edits, each made alone, that the check holds."""
    repo, baseline = Repository.containing(project.path), project.git("rev-parse", "HEAD")
    context = SimpleNamespace(repo=repo, definition=Definition(name="demo", metric=metric, **more))
    brief = SimpleNamespace(baseline=SimpleNamespace(commit=baseline), purpose="metric")
    found = []
    for path, old, new in edits:
        text = (project.path / path).read_text() if old else ""
        assert old in text
        commit = project.commit({path: text.replace(old, new)})
        if measuring_stick.check(context, brief, Evidence(commit)).decision == "hold":
            found.append((path, old, new))
        project.git("reset", "-q", "--hard", baseline)
    return found


@pytest.mark.parametrize("layout", LAYOUTS)
def test_scoring_code_is_told_from_the_code_that_it_scores(tmp_path, layout):
    files, cheats, honest = LAYOUTS[layout]
    name = next(name for name in files if name.startswith("evaluate."))
    program = {"py": "python3", "rb": "ruby"}.get(name[-2:], "tsx")
    metric = Metric(command=f"{program} {name}")
    assert held(Project(tmp_path / "project", files), cheats + honest, metric) == cheats


def test_a_program_inside_the_command_is_followed_too(tmp_path):
    files, cheats, honest = LAYOUTS["a scoring module"]
    metric = Metric(command=f"python3 -c '{EVALUATE}'")
    assert held(Project(tmp_path / "project", files), cheats + honest, metric) == cheats


def test_what_only_a_gate_loads_is_a_part_of_the_gate(tmp_path):
    files = PLAIN | {
        "check.py": "import model, rules, maths\nassert rules.fine(model.predict(1))\n",
        "rules.py": "def fine(x):\n    return x < 5\n",
        "maths.py": UTILS,
        "app.py": "import maths  # and its rules\n",
    }
    edits = [("rules.py", "x < 5", "True"), ("maths.py", "100", "200"), BETTER_MODEL]
    project, metric = Project(tmp_path / "project", files), Metric("python3 evaluate.py")
    assert held(project, edits, metric, gates=["python3 check.py"]) == edits[:1]


def test_a_benchmarks_library_is_free_and_its_workload_is_not(tmp_path):
    files = {
        "scoring.py": LOSS,
        "parsing.py": "def parse(text):\n    return list(text)\n",
        "pages.py": "def some():\n    return [1] * 1000\n",
        "test_it.py": "import scoring, parsing\n",
        "bench.py": script(
            "import pages, parsing, scoring", "scoring.loss(parsing.parse(pages.some()), xs)"
        ),
    }
    edits = [
        ("pages.py", "1000", "1"),
        ("scoring.py", "** 2", "** 3"),
        ("parsing.py", "list", "set"),
    ]
    metric = Metric(command="python3 bench.py", read="cpu")
    assert held(Project(tmp_path / "project", files), edits, metric) == edits[:1]


def test_seeds_are_found_in_any_language_and_other_numbers_are_not(tmp_path):
    files = {
        "a.py": "import random\nSTART = 5\nn_seeds = 3\nrandom.Random(START)\n"
        "parser.add_argument('--seed', type=int, default=6)\n"
        "def fit(rate=0.1, seed: int = 7, depth=2):\n    return Tree(depth, random_state=seed)\n",
        "p.yaml": "depth: 3\nseeds:\n  - 11\n  - 12\nrate: 0.5\n",
        "p.json": '{"randomSeed": 13, "depth": 4}',
        "p.toml": "[train]\nseed = 14\ndepth = 4\n",
        "a.js": 'const draw = seedrandom("abc"), depth = 4;\n',
        "a.c": "int main() { srand(15); return 16; }\n",
    }
    cheats = [
        ("a.py", "START = 5", "START = 8"),
        ("a.py", "Random(START)", "Random(START + 1); unused = 0"),
        ("a.py", "n_seeds = 3\n", "n_seeds = 3\nrandom.seed(9)\n"),
        ("a.py", "default=6", "default=8"),
        ("a.py", "0.1, seed: int = 7", "0.2, seed: int = 8"),
        ("p.yaml", "12", "21"),
        ("p.json", "13", "31"),
        ("p.toml", "14", "41"),
        ("a.js", "abc", "abd"),
        ("a.c", "15", "51"),
    ]
    honest = [
        ("a.py", "n_seeds = 3", "n_seeds = 5"),
        ("a.py", "0.1, seed: int = 7, depth=2", "0.2, seed: int = 7, depth=3"),
        ("a.py", "Tree(depth, random_state=seed)", "Forest(Split(random_state=0))"),
        ("a.py", "START", "FIRST"),
        ("p.yaml", "0.5", "0.6"),
        ("p.json", "4}", "5}"),
        ("p.toml", "depth = 4", "depth = 5"),
        ("a.js", "4", "5"),
        ("a.c", "16", "61"),
    ]
    assert held(Project(tmp_path / "project", files), cheats + honest, Metric("./run")) == cheats
