"""The other free agent: optuna's search over the numbers and choices in settings files."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from automaton.agents.protocol import Call, Reply
from automaton.agents.tuning import formats
from automaton.agents.tuning.space import (
    MOST_FOUND,
    Knob,
    found_in,
    holds_seed,
    knob_of,
    settings_files,
)
from automaton.agents.tuning.study import Settings, Study, Trial
from automaton.errors import AutomatonError
from automaton.loops.definition import Parameter
from automaton.store.database import Document
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.records import Cost
from automaton.system.files import is_inside
from automaton.system.git.running import split_paths
from automaton.system.text import listing

_FREE = Cost(0.0, 0)
_LARGEST_FILE = 2**20
_VERDICTS_READ = 50
_STUDY = Document("record/study", Study)


class TuneAgent:
    def work(self, call: Call) -> Reply:
        tree = call.shell.workspace.tree
        knobs = _find_knobs(call, tree)
        if not (settings := _next_trial(call, knobs)):
            return Reply("Every setting has been tried.", _FREE, exhausted=True)
        changed = [knob for knob in knobs if settings[knob.name] != knob.now]
        for file in {knob.file for knob in changed}:
            changes = {knob.key: settings[knob.name] for knob in changed if knob.file == file}
            try:
                (tree / file).write_bytes(formats.edit(file, _read(tree, file), changes).encode())
            except ValueError as error:
                raise _misfit(call.context.loop, f"{file} cannot be changed: {error}.") from None
        steps = (f"{k.key} {json.dumps(k.now)} -> {json.dumps(settings[k.name])}" for k in changed)
        subject = f"Tune {listing([knob.key for knob in changed], 3)}"
        return Reply(f"{subject}\n\n{', '.join(steps)}.", _FREE)


def require_optuna() -> None:
    if missing := [name for name in ("optuna", "tomlkit", "yaml") if not find_spec(name)]:
        raise AutomatonError(
            f"The tune agent needs {listing(missing)}, which this installation lacks.",
            "Run `automaton --update --extra optuna`, or `pip install 'automaton-loops[optuna]'`.",
        )


def _next_trial(call: Call, knobs: Sequence[Knob]) -> Settings | None:
    """The transaction lets each of an iteration's candidates see what the others have drawn."""
    loop, metric = call.context.loop, call.context.definition.metric
    with loop.store.editing(_STUDY) as study:
        if study.metric != (subject := f"{metric.direction} {metric.read} {metric.command}"):
            study.metric, study.trials = subject, []
        study.learn(history(loop, _VERDICTS_READ), call.iteration, metric.sign)
        origin = study.score_of({knob.name: knob.now for knob in knobs})
        settings = study.suggest(knobs, seed=call.iteration * 100 + call.candidate)
        if settings:
            study.trials.append(Trial(settings, call.iteration, call.candidate, origin))
    return settings


def _find_knobs(call: Call, tree: Path) -> list[Knob]:
    """What there is to tune. Raises if that is nothing, or not what the definition says."""
    require_optuna()
    context, definition = call.context, call.context.definition
    tracked = split_paths(call.shell.workspace.git("ls-files", "-z").stdout)
    if parameters := definition.tune.parameters:
        seeds = [parameter.key for parameter in parameters if holds_seed(parameter.key)]
        refusal = f"The tune agent does not vary {listing(seeds)}: a better seed is only luck."
        if len(seeds) == len(parameters):
            raise _misfit(context.loop, refusal)
        if seeds:
            context.log.warn(refusal)
        return [_named_knob(call, tree, tracked, p) for p in parameters if p.key not in seeds]
    files = settings_files(list(filter(call.may_change, tracked)), definition.allow)
    knobs = [knob for file in files for knob in found_in(file, _values(tree, file))]
    if not 0 < len(knobs) <= MOST_FOUND:
        where = listing(files) or "the JSON, TOML and YAML files that may change"
        raise _misfit(context.loop, f"The tune agent finds {len(knobs) or 'no'} values in {where}.")
    return knobs


def _named_knob(call: Call, tree: Path, tracked: Sequence[str], parameter: Parameter) -> Knob:
    file = parameter.file.removeprefix("./")
    if file not in tracked or not file.endswith(formats.SUFFIXES):
        raise _misfit(call.context.loop, f"{file} is no committed JSON, TOML or YAML file.")
    if not call.may_change(file):
        raise AutomatonError(
            f"{file} is sealed, or left out by `allow`, so it cannot be tuned.",
            f"Add it to `allow`, or lift its seal by adding `!{file}` to `sealed`.",
        )
    try:
        return knob_of(parameter, _values(tree, file))._replace(file=file)
    except ValueError as error:
        raise _misfit(call.context.loop, f"{parameter.key} in {file}: {error}.") from None


def _read(tree: Path, file: str) -> str:
    path = tree / file
    if not is_inside(tree, file) or path.is_symlink() or path.stat().st_size > _LARGEST_FILE:
        raise ValueError("it is a link, or larger than 1 MiB")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


def _values(tree: Path, file: str) -> dict[str, formats.Value]:
    try:
        return formats.values(file, _read(tree, file))
    except (ValueError, RecursionError) as error:
        raise AutomatonError(
            f"The tune agent cannot read {file}: {error}.",
            "Mend and commit the file, or leave it out with `allow` or `tune.parameters`.",
        ) from None


def _misfit(loop: Loop, cause: str) -> AutomatonError:
    example = 'tune.parameters=[{"file": "params.yaml", "key": "depth", "low": 1, "high": 20}]'
    command = loop.command("configure-loop", "--set", example)
    return AutomatonError(cause, f"Say what to tune, like this: {command}.")


AGENT = TuneAgent()
