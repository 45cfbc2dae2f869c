"""What `loop.json` may hold. These types drive validation, the JSON Schema and the reference."""

import json
import math
import posixpath
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from automaton.loops.agent_names import FREE_AGENTS, AgentName
from automaton.store.records import FailureKind

VERSION = 1
METER = '"$AUTOMATON_PYTHON" -P -m automaton.judge.meters'
"""How a definition calls the metrics that come with Automaton."""

Command = Annotated[str, Meta(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
Seconds = Annotated[float, Meta(gt=0, le=366 * 86400)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Version = Annotated[str, Meta(pattern=r"^\d+(\.\d+)*$")]
Amount = Annotated[float, Meta(ge=0)]


class Section(Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """A JSON object of the definition. The string after a key is its entry in the reference."""


class AgentSettings(Section, frozen=True):
    name: AgentName | None = None
    """Who does the work. The default is `command` if there is one, else `config.toml`'s agent."""
    command: Command | None = None
    """For the `command` agent. It gets the prompt on stdin."""
    model: str | None = None
    """The model that an agent CLI is asked for."""
    args: list[str] = []
    """More arguments for an agent CLI."""
    timeout_seconds: Seconds = 600
    """How long one call may take."""
    max_turns: Positive | None = None
    """How many turns one call may take."""
    env: list[str] = []
    """The names of variables to pass to the agent."""
    prices: dict[Literal["input", "output", "cache_read", "cache_write"], Amount] = {}
    """USD for a million tokens, by kind. Cached ones cost as much as `input` unless priced."""
    start_seconds: Seconds = 120
    """How long an agent CLI may take to give its first sign of life."""
    overage: bool = False
    """Whether to go on when a subscription's allowance is used up and further use is paid."""
    hosts: list[str] = field(default_factory=lambda: ["*"])
    """The hosts that an agent CLI may reach, beside its provider. New loops start with none."""
    readable: list[str] = field(default_factory=lambda: ["~"])
    """What an agent CLI may read of your home, beside toolchains. New loops start with nothing."""

    @property
    def is_free(self) -> bool:
        """Whether it is built in, reads no prompt and costs nothing. Such a one takes no tasks."""
        return self.name in FREE_AGENTS


class Gate(Section, frozen=True):
    command: Command
    """It has to exit 0."""
    junit: str | None = None
    """The JUnit XML file that the command writes, to be read test by test."""
    timeout_seconds: Seconds = 900
    """How long it may take."""


class Service(Section, frozen=True):
    command: Command
    """Runs in the foreground beside each gate, and is ended after it."""
    ready: Command | None = None
    """Exits 0 once the service answers. Without one, the gate starts at once."""
    name: str | None = None
    """What messages call it."""
    timeout_seconds: Seconds = 60
    """How long it may take to get ready."""


class Metric(Section, frozen=True):
    command: Command | None = None
    """Prints the number, or is itself what is timed."""
    direction: Literal["lower", "higher"] = "lower"
    """Which way is better."""
    timeout_seconds: Seconds = 600
    """How long one run may take."""
    read: Literal["output", "count", "cpu", "wall", "instructions"] = "output"
    """Where the number comes from."""
    pattern: str | None = None
    """A regular expression whose group is the number."""
    file: str | None = None
    """A file that the command writes, to be read in place of its output."""
    benchmark: str | None = None
    """Which of several named results counts. With `*` in it, the geometric mean of all matches."""
    exit_codes: tuple[int, ...] = (0,)
    """The exit codes of a good run."""
    exact: bool | None = None
    """Free of noise, so measured once. The default is true for `count` only."""
    min_gain: Amount | None = None
    """The smallest gain that lands, as a fraction. The default is 0.01, or 0 if exact."""
    target: float | None = None
    """The loop is done when the metric gets here."""
    resolution: Annotated[float, Meta(gt=0, lt=1)] = 0.03
    """The smallest gain worth searching for."""
    max_pairs: Positive = 200
    """The most pairs of runs for one verdict."""
    max_seconds: Seconds = 300
    """The most time for one verdict."""

    @property
    def is_exact(self) -> bool:
        return self.read == "count" if self.exact is None else self.exact

    @property
    def least_gain(self) -> float:
        if self.min_gain is not None:
            return self.min_gain
        return 0 if self.is_exact else 0.01

    @property
    def sign(self) -> int:
        """What a change of the value is multiplied by so that better is positive."""
        return 1 if self.direction == "higher" else -1

    def has_reached(self, value: float | None) -> bool:
        if self.target is None or value is None:
            return False
        return (value - self.target) * self.sign >= 0

    def is_at_floor(self, value: float | None) -> bool:
        return self.read == "count" and self.direction == "lower" and value == 0


class Guard(Metric, frozen=True):
    name: str | None = None
    """What messages call it."""
    tolerance: Amount = 0
    """How much worse than on the loop's first baseline it may get, as a fraction."""


class Holdout(Section, frozen=True):
    command: Command | None = None
    """A check that the agent never sees."""
    files: list[str] = []
    """Its files, which live in the loop's folder."""
    read: Literal["output", "count", "cpu", "wall", "instructions"] | None = None
    """Where its number, which has to get better too, comes from. The default is a `METRIC` line."""
    timeout_seconds: Seconds = 900
    """How long one run may take."""


class SameBehaviour(Section, frozen=True):
    enabled: bool = False
    """Whether a change for the metric has to leave all that a caller sees as it was."""
    challenge: bool | None = None
    """Whether a second agent call looks for a difference. The default is true for an agent CLI."""
    tolerance: Amount = 0
    """The relative error that is allowed in floats."""
    max_seconds: Seconds = 20
    """The most time for comparing one candidate's calls."""


class Standards(Section, frozen=True):
    tools: list[Command] = []
    """The project's linters, formatters and type checkers, such as `mypy --strict src`."""
    oldest: dict[Literal["Python", "Node", "Go", "Rust", "Java"], Version] = {}
    """The oldest supported version of each language, such as `{"Python": "3.9"}`."""
    guides: list[str] = []
    """The files that the agent is told to read first, such as `CONTRIBUTING.md`."""
    leave_foreign: bool = False
    """Whether vendored and generated files have to stay as they are."""


class Schedule(Section, frozen=True):
    interval_seconds: Annotated[int, Meta(ge=1, le=366 * 86400)] = 3600
    """The time between scheduled ticks."""
    window: str | None = None
    """The local times at which scheduled ticks work, such as `22:00-07:00`."""


class Limits(Section, frozen=True):
    iteration_seconds: Seconds = 3000
    """How long one iteration may take."""
    min_gap_seconds: Amount | None = None
    """The least time between unattended iterations. The default is 900, or a shorter interval."""
    per_hour: Positive | None = None
    """The most unattended iterations in an hour. The default is 4, or what the interval needs."""
    usd_per_day: Amount | None = 5
    """The most money in a day."""
    tokens_per_day: Count | None = None
    """The most tokens in a day."""
    calls_per_day: Count | None = None
    """The most agent calls in a day. The default is 24 for an agent CLI whose cost is unknown."""
    iterations: Count | None = None
    """The most iterations in the loop's life."""
    consecutive_failures: Positive | None = None
    """Halt after this many iterations in a row that failed, or broke a gate or a seal."""
    waiting: Positive | None = None
    """Unattended ticks spend nothing while this many changes wait. Templates set it to 20."""
    stall: Positive = 10
    """Back off after this many iterations without a landing."""
    rollbacks: Positive = 3
    """Halt after this many rollbacks."""
    file_bytes: Positive = 5_000_000
    """The largest file that a candidate may add, or grow a file by."""
    diff_lines: Positive = 20_000
    """The most lines that a candidate may add and remove."""
    kept_logs: Positive = 200
    """How many of the latest iterations keep their logs."""
    quota_reserve: Annotated[float, Meta(ge=0, lt=1)] = 0
    """The share of a subscription's allowance that is left for you, where the CLI reports it."""
    memory_bytes: Positive | None = None
    """The most memory for each confined command. The default follows from the machine's."""
    disk_bytes: Positive | None = None
    """The most that each confined command may write. The default follows from the free space."""


class Land(Section, frozen=True):
    mode: Literal["branch", "merge", "review"] = "branch"
    """`merge` also advances the base branch; `review` holds each change for `--apply`."""
    push: bool = False
    """Push the loop's branch."""
    pull_request: bool | Literal["each"] = False
    """`true` keeps one pull request up to date; `each` opens one for each change."""
    open_requests: Positive = 3
    """With `each`, the most pull requests that are open at once."""
    labels: list[str] = []
    """The labels of a new pull request."""
    reviewers: list[str] = []
    """Who is asked to review a new pull request: logins, or teams as `ORG/TEAM`."""
    draft: bool = False
    """Whether a new pull request is a draft."""
    label: str | None = None
    """Issues with this label, put there by someone with write access, become tasks."""
    issues: bool = False
    """Open an issue for each task and each run."""
    remote: Annotated[str, Meta(pattern=r"^\w[\w./-]*$")] = "origin"
    """The git remote to push to. Approving the loop confirms its address."""
    repository: Annotated[str, Meta(pattern=r"^([\w.:-]+/)?\w[\w.-]*/[\w.-]+$")] | None = None
    """The repository on the forge, as `[HOST/]OWNER/NAME`. The default is that of the remote."""


class Watch(Section, frozen=True):
    command: Command | None = None
    """Run on what landed. A failure rolls it back."""
    minutes: Amount = 15
    """For how long it is repeated."""
    interval_seconds: Seconds = 30
    """The pause between two runs."""
    timeout_seconds: Seconds = 300
    """How long one run may take. A run that takes longer has failed."""
    network: bool = True
    """Whether it has the network, which it needs to reach a service."""
    failures: Positive = 1
    """How many runs have to fail during one watch before the landing is rolled back."""


class Soak(Section, frozen=True):
    command: Command | None = None
    """Runs the project before an iteration that has no task. Its top finding becomes the task."""
    minutes: Annotated[float, Meta(gt=0, le=1440)] = 5
    """For how long it runs."""


class Evaluation(Section, frozen=True):
    every: Count = 10
    """For the self-improvement loop: iterations between exams; 0 is off."""
    target: str | None = None
    """The repository on a clone of which the exam is sat. The default is the bundled sample."""


class Healer(Section, frozen=True):
    every: Count = 5
    """Iterations between looks; 0 is off."""
    max_tasks: Annotated[int, Meta(ge=0, le=20)] = 3
    """The most tasks of the healer's that may be open or held at once."""


class FailureRule(Section, frozen=True):
    pattern: str
    """A regular expression, searched for in the reported text."""
    kind: FailureKind
    """What a failure that matches is."""


class Failures(Section, frozen=True):
    threshold: Positive = 5
    """How many reports in a row, with one signature, make a task."""
    quiet_seconds: Annotated[float, Meta(ge=0, le=3600)] = 10
    """How long the reports have to pause before a tick is triggered."""
    trigger: bool = True
    """Whether such a task triggers a tick. If not, it waits for the schedule."""
    rules: list[FailureRule] = []
    """Tried in order, before the built-in rules."""


class Supervise(Section, frozen=True):
    restarts: Positive = 5
    """More restarts than this within `window_seconds` are a crash loop."""
    window_seconds: Seconds = 60
    """The time in which restarts are counted."""
    landing_minutes: Amount = 15
    """A crash loop reverts a landing that is younger than this."""
    stop_seconds: Seconds = 10
    """How long the service has to end before it is killed."""
    read_traces: bool = True
    """Whether a trace on stderr is reported even though the service lives on."""


class SandboxSettings(Section, frozen=True):
    mode: Literal["auto", "required", "off"] = "auto"
    """`auto` goes on without a sandbox where there is none; `required` refuses."""
    network: bool = False
    """Whether gates and metrics have the network. `setup` always does; see also `agent.hosts`."""
    writable: list[str] = []
    """More folders that commands may write to."""


class Parameter(Section, frozen=True):
    file: str
    """A JSON, TOML or YAML file of the project."""
    key: str
    """The value's dotted path in that file, such as `model.layers.0.size`."""
    low: int | float | None = None
    """The least value. The default follows from the value in the file."""
    high: int | float | None = None
    """The greatest value. The default follows from the value in the file."""
    log: bool | None = None
    """Search on a logarithmic scale. The default is true for a wide or guessed range above 0."""
    step: int | float | None = None
    """The distance between the values that are tried."""
    choices: list[str | int | float | bool | None] = []
    """The values to choose from, in place of a range."""


class Tune(Section, frozen=True):
    parameters: list[Parameter] = []
    """What the `tune` agent varies. The default is each number and switch in its settings files."""


class Cluster(Section, frozen=True):
    address: str | None = None
    """The Dask scheduler on whose workers candidates are made and judged, as `tls://HOST:8786`."""
    ca_file: str | None = None
    """For TLS: the certificate of the authority that signed the cluster's."""
    cert_file: str | None = None
    """For TLS: this machine's certificate."""
    key_file: str | None = None
    """For TLS: this machine's private key."""
    wait_seconds: Seconds = 60
    """How long to wait for the scheduler, and for a worker while there is none."""


class Definition(Section, frozen=True, kw_only=True):
    version: Literal[1] = 1
    """The version of this format."""
    name: str
    """The same as the name of the loop's folder."""
    goal: str = ""
    """Prose for the agent."""
    base: str | None = None
    """The branch to follow. The default is the one checked out at creation."""
    shared: bool = False
    """Whether the loop lives in `land.remote`, so that any clone can carry on with it."""
    directory: str = ""
    """The part of a monorepo that the loop is for. Commands run there, and only it may change."""
    agent: AgentSettings = field(default_factory=AgentSettings)
    setup: list[Command] = []
    """Commands that prepare a workspace, run again when their inputs change."""
    env: dict[str, str | int | float | bool | None] | list[str] = []
    """Variables for `setup`, gates and metrics: `NAME=VALUE`, or a `NAME` of yours to pass on."""
    services: list[Service] = []
    """Commands that run beside the gates, on their loopback."""
    copy: list[str] = []
    """Ignored files of the checkout to bring into workspaces."""
    data: list[str] = []
    """Untracked files that commands train on. Workspaces get them from a fixed snapshot."""
    gates: list[Command | Gate] = []
    """Commands that have to pass."""
    same_output: list[Command] = []
    """Commands whose stdout has to be the same before and after."""
    same_behaviour: SameBehaviour = field(default_factory=SameBehaviour)
    standards: Standards = field(default_factory=Standards)
    profile: Command | None = None
    """A command whose output, on the baseline, goes into the prompt."""
    backlog: bool = False
    """With an empty queue, a planner turns the goal into tasks."""
    metric: Metric = field(default_factory=Metric)
    guards: list[Guard] = []
    """Metrics that must not get worse."""
    holdout: Holdout = field(default_factory=Holdout)
    allow: list[str] = []
    """What may change. The default is everything."""
    sealed: list[str] = []
    """What may not change, beside the default seals. `!path` lifts one of those."""
    candidates: Annotated[int, Meta(ge=1, le=64)] = 1
    """How many agents work side by side in one iteration."""
    strategy: Literal["direct", "planned"] = "direct"
    """`planned` adds research, plans and a critic."""
    families: list[str] = []
    """The approaches to which candidates are steered."""
    tune: Tune = field(default_factory=Tune)
    cluster: Cluster = field(default_factory=Cluster)
    schedule: Schedule = field(default_factory=Schedule)
    limits: Limits = field(default_factory=Limits)
    land: Land = field(default_factory=Land)
    watch: Watch = field(default_factory=Watch)
    soak: Soak = field(default_factory=Soak)
    evaluation: Evaluation = field(default_factory=Evaluation)
    healer: Healer = field(default_factory=Healer)
    failures: Failures = field(default_factory=Failures)
    supervise: Supervise = field(default_factory=Supervise)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)

    @property
    def all_gates(self) -> list[Gate]:
        return [Gate(command=gate) if isinstance(gate, str) else gate for gate in self.gates]

    @property
    def folder(self) -> str:
        """`directory` as a prefix of git's paths: empty, or with a slash at its end."""
        path = posixpath.normpath(self.directory.replace("\\", "/"))
        return "" if path == "." else f"{path}/"

    @property
    def variables(self) -> dict[str, str | None]:
        """`env`, in whichever form it was written. None stands for the user's own value."""
        if isinstance(self.env, list):
            parts = (entry.partition("=") for entry in self.env)
            return {name.strip(): value if sign else None for name, sign, value in parts}
        return {
            name: value if isinstance(value, str | None) else json.dumps(value)
            for name, value in self.env.items()
        }

    @property
    def judging_commands(self) -> list[str]:
        """The commands that decide on a candidate and that the agent may know."""
        measured = [metric.command for metric in (self.metric, *self.guards) if metric.command]
        return [*(gate.command for gate in self.all_gates), *self.same_output, *measured]

    @property
    def has_challenger(self) -> bool:
        """A `command` may know no role but its work, so it is asked only if the user says so."""
        wanted = self.same_behaviour.challenge
        is_on = self.agent.name != "command" if wanted is None else wanted
        return self.same_behaviour.enabled and is_on and not self.agent.is_free

    @property
    def min_gap(self) -> float:
        gap = self.limits.min_gap_seconds
        return min(900, self.schedule.interval_seconds) if gap is None else gap

    @property
    def per_hour(self) -> int:
        return self.limits.per_hour or max(4, math.ceil(3600 / self.schedule.interval_seconds))
