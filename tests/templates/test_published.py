"""Each template lands a change on a published project, taken from its source distribution.

The agent replays an edit that a model wrote for this test.
"""

import hashlib
import os
import shlex
import subprocess
import sys
import tarfile

import pytest

from tests.support import Project

pytestmark = pytest.mark.slow

RELEASES = {
    "inflection-0.5.1": "1a29730d366e996aaacffb2f1f1cb9593dc38e2ddd30c91250c6dde09ea9b417",
    "toolz-0.10.0": "08fdd5ef7c96480ad11c12d472de21acd32359996f69a5259299b540feba4560",
    "toolz-0.12.1": "ecca342664893f177a13dac0e6b41cbd8ac25a358e5f215316d43e2100224f4d",
}
INFLECTION = "inflection/__init__.py"
BENCHMARK = """import os, random, zlib
import inflection

draw = random.Random(os.environ.get("AUTOMATON_SEED"))
words = ["post", "octopus", "sheep", "matrix", "category", "person", "bus", "analysis"]
nouns = [inflection.pluralize(draw.choice(words)) for _ in range(5000)]
print(zlib.crc32(" ".join(map(inflection.singularize, nouns)).encode()))
"""


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    python = folder / "tools" / "bin" / "python"
    subprocess.run(
        [sys.executable, "-m", "uv", "venv", "-q", "--seed", folder / "tools"], check=True
    )
    wanted = [release.replace("-", "==") for release in RELEASES]
    for requirement in wanted:
        options = ["-q", "--no-deps", "--no-binary", requirement.partition("=")[0], "-d", folder]
        subprocess.run([python, "-m", "pip", "download", *options, requirement], check=True)
    return folder


@pytest.fixture
def published(downloads, tmp_path):
    def unpack(release, files=None):
        archive = downloads / f"{release}.tar.gz"
        assert hashlib.sha256(archive.read_bytes()).hexdigest() == RELEASES[release]
        with tarfile.open(archive) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / member.name).write_bytes(tar.extractfile(member).read())
        return Project(tmp_path / release, files or {})

    return unpack


def between(project, path, start, end):
    text = (project.path / path).read_text()
    return text[text.index(start) : text.index(end, text.index(start))]


def create(project, template, path, old, new, *setting):
    """The loop, as its user makes it, with an agent that puts `new` in the place of `old`."""
    text = (project.path / path).read_text() if old else ""
    assert text.count(old) == 1
    project.write({path: text.replace(old, new)})
    project.git("add", "-A")
    patch = project.path.with_name("edit.patch")
    project.git("diff", "--cached", f"--output={patch}")
    project.git("reset", "-q", "--hard")
    agent = f"printf %s {shlex.quote(patch.read_text())} | git apply"
    options = [word for value in (f"agent.command={agent}", *setting) for word in ("--set", value)]
    plan = project.run("--create-loop", "demo", "--from-template", template, "--trust", *options)
    assert "Every tick will fail" not in plan.stdout and "did not notice" not in plan.stdout


def lands(project):
    record = project.ends("landed")
    prompt = (project.logs() / "1/prompt.md").read_text()
    print(os.environ["PYTEST_CURRENT_TEST"], record["metric"], record["tests"])
    return record["metric"], prompt


def test_speed(published):
    project = published("inflection-0.5.1", {"bench.py": BENCHMARK})
    old = between(project, INFLECTION, "    for inflection in UNCOUNTABLES", "\n\ndef tableize")
    new = """    if _compiled(r'(?i)\\b(%s)\\Z' % '|'.join(UNCOUNTABLES)).search(word):
        return word

    for rule, replacement in SINGULARS:
        if _compiled(rule).search(word):
            return _compiled(rule).sub(replacement, word)
    return word


_PATTERNS: 'dict[str, re.Pattern[str]]' = {}


def _compiled(rule: str) -> 're.Pattern[str]':
    if rule not in _PATTERNS:
        _PATTERNS[rule] = re.compile(rule)
    return _PATTERNS[rule]
"""
    create(project, "speed", INFLECTION, old, new, "metric.command=python3 bench.py")
    metric, prompt = lands(project)
    assert metric["gain"] > 0 and metric["pairs"] > 1
    assert "singularize (5,000 calls" in prompt


def test_coverage(published):
    project = published("inflection-0.5.1")
    test = "import inflection\n\n\ndef test_no_rule(monkeypatch):\n"
    test += "    monkeypatch.setattr(inflection, 'PLURALS', [])\n"
    test += "    assert inflection.pluralize('post') == 'post'\n"
    create(project, "coverage", "test_rules.py", "", test)
    metric, prompt = lands(project)
    assert metric["after"] > metric["before"]
    assert "unchecked, at lines" in prompt


def test_types(published):
    project = published("toolz-0.12.1")
    new = "from typing import Callable, Type\n\n\n"
    new += "def raises(err: Type[BaseException], lamda: Callable[[], object]) -> bool:"
    create(project, "types", "toolz/utils.py", "def raises(err, lamda):", new)
    metric, prompt = lands(project)
    assert metric["after"] == metric["before"] - 1
    assert "no-untyped-def" in prompt


def test_complexity(published):
    project, path = published("toolz-0.12.1"), "toolz/itertoolz.py"
    old = between(project, path, "    if left_default == no_default and", "\n\ndef diff")
    new = """    seen_keys = set()
    for item in rightseq:
        key = rightkey(item)
        if key in d:
            seen_keys.add(key)
            for left_match in d[key]:
                yield (left_match, item)
        elif left_default != no_default:
            yield (left_default, item)

    if right_default != no_default:
        for key, matches in d.items():
            if key not in seen_keys:
                for match in matches:
                    yield (match, right_default)
"""
    create(project, "complexity", path, old, new)
    metric, prompt = lands(project)
    assert metric["after"] < metric["before"]
    assert "join has complexity 24" in prompt


def test_fix_tests(published):
    """This release came out before Python 3.11, and some of its tests fail there."""
    project, old = published("toolz-0.10.0"), "        self.has_location = False\n"
    new = f"{old}        self._uninitialized_submodules = []\n"
    create(project, "fix-tests", "tlz/_build_tlz.py", old, new)
    metric, prompt = lands(project)
    assert metric["after"] == metric["before"] - 1
    assert "test_tlz" in prompt


def test_size(published):
    project = published("inflection-0.5.1")
    old = '"{}{}".format(number, ordinal(number))'
    create(project, "size", INFLECTION, old, "str(number) + ordinal(number)")
    metric, _ = lands(project)
    assert metric["after"] < metric["before"]


def test_tasks(published):
    project, old = published("inflection-0.5.1"), "_irregular('zombie', 'zombies')"
    create(project, "tasks", INFLECTION, old, f"{old}\n_irregular('goose', 'geese')")
    check = "python3 -c \"import inflection; assert inflection.pluralize('goose') == 'geese'\""
    project.run("--add-task", "demo", "The plural of goose is geese", "--check", check)
    _, prompt = lands(project)
    assert "The plural of goose is geese" in prompt and "AssertionError" in prompt


def test_metric(published):
    project = published("inflection-0.5.1")
    old = '"{}{}".format(number, ordinal(number))'
    metric = f"metric.command=grep -c '[.]format(' {INFLECTION}"
    create(project, "metric", INFLECTION, old, 'f"{number}{ordinal(number)}"', metric)
    metric, _ = lands(project)
    assert metric["after"] == metric["before"] - 1
