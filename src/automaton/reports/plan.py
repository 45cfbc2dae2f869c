"""The plan: all that a definition would run, change, spend and send, for the user to approve."""

from msgspec import Struct

from automaton.agents.cli.reach import shows_home
from automaton.checks.baseline.establishing import Rehearsal
from automaton.checks.sealing.rules import DEFAULT_SEALS, Seals
from automaton.checks.stick.survey import describe_stick
from automaton.languages import words
from automaton.languages.python_commands import describe_python
from automaton.loops.agent_names import AGENT_CLIS, CODING_AGENTS
from automaton.loops.definition import Definition
from automaton.loops.templates import cautions, files_to_copy
from automaton.loops.trust import destination_of
from automaton.measure.build_step import steps
from automaton.reports.layout import Sheet, Styled
from automaton.store.doubts import describe_doubts
from automaton.store.local import Destination
from automaton.store.loop import Loop
from automaton.store.wording import describe_tests, number
from automaton.system.bounds import size
from automaton.system.git.repo import Listing, Repo
from automaton.system.sandbox.policy import Sandbox
from automaton.system.text import duration, listing
from automaton.workspaces.context import Context


class Plan(Struct):
    sections: dict[str, list[str]]
    warnings: list[str]
    rehearsal: Rehearsal | None
    destination: Destination | None = None


def plan_of(context: Context, commit: str, rehearsal: Rehearsal | None) -> Plan:
    definition, loop = context.definition, context.loop
    metric, window = definition.metric, definition.schedule.window
    cluster = definition.cluster.address
    found = rehearsal or Rehearsal()
    now = "" if found.value is None else f", now {number(found.value)} {found.unit or ''}".rstrip()
    own_prompt = f"told what {loop.prompt_file} says" if loop.prompt_file.exists() else None
    destination = destination_of(loop, definition)
    seals = Seals.of(definition, context.repo, commit)
    sections: dict[str, list[str | None]] = {
        "Goal": [definition.goal],
        "Agent": [*_agent(definition), None if definition.agent.is_free else own_prompt],
        "Directory": [definition.folder and f"{definition.folder}, where its commands run"],
        "Setup": [*definition.setup],
        "Variables": [
            f"{name}, with your value" if value is None else f"{name}={value}"
            for name, value in definition.variables.items()
        ],
        "Services": [
            each.command + (f"\nready when: {each.ready}" if each.ready else "")
            for each in definition.services
        ],
        "Copies": [*definition.copy, *(f"data: {name}" for name in definition.data)],
        "Gates": [
            *(gate.command for gate in definition.all_gates),
            f"now {describe_tests(found.tests)}" if found.tests else None,
            *describe_doubts(found.doubtful_tests),
        ],
        "Python": [_python(loop, definition)],
        "Metric": [
            metric.command,
            (build := steps(metric)[0]) and f"not timed, as it builds: {build}",
            metric.command and f"{metric.direction} is better{now}",
            "so the loop rests until there is something to count; "
            "`automaton --list-templates` shows other loops"
            if metric.is_at_floor(found.value)
            else None,
            *found.calibration,
        ],
        "Behaviour": _behaviour(definition, found),
        "Standards": _standards(definition),
        "Also runs": _other_commands(definition),
        "How often": [
            f"every {duration(definition.schedule.interval_seconds)}"
            + (f", during {window}" if window else "")
        ],
        "May change": [
            (", ".join(definition.allow) or "everything that is not sealed")
            + (f", in {definition.folder}" if definition.folder else "")
        ],
        "Metric loads": [*describe_stick(definition, context.repo, commit, seals.may_change)],
        "Sealed": _sealed(definition, seals),
        "May spend": [_spending(definition)],
        "Lands on": [_landing(context.loop, context.definition)],
        "Sends out": [
            *_sending(context.loop, context.definition, destination),
            cluster and f"the project, to the workers of {cluster}",
        ],
        "Sandbox": _sandbox(context.definition, context.sandbox),
        "Packaging": [None if definition.shared else _packaging(loop, context.repo, commit)],
    }
    shown = {title: [line for line in lines if line] for title, lines in sections.items()}
    warnings = [*context.log.warnings, *found.warnings, *_omissions(context, commit)]
    kept = {title: lines for title, lines in shown.items() if lines}
    return Plan(kept, warnings, rehearsal, destination)


