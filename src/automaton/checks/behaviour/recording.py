"""Running the tests and the benchmark with a probe: what they reach, and how they call."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from automaton.checks.baseline.surveying import stamp
from automaton.languages import SELF_LOADING, is_source, run_to_the_end, words
from automaton.languages.replaying.protocol import Callee, Order, Program, Reach, Replayer
from automaton.loops.definition import Definition
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.metric import seeded
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS
from automaton.system import files
from automaton.system.names import Names
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.shell import Shell

T = TypeVar("T")
_MOST_BYTES, _MOST_SEEDS, _DEEPEST = 24 * 2**20, 90, 24
_NO_CODE = Names([*SELF_LOADING, *words(lambda each: each.configuration)])


class Recording(Struct, frozen=True):
    reached: set[str] = set()
    interpreter: str = ""
    """Empty if the commands ran none of the project's files under the probe."""
    import_path: list[str] = []
    callees: dict[str, Callee] = {}


_RECORDINGS = Cache("recording", Recording, kept=2)


def sources(context: Context, replayer: Replayer, commit: str) -> list[str]:
    """The benchmark's own script is a caller, like a test."""
    named = {
        posixpath.normpath(context.definition.folder + word)
        for word in re.findall(r"[\w./-]+", context.definition.metric.command or "")
    }
    is_timed = is_benchmark(context.definition)
    return [
        path
        for path in context.repo.files(commit)
        if path.endswith(replayer.suffixes) and is_source(path) and not _NO_CODE.match(path)
        if not (is_timed and path in named)
    ]


def is_benchmark(definition: Definition) -> bool:
    """An exact metric mostly reads the source, and runs none of it."""
    metric = definition.metric
    return bool(metric.command) and (not metric.is_exact or metric.read == "instructions")


def exercises(definition: Definition) -> list[tuple[str, float]]:
    """The commands that run the project's code, each with its time limit."""
    commands = [(run_to_the_end(g.command), g.timeout_seconds) for g in definition.all_gates]
    metric = definition.metric
    return [*commands, *[(str(metric.command), metric.timeout_seconds)] * is_benchmark(definition)]


def baseline_recording(context: Context, replayer: Replayer, commit: str) -> Recording:
    store = context.loop.store
    facts = (stamp(context), replayer.name, context.repo.tree(commit), _doubted(context))
    if (found := store.cached(_RECORDINGS, *facts)) is None:
        context.log.say(f"Recording how the tests call the {replayer.name} code")
        paths = sources(context, replayer, commit)
        shell = prepare(context, BASELINE_SLOT, commit)
        folder = _listen(context, replayer, shell, paths, calls=True)
        found = replace(_reach(shell, folder), callees=_callees(folder))
        store.cache(_RECORDINGS, found, *facts)
    return found


def reached_by_tests(
    context: Context, replayer: Replayer, commit: str, paths: list[str]
) -> set[str]:
    context.log.say("Finding which changed lines the tests run")
    shell = checkout(context, commit)
    return _reach(shell, _listen(context, replayer, shell, paths, calls=False)).reached


def install(replayer: Replayer, shell: Shell, marked: list[str]) -> Path:
    folder = shell.workspace.exchange / "probe"
    files.remove(folder)
    folder.mkdir()
    tree = shell.workspace.tree
    plain = [p for p in marked if files.is_inside(tree, p) and not (tree / p).is_symlink()]
    replayer.install(folder, tree, plain)
    return folder


def _doubted(context: Context) -> list[str]:
    named = context.loop.store.read(DOUBTS).named()
    return sorted({*named["flaky"], *named["failing"]})


def _listen(
    context: Context, replayer: Replayer, shell: Shell, paths: list[str], calls: bool
) -> Path:
    """Whether the commands pass under the probe does not matter: the gates have been judged."""
    folder = install(replayer, shell, paths)
    order = Order(root=str(shell.root), sources=paths, calls=calls, doubted=_doubted(context))
    (folder / "order.json").write_bytes(msgspec.json.encode(order))
    for command, seconds in exercises(context.definition):
        variables = {**shell.variables(shell.network), **shell.extra, **seeded(1)}
        watched = replayer.recorded(command, folder, variables)
        result = shell.run(watched, timeout=seconds, env=variables, served=True)
        context.log.command("recording.log", command, result)
    return folder


def _records(folder: Path, suffix: str, kind: type[T]) -> Iterator[T]:
    room = _MOST_BYTES
    for path in sorted(folder.glob(f"*.{suffix}")):
        content = files.read_untrusted(folder.parent, f"{folder.name}/{path.name}", room) or b""
        room -= len(content) * (suffix == "calls")
        for line in content.splitlines():
            with suppress(ValueError, RecursionError):
                yield msgspec.json.decode(line, type=kind)


def _reach(shell: Shell, folder: Path) -> Recording:
    reached: set[str] = set()
    import_path: dict[str, None] = {}
    interpreter, most = "", 0
    for each in _records(folder, "reach", Reach):
        reached.update(each.reached)
        import_path |= dict.fromkeys(_relative(shell, path) for path in each.import_path)
        if len(each.reached) > most:
            interpreter, most = _relative(shell, each.interpreter), len(each.reached)
    return Recording(reached, interpreter, list(import_path))


def _relative(shell: Shell, name: str) -> str:
    """Without mounts, each side has a root of its own."""
    path = Path(name)
    return path.relative_to(shell.root).as_posix() if path.is_relative_to(shell.root) else name


def _callees(folder: Path) -> dict[str, Callee]:
    found: dict[str, Callee] = {}
    for new in _records(folder, "calls", Callee):
        old = found.get(new.key, Callee(new.key))
        found[new.key] = replace(
            old if old.target or old.owner else new,
            refuses=sorted({*old.refuses, *new.refuses}),
            reaches=sorted({*old.reaches, *new.reaches}),
            seeds=[*old.seeds, *filter(_is_usable, new.seeds)][:_MOST_SEEDS],
        )
    return found


def _is_usable(seed: Program) -> bool:
    """A test of deep nesting would overflow the stack of whatever walks its argument."""
    level = [step.value for step in seed]
    for _ in range(_DEEPEST):
        level = [part for value in level for part in value.parts]
    return bool(seed) and not level
