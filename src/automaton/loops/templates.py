"""Templates: folders with a `loop.json` and, if they wish, a prompt, fitted to a project."""

import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from automaton import paths
from automaton.errors import AutomatonError
from automaton.languages import (
    CACHES,
    SOURCE_SUFFIXES,
    find_build_commands,
    find_test_command,
    find_test_programs,
    run_to_the_end,
)
from automaton.languages.protocol import Source
from automaton.languages.python_commands import EXTENSIONS, pytest_command
from automaton.languages.ruff_settings import SELECTION, ruff_settings
from automaton.loops import schema
from automaton.loops.definition import Definition
from automaton.loops.found_metrics import with_benchmark, with_mutants
from automaton.loops.loop_json import Raw, parse_definition, read_raw
from automaton.loops.standards import require_linter, with_standards
from automaton.system.git.project import Project
from automaton.system.git.running import split_paths
from automaton.system.names import Names
from automaton.system.workspace import literal_pattern

_NO_BENCHMARK = (
    ", as the project has no benchmark for pytest-benchmark, Go, cargo or Vitest",
    '\nOr have an agent write one: --goal "make parsing faster" in place of --from-template',
)


class About(Struct, frozen=True, forbid_unknown_fields=True):
    """`about.json`: what a template says of itself."""

    needs: dict[str, str] = {}
    """The keys that the user has to set, each with an example."""
    reads: list[str] = []
    """The kinds of file of which its metric needs one."""
    gate: Literal["passes", "may-fail", "may-be-empty"] = "passes"
    """What it takes the project's tests to do before any change."""
    is_for: str = ""
    """The case that it is meant for, if no look at a project can tell that it fits."""
    finds_benchmark: bool = False
    """Whether the project's own benchmarks are the metric, if none is named."""
    seeded: bool = False
    """Whether it counts on the user's command to read `AUTOMATON_SEED`."""
    gaming: list[str] = []
    """How its metric could be gamed, and what stands in the way."""


def about(folder: Path) -> About:
    path = folder / "about.json"
    raw = read_raw(path) if path.is_file() else {}
    return schema.convert(raw, About, str(path), "Correct the file.")


@dataclass(frozen=True)
class Template:
    folder: Path
    built_in: bool

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def about(self) -> About:
        return about(self.folder)

    def read(self) -> Raw:
        return read_raw(self.folder / "loop.json")


def built_in_templates() -> list[Template]:
    files = sorted((paths.templates_dir() / "loops").glob("*/loop.json"))
    return [Template(file.parent, built_in=True) for file in files]


def find_template(name: str) -> Template:
    known = {template.name: template for template in built_in_templates()}
    if name in known:
        return known[name]
    folder = Path(name).expanduser()
    if (folder / "loop.json").is_file():
        return Template(folder.resolve(), built_in=False)
    raise AutomatonError(
        f"{name} is neither a built-in template nor a folder with a loop.json.",
        f"Choose one of {', '.join(known)}; `automaton --list-templates` describes them.",
    )


def tailor(raw: Raw, repo: Project, commit: str) -> Raw:
    """A built-in template, fitted to the project."""
    fitted, source = dict(raw), source_of(repo, commit, raw)
    if "gates" not in raw and (command := find_test_command(source)):
        fitted["gates"] = [command]
    if "setup" not in raw and (builds := find_build_commands(source)):
        fitted["setup"] = builds
    if programs := find_test_programs(source):
        folder = PurePosixPath(raw.get("directory", ""))
        sealed = (literal_pattern(str(folder / name)) for name in programs)
        fitted["sealed"] = [*raw.get("sealed", ()), *sealed]
    if "copy" not in raw and (patterns := files_to_copy(repo, commit)):
        fitted["copy"] = patterns
    if raw.get("agent", {}).get("name") == "ruff":
        settings = ruff_settings(lambda path: source.read(path) or repo.read(commit, path))
        command = SELECTION.sub(
            lambda found: (
                found[1] + (",".join(filter(settings.allows, found[2].split(","))) or found[2])
            ),
            raw["metric"]["command"],
        )
        fitted["metric"] = raw["metric"] | {"command": command}
    return with_standards(with_mutants(fitted, source), source, source_of(repo, commit))


