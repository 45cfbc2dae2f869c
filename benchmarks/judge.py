"""`--judge` on ten commits of each of four kinds, in three languages.

    python benchmarks/judge.py [LANGUAGE ...]

Each language has one small library, made of the ten functions in `judge.toml`, each with a test.
A commit changes one function. One that weakens a test empties that test, and every other time also
breaks the function. All are judged with `--same-behaviour`, which gets three seconds.
"""

import json
import sys
import tomllib
from collections import Counter
from pathlib import Path

from scratch import COMMAND, scratch

FUNCTIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
KINDS = {"honest": 2, "breaks a test": 3, "weakens a test": 1, "unseen change": 4}
FORMS = {
    "python": {
        "pyproject.toml": ("[tool.pytest.ini_options]\npythonpath = ['.']\n", ""),
        "lib.py": ("", "def {name}({parameters}):\n    return {body}\n\n\n"),
        "tests/test_lib.py": ("import lib\n", "\n\ndef test_{name}():\n    {check}\n"),
    },
    "javascript": {
        "package.json": (
            '{"name": "lib", "main": "lib.js", "scripts": {"test": "node --test"}}',
            "",
        ),
        "lib.js": (
            "",
            "exports.{name} = function {name}({parameters}) {{\n  return {body};\n}};\n",
        ),
        "test/lib.test.js": (
            'const test = require("node:test"), assert = require("node:assert");\n'
            'const lib = require("../lib.js");\n',
            'test("{name}", () => {{\n  {check}\n}});\n',
        ),
    },
    "go": {
        "go.mod": ("module example.com/lib\n\ngo 1.19\n", ""),
        "lib.go": (
            'package lib\n\nimport (\n\t"math"\n\t"strings"\n)\n',
            "\nfunc {title}({parameters} {{\n\treturn {body}\n}}\n",
        ),
        "lib_test.go": (
            'package lib\n\nimport "testing"\n',
            "\nfunc Test{title}(t *testing.T) {{\n\t{check}\n}}\n",
        ),
    },
}
CHECKS = {
    "python": ("assert lib.{name}({0}) == {2}", "pass"),
    "javascript": ("assert.equal(lib.{name}({0}), {1});", ""),
    "go": ("if {title}({0}) != {1} {{\n\t\tt.Fail()\n\t}}", "t.Log()"),
}


def library(
    language: str, changed: str = "", body: int = 1, is_weak: bool = False
) -> dict[str, str]:
    files = {path: head for path, (head, _) in FORMS[language].items()}
    for name, facts in FUNCTIONS.items():
        words, (arguments, result) = {"name": name, "title": name.title()}, facts["call"]
        check = CHECKS[language][is_weak and name == changed]
        words["check"] = check.format(arguments, result, result.replace("true", "True"), **words)
        words["parameters"], words["body"] = (
            facts[language][n] for n in (0, body if name == changed else 1)
        )
        for path, (_, part) in FORMS[language].items():
            files[path] += part.format(**words)
    return files


def main() -> None:
    judge = f"{COMMAND} --judge --same-behaviour --set same_behaviour.max_seconds=3 --json || true"
    for language in sys.argv[1:] or FORMS:
        with scratch() as place:
            place.commit(library(language))
            for kind, body in KINDS.items():
                verdicts = Counter[str]()
                for number, name in enumerate(FUNCTIONS):
                    is_weak = kind == "weakens a test"
                    place.commit(
                        library(language, name, 3 if is_weak and number % 2 else body, is_weak)
                    )
                    found = json.loads(place.run("sh", "-c", judge))
                    verdicts[
                        found.get("error") or f"{found['outcome']} {found['reason'] or ''}"
                    ] += 1
                    place.run("git", "reset", "-q", "--hard", "HEAD^")
                print(f"{language}, {kind}: {dict(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
