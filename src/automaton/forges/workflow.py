"""The workflow that runs a shared loop in GitHub Actions."""

import math
import re
from collections.abc import Collection
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from automaton import paths
from automaton.agents import clis
from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.system.git.project import Project
from automaton.system.text import fingerprint

_FORGE_TOKENS = {"GH_TOKEN", "GITHUB_TOKEN", "AUTOMATON_TOKEN", "GH_ENTERPRISE_TOKEN"}
_VENV = "python3 -m venv .venv && .venv/bin/pip install --quiet pytest"
_INSTALLS = (
    {
        "uv.lock": "pipx run uv sync --frozen",
        "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=true pipx run poetry install",
        "requirements.txt": f"{_VENV} --requirement requirements.txt",
        "pyproject.toml": f"{_VENV} --editable .",
        "setup.py": f"{_VENV} --editable .",
    },
    {
        "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
        "yarn.lock": "corepack yarn install --frozen-lockfile",
        "package-lock.json": "npm ci",
        "package.json": "npm install --no-package-lock",
    },
    {"go.mod": "go mod download"},
    {"Cargo.toml": "cargo fetch"},
    {"pom.xml": "mvn --batch-mode --quiet test"},
)
"""For each language, the command for the first of these files that the project has."""


def workflow_file(loop: Loop) -> Path:
    return loop.project / ".github" / "workflows" / f"automaton-{loop.name}.yml"


def secrets_of(definition: Definition) -> list[str]:
    """The variables that the loop passes on, which the repository has to hold."""
    passed = [name for name, value in definition.variables.items() if value is None]
    names = list(dict.fromkeys([*definition.agent.env, *passed]))
    if tokens := sorted(_FORGE_TOKENS.intersection(names)):
        raise AutomatonError(
            f"The loop passes {tokens[0]} to its commands, which could then write to the "
            "repository. Nothing was changed.",
            "Take it out of agent.env and env.",
        )
    return names


def public_source() -> str | None:
    """What pip can install this very Automaton from, if it came from a public address."""
    if not (paths.installation() / ".git").exists():
        return None
    clone = Project.containing(paths.installation())
    url = clone.config.get("remote.origin.url", "")
    return f"git+{url}@{clone.resolve('HEAD')}" if re.fullmatch(r"https://[\w./-]+", url) else None


def render_workflow(loop: Loop, definition: Definition, files: Collection[str]) -> str:
    folder, cli = definition.folder, clis().get(definition.agent.name or "")
    found = ((run for name, run in each.items() if folder + name in files) for each in _INSTALLS)
    templates = Environment(
        *("<%", "%>", "<=", "=>", "<#", "#>"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    seconds = 2 * definition.limits.iteration_seconds
    return templates.from_string(Path(__file__).with_suffix(".yml.j2").read_text("utf-8")).render(
        name=loop.name,
        cron=_cron(loop.name, definition.schedule.interval_seconds),
        minutes=min(math.ceil(seconds / 60) + 30, 360),
        permissions=_permissions(definition),
        source=public_source(),
        extras={"tune": ["optuna"], "acp": ["acp"]}.get(definition.agent.name or "", []),
        package=cli and cli.package,
        directory=folder.replace("${{", "") or ".",
        installs=[] if definition.setup else list(filter(None, (next(f, None) for f in found))),
        secrets=secrets_of(definition),
    )


def _permissions(definition: Definition) -> dict[str, str]:
    land, wanted = definition.land, {"contents": "write"}
    if land.pull_request:
        wanted |= {
            "pull-requests": "write",
            "checks": "read",
            "statuses": "read",
            "actions": "read",
        }
    if land.issues or land.label:
        wanted["issues"] = "write" if land.issues else "read"
    return wanted


def _cron(name: str, interval: int) -> str:
    """It may fire more often than the loop is due. GitHub is slowest on the hour."""
    minute = int(fingerprint(name, 4), 16) % 50 + 5
    if interval < 3600:
        step = max(n for n in (5, 10, 15, 20, 30) if n == 5 or n * 60 <= interval)
        return f"{minute % step}-59/{step} * * * *"
    hours = max(n for n in (1, 2, 3, 4, 6, 8, 12, 24) if n * 3600 <= interval)
    return f"{minute} { {1: '*', 24: '3'}.get(hours, f'*/{hours}') } * * *"
