"""`--run --observe`: watching the project run, and showing that nothing was changed meanwhile."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.healing.failure_summary import headline
from automaton.healing.soak import soak
from automaton.queue.branch import Branch
from automaton.store.log import export_record
from automaton.store.views import written_files
from automaton.system import files
from automaton.system.git.running import split_paths
from automaton.system.text import counted, duration, fingerprint, listing
from automaton.workspaces.context import Context

_SHOWN = 20


class Seen(Struct):
    severity: str
    times: int
    error: str
    at: str | None


class Observation(Struct):
    name: str
    command: str
    commit: str
    seconds: float
    findings: list[Seen]
    before: dict[str, str]
    after: dict[str, str]
    """A fingerprint of each thing that a loop could change."""
    unchanged: bool
    log: str


def observe(context: Context, seconds: float) -> Observation:
    """It calls no agent and files no task. The caller holds the tick's lock."""
    loop, definition = context.loop, context.definition
    gates = " && ".join(f"({gate.command}\n)" for gate in definition.all_gates)
    only = definition.all_gates[0].command if len(definition.gates) == 1 else gates
    if not (command := definition.soak.command or only):
        raise AutomatonError(
            f"{loop.name} has no soak.command and no gate, so there is nothing to observe.",
            "Say how the project is run: "
            f"{loop.command('configure-loop', '--set', 'soak.command=COMMAND')}.",
        )
    files.remove((context := context.logging_to(loop.logs("observed"))).log.folder)
    commit, before = Branch.of(context).latest(), _fingerprints(context)
    findings = [
        Seen(
            each.severity,
            each.times,
            headline(each.trace, 200),
            next(
                (f"{Path(f.file).name}:{f.line}" for f in each.trace.frames if not f.in_library),
                None,
            ),
        )
        for each in soak(context, commit, command, seconds)
    ]
    after, log = _fingerprints(context), str(context.log.folder / "soak.log")
    return Observation(
        loop.name, command, commit, seconds, findings, before, after, before == after, log
    )


def _fingerprints(context: Context) -> dict[str, str]:
    project, loop = context.repo.project, context.loop
    names = split_paths(project.git("ls-files", "-zco", "--exclude-standard").stdout)
    parts: dict[str, object] = {
        "your files": [(name, _stamp(project.root / name)) for name in names],
        "the index": project.git("ls-files", "-z", "--stage").stdout,
        "the refs": project.git("show-ref", "--head", check=False).stdout,
        "git's config": project.git("config", "--local", "-z", "--list").stdout,
        "the loop's definition": list(written_files(loop.folder)),
        "the loop's record": msgspec.json.encode(export_record(loop.store, lines=1)),
    }
    return {name: fingerprint(ascii(content)) for name, content in parts.items()}


def _stamp(path: Path) -> tuple[int, int] | None:
    """No write leaves the time of the last change as it was."""
    if not os.path.lexists(path):
        return None
    return files.changed_at(facts := path.lstat()), facts.st_size


def describe_observation(seen: Observation) -> str:
    lines = [
        f"Observed {seen.name} at {seen.commit[:12]} for {duration(seen.seconds)}: "
        f"{counted(len(seen.findings), 'finding')}."
    ]
    for each in seen.findings[:_SHOWN]:
        place = f" ({each.at})" if each.at else ""
        lines.append(f"  {each.severity:<8}{each.times:>5}x  {each.error}{place}")
    lines.append(f"The output is in {seen.log}.")
    if changed := [name for name, value in seen.before.items() if seen.after[name] != value]:
        lines.append(f"This is not as it was before: {listing(changed, 6)}.")
    else:
        lines.append(f"Nothing changed. The same before and after: {', '.join(seen.before)}.")
    return "\n".join(lines)
