"""Which templates fit a project, and what each would start from. No code of the project's runs."""

import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.languages.tools.commands import parse_command
from automaton.languages.tools.counting import linters_of
from automaton.loops.definition import Definition
from automaton.loops.lifecycle import draft
from automaton.loops.loop_json import parse_definition
from automaton.loops.templates import Template
from automaton.store.loop import Loop
from automaton.store.wording import number
from automaton.system import process
from automaton.system.git.project import Project
from automaton.system.text import counted, listing, one_line

_COUNTING_SECONDS = 3
_UNITS = {"size": "tokens", "complexity": "branches above the limit"}
_LACK = re.compile(r"The template \S+ needs a value for (\w+(?:\.\w+)*)")
_METER = re.compile(r'"\$AUTOMATON_PYTHON" (-P -m automaton\.judge\.meters (\w+).*)')


class Fit(Struct, frozen=True):
    fits: bool
    note: str
    """What it starts from, or what it lacks."""


def project_at(folder: Path) -> Project | None:
    """If it is one in which a loop could be made."""
    try:
        project = Project.containing(folder)
    except AutomatonError:
        return None
    return project if project.resolve("HEAD") else None


def fits(templates: list[Template], project: Project, here: Path) -> list[Fit]:
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda each: _fit(each, project, here), templates))


def _fit(template: Template, project: Project, here: Path) -> Fit:
    if lack := template.about.is_for:
        return Fit(False, f"It is for {lack}.")
    loop = Loop(template.name, project.root)
    try:
        raw = draft(loop, project, here, template, ())
    except AutomatonError as error:
        why = str(error).partition(" Nothing was created.")[0].splitlines()[0]
        return Fit(False, _LACK.sub(r"Needs --set \1=VALUE", why))
    definition = parse_definition(raw, loop.name, "The definition")
    start = _start(definition, project.root / definition.folder)
    cost = "Free." if definition.agent.is_free else "Needs a coding agent."
    return Fit(True, f"{start} {cost}".strip())


def _start(definition: Definition, folder: Path) -> str:
    """Only what merely reads the source is counted. Other linters load the project's own code."""
    command = definition.metric.command or ""
    if not (meter := _METER.fullmatch(command)):
        return f"Measures `{one_line(command, 70)}`." if command else ""
    tools = list(dict.fromkeys(parse_command(each).tool.name for each in linters_of(command)))
    if meter[2] in _UNITS or tools == ["ruff check"]:
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        argv, variables = [sys.executable, *shlex.split(meter[1])], {**os.environ, "PATH": path}
        done = process.run(argv, cwd=folder, env=variables, timeout=_COUNTING_SECONDS)
        if done.ok and tools:
            return f"Starts from {counted(len(done.out.splitlines()), 'finding')} of ruff."
        if done.ok:
            return f"Starts from {number(float(done.out.split()[-1]))} {_UNITS[meter[2]]}."
    return f"Counts the findings of {listing(tools)}." if tools else ""


def offer(templates: list[Template], project: Project, here: Path) -> Template | None:
    """Ask at the terminal. None is a loop without a template."""
    fitting = zip(templates, fits(templates, project, here), strict=True)
    found = {template.name: (template, fit) for template, fit in fitting if fit.fits}
    page = click.HelpFormatter()
    with page.section("These templates fit the project"):
        rows = [(name, f"{t.read()['goal']} {fit.note}") for name, (t, fit) in found.items()]
        page.write_dl([*rows, ("none", "An empty loop, which you fill in.")])
    click.echo(page.getvalue(), err=True)
    choices = click.Choice([*found, "none"])
    default = "lint" if "lint" in found else "none"
    name = click.prompt("Which one", default, type=choices, show_choices=False, err=True)
    return found[name][0] if name in found else None
