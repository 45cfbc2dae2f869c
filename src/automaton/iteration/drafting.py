"""From a goal to a loop: the agent drafts a benchmark and a holdout, and Automaton tries them.

The benchmark becomes a commit on the loop's branch, so the user's checkout stays as it is. The
holdout goes to the loop's folder and never into git, where every workspace could read it.
"""

import dataclasses
import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from automaton.agents.calls.calling import call_agent
from automaton.agents.prompts.answers import Malformed, parse
from automaton.agents.prompts.rendering import render_role
from automaton.agents.protocol import Call
from automaton.checks.baseline.establishing import establish, rehearse
from automaton.checks.hooks import run_message_hooks, run_pre_commit
from automaton.checks.sealing.rules import Seals
from automaton.checks.size import screen
from automaton.errors import AutomatonError, CommandFailed
from automaton.iteration.admission import open_context
from automaton.iteration.agent_readiness import check_agent
from automaton.loops.definition import METER, Command, Definition
from automaton.loops.lifecycle import configure_loop
from automaton.loops.loop_json import read_raw, write_raw
from automaton.measure.calibration import calibrated
from automaton.queue.gating import keep_up
from automaton.queue.message import in_convention
from automaton.store.loop import Loop
from automaton.store.records import Cost, Ended, Failure, sum_costs
from automaton.system import files
from automaton.system.git.private import PrivateRepo
from automaton.system.text import listing, tail
from automaton.system.workspace import literal_pattern
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import prepare
from automaton.workspaces.shell import Shell

ATTEMPTS = 3
HOLDOUT = "automaton-holdout"
_SLOT = "draft"


class Answer(Struct, frozen=True):
    """What the agent says of the files that it has written."""

    metric: Command
    holdout: Command
    direction: Literal["lower", "higher"] = "lower"
    read: Literal["output", "cpu", "wall"] = "output"
    exact: bool = False
    same_behaviour: bool | None = None

    @property
    def keeps_behaviour(self) -> bool:
        return self.read != "output" if self.same_behaviour is None else self.same_behaviour


class Draft(Struct, frozen=True):
    commit: str
    benchmark: dict[str, str]
    holdout: dict[str, str]
    """The text of each file, by its path."""
    cost: Cost | None


def draft_judge(context: Context) -> Draft:
    """Give the loop a metric and a holdout that are known to run, and to be steady enough."""
    try:
        baseline = keep_up(context)[0]
        if problem := check_agent(context):
            raise problem
        establish(context, baseline)
        return _draft(context.logging_to(context.loop.logs(_SLOT)), baseline)
    except Ended as ended:
        cause = f"No benchmark was drafted ({ended.verdict.reason}), and nothing was created."
        raise AutomatonError(cause, ended.verdict.detail or "") from None
    finally:
        files.remove(context.loop.workspaces / _SLOT)


def _draft(context: Context, baseline: str) -> Draft:
    loop, existing = context.loop, set(context.repo.files(baseline))
    shell = prepare(context, _SLOT, baseline)
    given = read_raw(loop.definition_file)
    problem = cost = None
    for attempt in range(1, ATTEMPTS + 1):
        context.log.say(f"Drafting a benchmark and a holdout, attempt {attempt} of {ATTEMPTS}")
        prompt = render_role(context.definition, "draft.md.j2", holdout=HOLDOUT, problem=problem)
        reply = call_agent(Call(context, shell, prompt, 0, 1, "draft", lambda p: p not in existing))
        cost = sum_costs([cost, reply.cost])
        if reply.ended:
            raise reply.ended
        try:
            answer = parse(reply.text, Answer)
            benchmark, holdout = _written(
                context.definition, context.repo, shell, baseline, existing
            )
            commit = _commit(context, shell, baseline, benchmark)
            _require_label(answer, [context.repo.read(commit, path) for path in benchmark])
            # What an earlier attempt has set may not suit this one.
            write_raw(loop, given)
            if answer.keeps_behaviour:
                keep_behaviour(loop, answer.metric)
            _prove(
                context,
                _adopt(context.loop, context.definition, shell, answer, benchmark, holdout),
                commit,
                attempt,
            )
        except (Malformed, CommandFailed) as objection:
            context.log.say(f"The draft will not do. {(problem := str(objection))}")
            continue
        named = {f"{loop.candidate_refs}benchmark": commit}
        if not context.repo.swap(loop.branch, baseline, commit, "add the benchmark", named):
            raise Failure("conflict", f"{loop.branch} was moved meanwhile. Try again.")
        texts = {path: context.repo.read(commit, path) or b"" for path in benchmark}
        hidden = {path: (loop.folder / path).read_bytes() for path in holdout}
        return Draft(commit, _decoded(texts), _decoded(hidden), cost)
    raise AutomatonError(
        f"The agent's {ATTEMPTS} drafts would not do, and nothing was created. The last: {problem}",
        "Name the function or the workload in the goal, or bring your own benchmark with "
        "--set metric.command=COMMAND.",
    )