def render_plan(plan: Plan) -> Styled:
    sheet = Sheet(label_width=12)
    for title, texts in plan.sections.items():
        for index, text in enumerate(texts):
            sheet.fact("" if index else title, _visible(text))
    for warning in plan.warnings:
        sheet.text(f"Warning: {warning}", style="warn")
    if plan.rehearsal and plan.rehearsal.problem:
        problem = f"Every tick will fail until this is mended. {plan.rehearsal.problem}"
        sheet.text(problem, style="bad")
    return sheet.done()


def _visible(text: str) -> str:
    """What is approved has to be seen whole, so control characters are spelled out, not dropped."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _agent(definition: Definition) -> list[str | None]:
    agent = definition.agent
    return [
        " ".join(filter(None, [agent.name or "none yet", agent.model, *agent.args])),
        agent.command if agent.name in ("command", "acp") else None,
        f"gets the variables {', '.join(agent.env)}" if agent.env else None,
        f"{definition.candidates} candidates side by side in each iteration"
        if definition.candidates > 1
        else None,
        "research, plans and a critic come first" if definition.strategy == "planned" else None,
        "may run on into paid overage" if agent.overage else None,
        f"leaves you {reserve:.0%} of a subscription, where the CLI reports its use"
        if (reserve := definition.limits.quota_reserve)
        else None,
    ]


def _python(loop: Loop, definition: Definition) -> str | None:
    return describe_python(
        loop.project / definition.folder, [gate.command for gate in definition.all_gates]
    )


def _behaviour(definition: Definition, found: Rehearsal) -> list[str | None]:
    if not (settings := definition.same_behaviour).enabled:
        return []
    return [
        "has to stay the same: each changed line has to run, and calls are compared for up to "
        + duration(settings.max_seconds),
        "one more agent call challenges each change that would land"
        if definition.has_challenger
        else None,
        *(f"not checked: {why}" for why in found.unchecked),
    ]


def _standards(definition: Definition) -> list[str | None]:
    standards = definition.standards
    return [
        *standards.tools,
        *(f"supports {name} {version}" for name, version in standards.oldest.items()),
        *(
            f"the agent is told of {name}"
            for name in standards.guides
            if not definition.agent.is_free
        ),
        "vendored and generated files are left alone" if standards.leave_foreign else None,
    ]


def _other_commands(definition: Definition) -> list[str | None]:
    is_metric = definition.profile and definition.profile == definition.metric.command
    commands = [
        *(("same output", command) for command in definition.same_output),
        *(("guard", guard.command) for guard in definition.guards),
        ("holdout", definition.holdout.command),
        ("profile", "the metric's command" if is_metric else definition.profile),
        (f"soak, for {duration(60 * definition.soak.minutes)}", definition.soak.command),
        ("exam, on a clone of", definition.evaluation.target),
        (
            "watch, with the network" if definition.watch.network else "watch",
            definition.watch.command,
        ),
    ]
    return [f"{role}: {command}" for role, command in commands if command]


def _sealed(definition: Definition, seals: Seals) -> list[str | None]:
    named = {pattern.removeprefix("/") for pattern in definition.sealed}
    own = [
        *(script for script in (*seals.scripts, *seals.present_programs) if script not in named),
        *definition.sealed,
    ]
    return ["existing tests", *DEFAULT_SEALS, ", ".join(dict.fromkeys(own))]


def _spending(definition: Definition) -> str:
    if definition.agent.is_free:
        return "nothing"
    limits = definition.limits
    caps = {
        "USD": limits.usd_per_day,
        "tokens": limits.tokens_per_day,
        "calls": limits.calls_per_day,
    }
    named = [f"{number(cap)} {unit}" for unit, cap in caps.items() if cap is not None]
    most = f"at most {' and '.join(named)} a day" if named else "without a limit"
    if named and definition.agent.name == "command" and limits.calls_per_day is None:
        return (
            f"{most}, of what the command reports in USAGE lines\n"
            "without a limit if it prints none; limits.calls_per_day would cap that"
        )
    return most


def _landing(loop: Loop, definition: Definition) -> str:
    return {
        "branch": f"{loop.branch}; {definition.base} changes only with {loop.command('apply')}",
        "merge": f"{loop.branch}, and at once on {definition.base} and its checkout",
        "review": f"{loop.branch}, each change only with {loop.command('apply', 'N')}",
    }[definition.land.mode]


def _sending(
    loop: Loop, definition: Definition, destination: Destination | None
) -> list[str | None]:
    if not destination:
        return []
    land = definition.land
    address = ", ".join(destination.urls) or "which does not exist yet"
    forge = destination.repository or "the forge, once land.repository says where"
    is_each = land.pull_request == "each"
    branches = f"{loop.branch}--N for each change" if is_each else loop.branch
    requests = f"up to {land.open_requests} pull requests" if is_each else "a pull request"
    return [
        f"the loop's record to {land.remote} ({address}), where it follows {definition.base}"
        if definition.shared
        else None,
        f"pushes {branches} to {land.remote} ({address}), and no commit of yours"
        if land.push or land.pull_request or definition.shared
        else None,
        f"{requests} on {forge}; reviews and failed checks there become tasks"
        if land.pull_request
        else None,
        f"an issue on {forge} for each task and each run" if land.issues else None,
        f"takes the issues on {forge} that are labelled {land.label} as tasks"
        if land.label
        else None,
    ]


def _sandbox(definition: Definition, sandbox: Sandbox) -> list[str | None]:
    settings = definition.sandbox
    if sandbox.name == "none":
        return ["none", *_reach(definition, sandbox), _bounds(definition)]
    return [
        f"{sandbox.name}; gates {'have the' if settings.network else 'have no'} network",
        f"may also write to {', '.join(settings.writable)}" if settings.writable else None,
        *_reach(definition, sandbox),
        _bounds(definition),
    ]


def _reach(definition: Definition, sandbox: Sandbox) -> list[str | None]:
    agent = definition.agent
    if agent.name == "command" and sandbox.name != "none":
        return ["the agent's command can reach any host, and read your home but for its keys"]
    if agent.name not in AGENT_CLIS:
        return []
    hosts = " and ".join(filter(None, ["only its provider", ", ".join(agent.hosts)]))
    hosts, gap = ("any host", None) if "*" in agent.hosts else (hosts, sandbox.passage_gap())
    places = " and ".join(filter(None, ["toolchains", ", ".join(agent.readable)]))
    return [
        f"the agent can reach {hosts} (agent.hosts)",
        gap and f"that is not fully enforced: {gap}",
        "nothing hides your home from the agent"
        if sandbox.name == "none"
        else "the agent can read your home, but for its keys (agent.readable)"
        if shows_home(agent)
        else f"of your home, the agent can read only {places} (agent.readable)",
    ]


def _bounds(definition: Definition) -> str | None:
    limits = {"memory": definition.limits.memory_bytes, "disk": definition.limits.disk_bytes}
    named = [f"{size(amount)} of {kind}" for kind, amount in limits.items() if amount]
    return f"each command gets {' and '.join(named)}" if named else None


def _packaging(loop: Loop, repo: Repo, commit: str) -> str | None:
    """Some build tools read only the `.gitignore` at the root, and would pack the loop's folder."""
    name, tracked = loop.ignore_file.parent.name, Listing(repo, commit)
    is_package = any(manifest in tracked for manifest in words(lambda each: each.packages))
    if not is_package or name.encode() in (repo.read(commit, ".gitignore") or b""):
        return None
    return f"add /{name}/ to .gitignore, to keep the loop's folder out of a source package"


def _omissions(context: Context, commit: str) -> list[str]:
    definition, loop = context.definition, context.loop
    warnings = []
    if not definition.agent.name:
        remedy = loop.command("configure-loop", "--set", "agent.name=NAME")
        choices = ", ".join(CODING_AGENTS)
        warnings.append(f"There is no agent, so ticks fail. Name one of {choices}: {remedy}.")
    if not definition.gates:
        remedy = loop.command("configure-loop", "--set", "gates=COMMAND")
        warnings.append(f"There is no gate, so nothing tests a change. Add one: {remedy}.")
    if not definition.copy and (patterns := files_to_copy(context.repo.project, commit)):
        warnings.append(
            f"Workspaces lack the ignored files {listing(patterns)}. "
            "If the commands need them, name them in `copy`."
        )
    scripts = Seals.of(definition, context.repo, commit).scripts
    texts = (context.repo.read(commit, name) or b"" for name in scripts)
    return warnings + cautions(loop.folder, definition, texts)
