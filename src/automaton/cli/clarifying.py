"""`--goal`: the template that a sentence asks for, and questions about one that is unclear."""

import re
from pathlib import Path

import click

from automaton.cli.choosing import fits
from automaton.cli.output import warn
from automaton.loops.templates import Template, find_template
from automaton.system.git.project import Project

MOST_QUESTIONS = 3
_SPEED = "speed"
_MEANINGS = {
    "fix-tests": r"(fix|mend|repair)\w* (\w+ ){0,3}(failing|broken|red) tests?|fix (the )?tests?$"
    r"|tests? (to )?(pass|green)",
    "coverage": r"coverage|(add|write|more) (\w+ )?tests|untested",
    "types": r"type (errors?|hints?|annotations?|check\w*)|mypy|pyright|tsc",
    "lint": r"lint\w*|ruff|eslint|clippy|flake8",
    "complexity": r"(?<!time )(?<!space )complex\w*|simplif\w*|simpler",
    "size": r"(less|shorter|smaller|shrink the) (source )?code|fewer lines"
    r"|code (size|shorter|smaller)",
    _SPEED: r"faster|quicker|speed|slow\w*|latency|cpu|performance",
}
_DIRECTION = re.compile(
    r"\b(less|fewer|lower|higher|smaller|larger|shorter|reduce|increase|raise|m(in|ax)imi[sz]e)\b"
)
# No template measures these, whatever else the goal mentions.
_OTHER_NUMBER = re.compile(r"\b(accura\w+|precision|recall|score|memory|throughput|loss|rate)\b")
_FILLER = frozenset(
    """a all app be better code codebase everything get go i improve improved is it its library
    make more much my of our please program project run runs should so the things this to too up
    want""".split()
)


def clarify(goal: str, project: Project, here: Path, questions: int) -> tuple[str, Template | None]:
    """The goal with the user's answers in it, and its template. None has a benchmark drafted.

    It asks at most so many `questions`, and none about a goal that is clear.
    """
    words = " ".join(re.findall(r"\w+", goal.lower()))
    meant = [name for name, pattern in _MEANINGS.items() if re.search(rf"\b({pattern})\b", words)]
    if _OTHER_NUMBER.search(words):
        return goal, None
    name = meant[0] if len(meant) == 1 else None
    is_vague = not name and (bool(meant) or not _DIRECTION.search(words))
    answers: list[str] = []
    if is_vague and questions:
        questions -= 1
        if not (name := _ask_measure(meant or list(_MEANINGS), project, here)):
            questions = _ask(
                "Which number, and which way is better?", "Measure", questions, answers
            )
    rest = re.sub(rf"\b({_MEANINGS[_SPEED]})\b", "", words).split()
    has_subject = not _FILLER.issuperset(rest)
    # The project's own benchmarks may never touch the part that the goal names.
    template = (
        _fitting(name, project, here) if name and not (name == _SPEED and has_subject) else None
    )
    if template:
        warn(f"The template {template.name} fits this goal.")
        return f"{goal.rstrip('.')}. {template.read()['goal']}", template
    if is_vague and name:
        answers.append(f"Measure: {'speed' if name == _SPEED else name}.")
    if not has_subject:
        questions = _ask("Which part of the project, or which workload?", "For", questions, answers)
    if is_vague:
        _ask("What must stay as it is?", "Keep", questions, answers)
    return "\n".join([goal, *answers]), None


def _fitting(name: str, project: Project, here: Path) -> Template | None:
    template = find_template(name)
    return template if fits([template], project, here)[0].fits else None


def _ask_measure(names: list[str], project: Project, here: Path) -> str | None:
    templates = list(map(find_template, names))
    found = zip(templates, fits(templates, project, here), strict=True)
    rows = [(t.name, t.read()["goal"]) for t, fit in found if fit.fits or t.name == _SPEED]
    page = click.HelpFormatter()
    with page.section("A loop needs one thing to measure"):
        page.write_dl([*rows, ("other", "Another number, for which the agent drafts a benchmark.")])
    click.echo(page.getvalue(), err=True)
    choices = click.Choice([*dict(rows), "other"])
    name = click.prompt(
        "What should get better", "other", type=choices, show_choices=False, err=True
    )
    return None if name == "other" else str(name)


def _ask(question: str, label: str, questions: int, answers: list[str]) -> int:
    """Returns how many questions are left. An empty answer leaves it to the agent."""
    if not questions:
        return 0
    if answer := click.prompt(
        question, "", show_default=False, prompt_suffix=" ", err=True
    ).strip():
        answers.append(f"{label}: {answer}")
    return questions - 1
