"""The definition by which a commit is judged. All of it comes from the base, or from the user."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition, Holdout, SandboxSettings
from automaton.loops.directory import directory_for
from automaton.loops.loop_json import Raw, parse_definition, raw_from, read_raw, with_settings
from automaton.loops.templates import tailor
from automaton.loops.trust import is_trusted, require_approval
from automaton.store.loop import Loop
from automaton.system.git.project import Project

NAME = "judge"


def terms(
    project: Project, base: str, here: Path, loop: Loop | None, settings: Sequence[str]
) -> tuple[Definition, list[str]]:
    """The definition, and warnings of what was left out of it."""
    raw, warnings = _of_loop(project, base, loop) if loop else ({}, [])
    if not loop and here != project.root and here.is_relative_to(project.root):
        inside = PurePosixPath(here.relative_to(project.root).as_posix())
        raw["directory"] = directory_for(inside, project.files(base))
    raw = with_settings(raw, [each for each in settings if each.startswith("directory=")])
    place = {"directory": raw.get("directory", "")}
    raw = with_settings(tailor(place, project, base) | raw | {"name": NAME}, settings)
    definition = parse_definition(raw, NAME, "The definition")
    if not (definition.gates or definition.metric.command or definition.standards.tools):
        raise AutomatonError(
            f"No tests were found in {base[:12]}, so nothing could judge the change.",
            "Name the command that runs them: --set gates=COMMAND",
        )
    return replace(definition, holdout=Holdout()), warnings


def _of_loop(project: Project, base: str, loop: Loop) -> tuple[Raw, list[str]]:
    path = loop.definition_file.relative_to(project.root).as_posix()
    if (content := project.read(base, path)) is not None:
        raw = raw_from(content, source := f"{path} in {base[:12]}")
        definition = parse_definition(raw, loop.name, source)
        return (raw, []) if is_trusted(loop, definition) else _confined(raw, definition)
    if not loop.definition_file.exists():
        raise AutomatonError(
            f"Neither {base[:12]} nor the project has a loop called {loop.name}.",
            "See the loops with `automaton --status`, or leave out --loop.",
        )
    # The commit under judgement may have brought this file, and only an approval rules that out.
    raw = read_raw(loop.definition_file)
    require_approval(loop, parse_definition(raw, loop.name, path))
    return raw, []


def _confined(raw: Raw, definition: Definition) -> tuple[Raw, list[str]]:
    """One that is not approved here opens no folder, and gets no variable of the user's."""
    given, sandbox = definition.variables, definition.sandbox
    values = {name: value for name, value in given.items() if value is not None}
    closed = SandboxSettings("auto" if sandbox.mode == "off" else sandbox.mode, sandbox.network)
    if (values, closed) == (given, sandbox):
        return raw, []
    warning = (
        f"The loop {definition.name} is not approved here, so it runs in the sandbox, with none "
        "of your variables or folders."
    )
    confined = {"env": values, "sandbox": {"mode": closed.mode, "network": closed.network}}
    return raw | confined, [warning]