def keep_behaviour(loop: Loop, benchmark: str) -> None:
    """For a goal that leaves what the code does as it is. What the user has set stays."""
    given, command = read_raw(loop.definition_file), shlex.quote(benchmark)
    enabled = given.get("same_behaviour", {}).get("enabled", True)
    settings: dict[str, object] = {"same_behaviour.enabled": enabled}
    if enabled:
        settings["same_output"] = [f"{METER} results {command}"]
    settings["profile"] = f"{METER} profile {command}"
    configure_loop(loop, [f"{k}={json.dumps(v)}" for k, v in settings.items() if k not in given])


def _require_label(answer: Answer, files: list[bytes | None]) -> None:
    """Only on a `METRIC` line is the number left out of the output that has to stay the same."""
    is_labelled = any(b"METRIC" in (text or b"") for text in (answer.metric.encode(), *files))
    if answer.keeps_behaviour and answer.read == "output" and not is_labelled:
        raise Malformed("The benchmark has to print its number on a line such as `METRIC 12.5`.")


def _decoded(contents: dict[str, bytes]) -> dict[str, str]:
    return {path: content.decode(errors="replace") for path, content in contents.items()}


def _written(
    definition: Definition, repo: PrivateRepo, shell: Shell, baseline: str, existing: set[str]
) -> tuple[list[str], list[str]]:
    """The benchmark's files and the holdout's. What the agent did to other files is undone."""
    workspace = shell.workspace
    # An earlier attempt's snapshot is undone, so that its files are new again.
    workspace.git("read-tree", baseline)
    paths = [path for path in workspace.edited(shell.furnished) if path not in existing]
    seals = Seals.of(definition, repo, baseline)
    for path in paths:
        if objection := screen(workspace, baseline, path, definition.limits):
            raise Malformed(objection.detail)
        if not workspace.holds(path) or (workspace.tree / path).is_symlink():
            raise Malformed(f"{listing([path])} is not a plain file.")
        if seals.is_sealed(path, exists=False):
            raise Malformed(
                f"{listing([path])} is configuration or is loaded by itself. Remove it."
            )
    holdout = [path for path in paths if path.startswith(f"{HOLDOUT}/")]
    benchmark = [path for path in paths if path not in holdout]
    if not benchmark or not holdout:
        raise Malformed(f"It needs new files for the benchmark, and for the holdout in {HOLDOUT}/.")
    return benchmark, holdout


def _commit(context: Context, shell: Shell, baseline: str, benchmark: Sequence[str]) -> str:
    repo = context.repo
    summary = f"Add a benchmark for the loop {context.loop.name}\n\nIt judges that loop's changes."
    message = in_convention(summary, repo.subjects(baseline), "user", timed=False)
    tree = shell.workspace.snapshot(benchmark)
    commit = repo.commit(tree, [baseline], message, sign=False).id
    if hooked := run_pre_commit(context, baseline, commit):
        tree = hooked.workspace.snapshot(set(hooked.workspace.modified()) & set(benchmark))
    return repo.commit(tree, [baseline], run_message_hooks(context, baseline, commit, message)).id


def _adopt(
    loop: Loop,
    definition: Definition,
    shell: Shell,
    answer: Answer,
    benchmark: list[str],
    holdout: list[str],
) -> Definition:
    """Write the draft into the definition, where it binds once the user approves."""
    folder = loop.folder
    files.remove(folder / HOLDOUT)
    for path in holdout:
        source = Path(shell.workspace.tree, path)
        files.write_atomic(folder / path, source.read_bytes(), source.stat().st_mode & 0o700)
    settings = {
        "metric.command": answer.metric,
        "metric.direction": answer.direction,
        "metric.read": answer.read,
        "metric.exact": answer.exact,
        "holdout.command": answer.holdout,
        "holdout.files": [HOLDOUT],
        "holdout.read": answer.read,
        "sealed": [*definition.sealed, *map(literal_pattern, benchmark)],
    }
    return configure_loop(loop, [f"{k}={json.dumps(v)}" for k, v in settings.items()])


def _prove(context: Context, definition: Definition, commit: str, attempt: int) -> None:
    """Raises unless both commands run, the metric sees the source, and its noise is bearable."""
    trial = open_context(context.loop, definition, context.scope, context.log.say)
    if attempt > 1:
        # What is known of a definition is cached, and a new draft may keep the commands.
        trial = dataclasses.replace(trial, digest=f"{trial.digest} {commit}")
    seals = Seals.of(definition, trial.repo, commit)
    if not any(map(seals.may_change, trial.repo.files(commit))):
        raise Malformed(
            f"Nothing could change: what a command runs is sealed ({listing(seals.scripts)})."
        )
    rehearsal = rehearse(trial, commit)
    if rehearsal.problem:
        output = files.read_untrusted(trial.log.folder, "holdout/holdout.log", 2**16) or b""
        raise Malformed(f"{rehearsal.problem}\n{tail(output.decode(errors='replace'))}".strip())
    blind = [text for text in rehearsal.warnings if f"`{definition.metric.command}`" in text]
    if doubts := [*blind, *calibrated(trial, commit).warnings()]:
        raise Malformed(" ".join(doubts))
