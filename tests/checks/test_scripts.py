import json

import pytest

from automaton.checks.sealing.scripts import Scripts

pytestmark = pytest.mark.quick

FILES = {
    **dict.fromkeys("value lib.py b.py b.js hook.js run.awk sub/x.py sub/y.js".split(), ""),
    **dict.fromkeys("src/pkg/__init__.py src/pkg/__main__.py src/pkg/speed.py".split(), ""),
    "a b.py": "",
    "tool": "#!/usr/bin/env python3\n./b.py",
    "ci/all.sh": '# it\'s ./lib.py\ncd "$(dirname "$0")/.."\nPY=python3\n"$PY" b.py "$@"\n',
    "ci/near": '#!/bin/bash\n. "$(dirname "$0")/near"\nexec "${0%/*}/all.sh"\n',
    "package.json": json.dumps(
        {
            "scripts": {
                "pretest": "node b",
                "test": "npm run unit && eslint hook.js",
                "unit": "cross-env A=1 node --test sub/*.js",
                "go": "node",
                "again": "npm run again",
            }
        }
    ),
    "sub/package.json": '{"scripts": {"test": "node y.js"}}',
    "sub/Makefile": "all:\n\tpython x.py\n",
    "rules.inc": "extra: sub/x.py\n\t$(PY) $<\n",
    "Makefile": "PY ?= uv run \\\n python\ninclude rules.inc\n.PHONY: test\n"
    "test: first lib.py\n\t@cat value\n\n\t-$(PY) -m pkg.speed\nfirst:; ./tool\n"
    "deep:\n\t$(MAKE) -C sub\nserve:\n\t$(PY) lib.py\n",
}
RUNS = {
    "cat value": "",
    "echo $(($(cat value) * 2)); $SHOW value; case $1 in *.py) : ;; sub/*) : ;; esac": "",
    "timeout 5 cat lib.py | wc -l < value": "",
    "grep -c python lib.py; echo python b.py": "",
    "python -m py_compile lib.py && ruff check lib.py && python -m doctest lib.py": "",
    "node --check b.js; sh -n ci/all.sh; python -c 'import lib' lib.py": "",
    "pytest src sub --cov lib.py; pytest --doctest-modules lib.py": "",
    "python /usr/b.py; python missing.py; ./sub; npm run again": "",
    "python b.py lib.py value > lib.py 2>&1": "b.py",
    '"$AUTOMATON_PYTHON" -u -W error -X dev ./b.py': "b.py",
    ".venv/bin/python3.12 'a b.py'": "a b.py",
    "env -u X A=1 timeout -s KILL 5m nice -n 3 taskset -c 0,1 python b.py": "b.py",
    "uv run --with numpy --frozen b.py": "b.py",
    "poetry run python -m cProfile -o out b.py": "b.py",
    "python -m coverage run -m pytest b.py::test -p pkg.speed": "b.py,src/pkg/speed.py",
    "python -P -m automaton.judge.meters results python b.py": "b.py",
    "python -m pkg": "src/pkg/__main__.py",
    "python3 < b.py": "b.py",
    "cd sub && python x.py": "sub/x.py",
    "true\nif ./tool; then for i in 1 2; do node b.js; done; fi": "b.js,tool",
    'echo "METRIC $(python b.py)" `node b`': "b.js,b.py",
    "bash -euo pipefail -c 'awk -f run.awk value'": "run.awk",
    "hyperfine -w 3 'python b.py'": "b.py",
    "npx tsx --require ./hook.js b.js": "b.js,hook.js",
    "python b.py 'unclosed": "b.py",
    "sh ci/all.sh": "b.py,ci/all.sh",
    "ci/near": "b.py,ci/all.sh,ci/near",
    "npm test": "b.js,sub/y.js",
    "npm run --silent go -- hook.js": "hook.js",
    "yarn --cwd sub test": "sub/y.js",
    "make": "Makefile,rules.inc,src/pkg/speed.py,tool",
    "make -j 2 extra A=1": "Makefile,rules.inc,sub/x.py",
    "make deep": "Makefile,rules.inc,sub/Makefile,sub/x.py",
}


@pytest.mark.parametrize(("command", "run"), RUNS.items())
def test_what_a_command_runs(command, run):
    scripts = Scripts(FILES, lambda path: FILES.get(path, ""))
    scripts.follow(command)
    assert ",".join(sorted(scripts.found)) == run


@pytest.mark.parametrize(
    "command", ["$", "cd", "''", "python -m", "python <", "npm", "sh -c", "$()"]
)
def test_a_fragment_runs_nothing(command):
    scripts = Scripts(FILES, FILES.get)
    scripts.follow(command)
    assert not scripts.found
