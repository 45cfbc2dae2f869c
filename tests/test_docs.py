"""The manual's commands run, its links lead somewhere, and its reference is current."""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap

import pytest

from automaton.cli.main import load_verb, split_verb
from tests.support import AUTOMATON, ROOT, Project

PAGES = [ROOT / "README.md", *ROOT.glob("SECURITY.md"), *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = "# In a project"
FIRST_READ = ("tutorial", "set-up-a-loop", "review-and-merge")


def blocks(page):
    found = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return list(map(textwrap.dedent, found))


def runnable(page):
    return [block for block in blocks(page) if block.startswith(RUNNABLE)]


GUIDES = [
    pytest.param(page, id=page.name, marks=() if page.stem in FIRST_READ else pytest.mark.slow)
    for page in filter(runnable, PAGES)
]


@pytest.mark.parametrize("page", GUIDES)
@pytest.mark.long
def test_the_commands_of_a_guide_run(page, tmp_path, home):
    (home / "bin/automaton").write_text(f'#!/bin/sh\nexec {shlex.join(AUTOMATON)} "$@"\n')
    (home / "bin/automaton").chmod(0o755)
    shutil.copytree(ROOT / "templates/tour", tmp_path / "shipping")
    project = Project(tmp_path / "shipping", {".gitignore": "__pycache__/\n"})

    result = subprocess.run(
        ["sh", "-exc", "\n".join(runnable(page))],
        cwd=project.path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_other_command_has_a_real_verb_and_real_options(page):
    for block in blocks(page):
        for line in re.findall(r"^automaton (.*)", block.replace("\\\n", " "), re.MULTILINE):
            words = re.sub(r"""'[^']*'?|"[^"]*"?""", "x", line).split(" #")[0].split(" | ")[0]
            verb, rest = split_verb(words.split(" -- ")[0].split())
            options = {name for option in load_verb(verb).params for name in option.opts}
            assert {word for word in rest if word.startswith("--")} <= options | {"--help"}, line


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    def targets(page):
        links = re.findall(r"]\((?!http|#)([^)#]+)", page.read_text())
        return {(page.parent / link).resolve() for link in links}

    assert [path for page in PAGES for path in targets(page) if not path.exists()] == []
    assert set(PAGES[1:]) <= targets(PAGES[0])


def test_links_to_a_section_name_a_real_heading():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {link}#{anchor}"
        for page in PAGES
        for link, anchor in re.findall(r"]\((?!http)([^)#]*)#([^)]+)", page.read_text())
        if anchor not in anchors(page.parent / (link or page.name))
    ]
    assert broken == []


def test_the_tests_that_pages_run_exist():
    command = r"(?:scripts/test\.sh|bin/pytest) [^`#\n{]*(?=[`#\n])"
    commands = (found for page in PAGES for found in re.findall(command, page.read_text()))
    paths = re.findall(r" (tests/[\w./]+)", " ".join(commands))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_reference_is_current():
    argv = [sys.executable, ROOT / "scripts/generate_reference.py", "--check"]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
