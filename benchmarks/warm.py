"""A warm tick on a project of one function, beside the user's own test run after the same edit.

    python benchmarks/warm.py [--rounds 7] [LANGUAGE ...]

Each needs its toolchain on PATH. Java takes JUnit and Maven's plugins from Debian's packages.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from scratch import scratch


class Sample(NamedTuple):
    gate: str
    source: str
    """The file whose `1000` each edit lowers."""
    files: dict[str, str]


def _plugin(name: str, version: str) -> str:
    return (
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    )


POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.release>17</maven.compiler.release></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies>
<build><plugins>
{_plugin("resources", "3.3.0")}{_plugin("compiler", "3.10.1")}{_plugin("surefire", "2.22.3")}
</plugins></build></project>
"""
SAMPLES = {
    "Python": Sample(
        "{python} -m pytest -q",
        "a.py",
        {
            "a.py": "def a():\n    return 1000\n",
            "test_a.py": "from a import a\n\n\ndef test_a():\n    assert a() > 0\n",
            ".gitignore": "__pycache__\n",
        },
    ),
    "JavaScript": Sample(
        "npm test",
        "a.js",
        {
            "package.json": '{"main": "a.js", "scripts": {"test": "node --test"}}\n',
            "a.js": "exports.a = () => 1000;\n",
            "a.test.js": 'require("node:test")("a", () => require("assert")(require(".").a()));\n',
        },
    ),
    "Go": Sample(
        "go test ./...",
        "a.go",
        {
            "go.mod": "module a\n",
            "a.go": "package a\n\nfunc A() int { return 1000 }\n",
            "a_test.go": 'package a\n\nimport "testing"\n\n'
            "func TestA(t *testing.T) { if A() < 1 { t.Fail() } }\n",
        },
    ),
    "Rust": Sample(
        "cargo test --offline",
        "src/lib.rs",
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn a() -> u32 { 1000 }\n#[test]\nfn t() { assert!(a() > 0) }\n",
            ".gitignore": "target\nCargo.lock\n",
        },
    ),
    "C": Sample(
        "cmake -S . -B out && cmake --build out && ctest --test-dir out",
        "a.c",
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(a C)\n"
            "enable_testing()\nadd_executable(check a.c test_a.c)\nadd_test(a check)\n",
            "a.c": "int a(void) { return 1000; }\n",
            "test_a.c": "int a(void);\nint main(void) { return a() < 1; }\n",
            ".gitignore": "out\n",
        },
    ),
    "Java": Sample(
        "mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo test",
        "src/main/java/A.java",
        {
            "pom.xml": POM,
            "src/main/java/A.java": "class A { static int a() { return 1000; } }\n",
            "src/test/java/ATest.java": "public class ATest { @org.junit.Test public void a() "
            "{ org.junit.Assert.assertTrue(A.a() > 0); } }\n",
            ".gitignore": "target\n",
        },
    ),
}


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(sample: Sample, rounds: int) -> list[float]:
    """Of the user's own run, and of the tick."""
    gate = sample.gate.format(python=sys.executable)
    edit = f'n=$(cat value); sed -i "s/$n/$((n - 1))/" value {sample.source}'
    with scratch() as place:
        place.commit(sample.files | {"value": "1000\n"})
        settings = {"agent.command": edit, "gates": [gate]}
        place.create("warm", settings | {"metric.command": "cat value", "metric.exact": True})

        def tick() -> None:
            record = place.iterate("warm")
            assert record["outcome"] == "landed", record

        def own() -> None:
            place.run("sh", "-c", f"cd ../own; {edit}; {gate}")

        place.run("git", "clone", "-q", ".", "../own")
        pairs = [(timed(own), timed(tick)) for _ in range(rounds + 1)][1:]
    return [statistics.median(pair[side] for pair in pairs) for side in (0, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", metavar="LANGUAGE", default=[*SAMPLES])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    for language in options.languages:
        own, tick = medians(SAMPLES[language], options.rounds)
        print(f"{language}: own run {own:.2f} s, tick {tick:.2f} s, target {1.5 * own + 1:.2f} s")


if __name__ == "__main__":
    main()