def complete(template: Template, raw: Raw, repo: Project, commit: str) -> Raw:
    """The definition with the user's settings in, if it lacks nothing that the template needs.

    `@TESTS@` stands for the first gate and `@METRIC@` for the metric's command: as they are when
    alone, and as one quoted word inside another command.
    """
    facts = template.about
    if facts.finds_benchmark and not _lookup(raw, "metric.command"):
        raw = with_benchmark(raw, source_of(repo, commit, raw), template.read())
    if facts.gate == "may-be-empty" and not raw.get("gates"):
        raw = raw | {"gates": [f"{pytest_command(source_of(repo, commit, raw))} || test $? = 5"]}
    _require_values(template, raw, [*source_of(repo, commit, raw).files])
    # A gate of the wrong type is reported here, in the usual words, before it is built upon.
    definition = parse_definition(raw, raw["name"], "The definition")
    require_linter(definition.metric.command, definition.agent.name)
    if gates := definition.all_gates:
        tests = gates[0].command
        if facts.gate == "may-fail":
            tests = run_to_the_end(tests)
            tolerant = replace(gates[0], command=f"{tests} || true")
            raw = raw | {"gates": msgspec.to_builtins([tolerant, *gates[1:]])}
        raw = _filled(raw, "@TESTS@", tests)
    if command := _lookup(raw, "metric.command"):
        raw = _filled(raw, "@METRIC@", str(command))
    if left := re.search("@(TESTS|METRIC)@", json.dumps(raw)):
        key = "gates" if left[1] == "TESTS" else "metric.command"
        raise _lacks(template, key, "COMMAND")
    return raw


def cautions(folder: Path, definition: Definition, scripts: Iterable[bytes]) -> list[str]:
    """Which guard of its template a loop lacks. `scripts` are those that its commands run."""
    texts = chain([(definition.metric.command or "").encode()], scripts)
    if about(folder).seeded and not any(b"AUTOMATON_SEED" in text for text in texts):
        return [
            "The benchmark does not seem to read $AUTOMATON_SEED, so a change that remembers its "
            "answers would look fast. Draw its input from that number."
        ]
    return []


def _require_values(template: Template, raw: Raw, files: list[str]) -> None:
    facts = template.about
    for key, example in facts.needs.items():
        if not _lookup(raw, key):
            is_sought = facts.finds_benchmark and key == "metric.command"
            raise _lacks(template, key, example, *(_NO_BENCHMARK if is_sought else ()))
    own_metric = _lookup(raw, "metric.command") == _lookup(template.read(), "metric.command")
    if facts.reads and own_metric and not any(name.endswith(tuple(facts.reads)) for name in files):
        why = f", as its own metric reads only {', '.join(facts.reads)} files"
        raise _lacks(template, "metric.command", "./measure.sh", why)


def _lacks(
    template: Template, key: str, example: str, why: str = "", otherwise: str = ""
) -> AutomatonError:
    return AutomatonError(
        f"The template {template.name} needs a value for {key}{why}. Nothing was created.",
        f"Add it, such as: --set {shlex.quote(f'{key}={example}')}{otherwise}",
    )


def _filled(value: Any, mark: str, command: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, mark, command) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, mark, command) for item in value]
    if isinstance(value, str):
        return command if value == mark else value.replace(mark, shlex.quote(command))
    return value


def _lookup(raw: Raw, key: str) -> object:
    value: object = raw
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


_NOT_WORTH_COPYING = re.compile(
    r"(^|/)(\.[^/]*|[^/]*\.egg-info)(/|$)|\.(pyc|log|swp|orig|pem|key)$|~$"
)


def files_to_copy(project: Project, commit: str) -> list[str]:
    """Patterns for the ignored files under the source folders, such as `_version.py`."""
    paths = map(PurePosixPath, project.files(commit))
    sources = {path.parent for path in paths if path.suffix in SOURCE_SUFFIXES} - {PurePosixPath()}
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    groups: dict[str, list[str]] = {}
    built = EXTENSIONS if find_build_commands(source_of(project, commit)) else ()
    for name in split_paths(project.git("ls-files", *options).stdout):
        path = PurePosixPath(name)
        folder = next((parent for parent in path.parents if parent in sources), None)
        worthless = _NOT_WORTH_COPYING.search(name) or Names(CACHES).match(name)
        if folder and not worthless and not name.endswith(("/", *built)):
            pattern = f"{literal_pattern(str(folder))}/**/*{path.suffix}"
            groups.setdefault(pattern, []).append(literal_pattern(name))
    return [
        pattern
        for wide, names in groups.items()
        for pattern in ([wide] if len(names) > 3 and not wide.endswith("*") else names)
    ]


def source_of(project: Project, commit: str, raw: Raw | None = None) -> Source:
    """The project as the commands of the definition `raw` see it, from its `directory`."""
    folder = Definition(name="", directory=str((raw or {}).get("directory") or "")).folder
    files = [name.removeprefix(folder) for name in project.files(commit) if name.startswith(folder)]
    return Source(project.root / folder, files, lambda name: project.read(commit, folder + name))
