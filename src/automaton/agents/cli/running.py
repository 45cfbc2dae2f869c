"""An agent CLI at work: started headless, read as it goes, and what its errors do to the tick."""

import json
import math
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from automaton.agents.calls.account import Account
from automaton.agents.calls.calling import wait_out
from automaton.agents.calls.session import Session, passed_variables
from automaton.agents.calls.variables import unset_variables
from automaton.agents.cli import guarding, keychain, startup
from automaton.agents.cli.adapter import Cli, Launch
from automaton.agents.cli.home import Home
from automaton.agents.cli.trouble import Trouble, meaning, reset_time
from automaton.agents.protocol import Call, Reply
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Ended, Failure, Skip
from automaton.system import files
from automaton.system.process import Result
from automaton.system.secrets import redact
from automaton.system.text import duration, listing, one_line, tail
from automaton.workspaces.context import Context

# Some CLIs retry for ever. Giving up costs nothing before the first answer, and its price after.
_FIRST_RETRIES = 3
_LATER_RETRIES = 6
_OF_A_PROXY = re.compile(r"\b(403|502)\b|proxy|tunnel|Automaton|disconnect", re.IGNORECASE)
_LONGEST_READ = 8 * 2**20


def run_cli(cli: Cli, call: Call) -> Reply:
    context = call.context
    program = startup.require_program(cli, context.loop, context.definition.agent)
    with startup.private_home(context, call.shell) as home, Session(call) as session:
        launch = _launch(call, session, home)
        start = startup.Start(cli, program, context, call.shell, launch)
        start.require_own_sandbox()
        run = _Run(session, start)
        with start.reach.opened() as way:
            result = session.run(
                start.command(*cli.arguments(launch)),
                run.read_line,
                lambda line: cli.read_error(line, session.account),
                env=start.variables,
                way=way,
                watch=run.watch,
                farewell=lambda: cli.cancel(launch),
            )
        ended, refusal = run.conclude(result), start.reach.refusal(context.loop)
        if refusal and refusal not in str(ended):
            session.warn(refusal.replace("\n", " "))
        return session.reply(ended)


def _launch(call: Call, session: Session, home: Home) -> Launch:
    definition, left = call.context.definition, session.booking.usd_left()
    turns = filter(None, (call.max_turns, definition.agent.max_turns))
    return Launch(
        definition.agent,
        home,
        call.shell.sandbox.name != "none",
        passed_variables(call.context.loop, call.context.definition),
        guard=guarding.guard_command(call.shell),
        tracked=guarding.write_rules(call),
        max_turns=min(turns, default=None),
        # Candidates work side by side, and each would else be free to spend all that is left.
        usd=None if left is None else left / (definition.candidates if call.role == "work" else 1),
    )


class _Run:
    def __init__(self, session: Session, start: startup.Start) -> None:
        self.session, self.start = session, start
        self.account: Account = session.account
        self.cli, self.launch, self.context = start.cli, start.launch, start.context
        self._began = time.monotonic()
        self._offsets: dict[Path, int] = {}

    def read_line(self, line: str) -> None:
        if self._read_event(line):
            self.account.started = True
        elif line.strip():
            self.account.log(line)

    def watch(self) -> Ended | None:
        """The reason to end it now, if there is one."""
        account, settings, most = self.account, self.launch.settings, self.launch.max_turns
        self._catch_up()
        if not account.started and time.monotonic() - self._began > settings.start_seconds:
            return Failure("timeout", "It did not start.")
        if account.finished:
            return None
        if account.overage and not settings.overage:
            return overage_ending(self.context.loop, self.context.definition, account.overage)
        if reserved := self._reserved():
            return reserved
        patience = _LATER_RETRIES if account.answers else _FIRST_RETRIES
        if account.trouble and (account.retries >= patience or account.trouble.resets):
            return Failure("agent", account.trouble.words)
        if most and len(account.answers) > most:
            return Failure("agent", f"{self.cli.name} used up its {most} turns (agent.max_turns).")
        return None

    def conclude(self, result: Result) -> Ended | None:
        """Why its work must not be judged. Its exit code proves nothing."""
        account, stopped = self.account, self.session.stopped
        self._catch_up()
        if result.excess:
            return stopped
        if not account.started and (stopped or result.timed_out):
            return self.start.hung(result.wall)
        if account.overage and not self.launch.settings.overage:
            stopped = overage_ending(self.context.loop, self.context.definition, account.overage)
        # Work that is finished is judged, and only the next call waits.
        stopped = self._reserved() or stopped
        if account.started:
            self.start.remember_version()
        if account.finished and not account.trouble:
            return self._note_success()
        if stopped and stopped.verdict.outcome == "skipped":
            return stopped
        if ending := self._cut_off():
            return ending
        if trouble := account.trouble:
            known = trouble._replace(status=trouble.status or account.status)
            return trouble_ending(self.cli, self.context, known)
        return stopped or self._died(result)

    def _reserved(self) -> Ended | None:
        """Wait for the reset of each allowance that is down to the share which the user keeps."""
        loop, now = self.context.loop, time.time()
        reserve = self.context.definition.limits.quota_reserve
        current = (a for a in self.account.allowances.values() if (a.resets or math.inf) > now)
        if not reserve or not (low := [a for a in current if round(a.used + reserve, 6) >= 1]):
            return None
        cause = (
            f"The subscription of {self.cli.name} is {max(a.used for a in low):.0%} used, and the "
            f"last {reserve:.0%} is kept for you (limits.quota_reserve)."
        )
        return wait_out(loop, "usage-limit", cause, max(a.resets or 0 for a in low), now)

    def _cut_off(self) -> Ended | None:
        """A CLI takes the proxy's own 403 or 502 for its provider's."""
        trouble, name = self.account.trouble or Trouble(""), self.cli.name
        said = f"{trouble.words} {trouble.status or self.account.status}"
        is_silent = meaning(trouble, time.time()) == "unreachable" or _OF_A_PROXY.search(said)
        if self.account.answers or not (is_silent or not trouble.words):
            return None
        if why := self.start.reach.unreached:
            return trouble_ending(self.cli, self.context, Trouble(f"Cannot connect to {why}"))
        if refusal := self.start.reach.refusal(self.context.loop):
            words = one_line(redact(trouble.words), 300)
            return Failure("agent", f"{name} got no answer from a model. {words}\n{refusal}")
        return None

    def _died(self, result: Result) -> Ended:
        name = self.cli.name
        if result.timed_out:
            took = duration(result.wall)
            return Failure("timeout", f"{name} timed out after {took} (agent.timeout_seconds).")
        # Once the model has spoken, stdout holds its words and those of files, and no CLI's error.
        words = tail(redact(result.err if self.account.started else result.err + result.out), 800)
        cause = f"It exited {result.code} with no result" + (f": {words}" if words else ".")
        if self.account.answers:
            return Failure("agent", f"{name} failed. {cause}")
        return trouble_ending(self.cli, self.context, Trouble(cause))

    def _note_success(self) -> Ended | None:
        session, call = self.session, self.session.call
        if session.cost.usd is None:
            session.warn(startup.unknown_cost(self.cli, self.context.definition))
        # A CLI reports the refusals of the seals among its own.
        sealed, denied = set(guarding.refused_paths(call)), []
        for denial in self.account.denied:
            path = denial.partition(" ")[2].removeprefix(f"{call.shell.root}{os.sep}")
            if path in sealed or self.launch.tracked.get(path) is False:
                sealed.add(path)
            else:
                denied.append(denial)
        if sealed:
            names = listing(sorted(sealed))
            session.warn(f"The agent was kept from changing what is sealed: {names}.")
        if not denied:
            return None
        words = f"{self.cli.name} was denied {listing(denied)}"
        if call.role == "work" and not call.shell.workspace.edited(call.shell.furnished):
            remedy = f"Allow that in {self.cli.name}'s settings, or through agent.args."
            return Failure("agent", redact(f"{words}, and changed nothing.\n{remedy}"))
        session.warn(f"{words}.")
        return None

    def _catch_up(self) -> None:
        home = self.launch.home
        for loan in home.loans:
            loan.settle(answered=bool(self.account.answers))
        for path in home.path.glob(self.cli.journal) if self.cli.journal else ():
            with suppress(OSError):
                self._read_journal(path)

    def _read_journal(self, path: Path) -> None:
        root, offset = self.launch.home.path, self._offsets.get(path, 0)
        if not files.is_inside(root, os.path.relpath(path, root)) or path.is_symlink():
            return
        if path.is_file() and path.stat().st_size > offset:
            with path.open("rb") as file:
                file.seek(offset)
                chunk = file.read(_LONGEST_READ)
            whole = chunk.rfind(b"\n") + 1 or (len(chunk) if len(chunk) == _LONGEST_READ else 0)
            self._offsets[path] = offset + whole
            for line in chunk[:whole].split(b"\n"):
                self._read_event(line.decode(errors="replace"))

    def _read_event(self, line: str) -> bool:
        """Say whether it was an event. A new release's unknown one must not end the reading."""
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            return False
        with suppress(LookupError, TypeError, AttributeError, ValueError, OverflowError):
            self.cli.read(event, self.account)
        return isinstance(event, dict)


def trouble_ending(cli: Cli, context: Context, trouble: Trouble) -> Ended:
    loop, now = context.loop, time.time()
    words, kind = one_line(redact(trouble.words), 900), meaning(trouble, now)
    if trouble.status and str(trouble.status) not in words:
        words += f" (HTTP {trouble.status})"
    match kind:
        case "usage-limit":
            cause = f"{cli.name} has met a usage limit: {words}"
            return wait_out(loop, kind, cause, reset_time(trouble, now), now)
        case "overloaded":
            cause = f"The provider of {cli.name} is turning calls away: {words}"
            return wait_out(loop, kind, cause, None, now)
        case "auth":
            return Failure(
                "auth", f"{cli.name} is not logged in: {words}\n{login_remedy(cli, context)}"
            )
        case "unreachable":
            remedy = "Check the network, and that the server in its settings is running."
            return Failure("agent", f"{cli.name} cannot reach its model: {words}\n{remedy}")
        case "budget":
            cause = f"{cli.name} has spent its share of today's money (limits.usd_per_day)"
            return Skip("budget", f"{cause}: {words}")
    return Failure("agent", f"{cli.name} failed: {words}")


def overage_ending(loop: Loop, definition: Definition, limit: Trouble) -> Ended:
    cause = (
        f"The subscription of {definition.agent.name} is used up, and more would be paid "
        f"overage. Allow that with {loop.command('configure-loop', '--set', 'agent.overage=true')}."
    )
    return wait_out(loop, "usage-limit", cause, limit.resets, time.time())


def token_remedy(loop: Loop) -> str:
    return (
        "Ticks are kept out of the Keychain, so they need a long-lived token. Make one with "
        f"`claude setup-token`, and paste it when {loop.command('doctor')} asks."
    )


def login_remedy(cli: Cli, context: Context) -> str:
    loop, definition = context.loop, context.definition
    schedule = loop.command("install-schedule")
    if unset := unset_variables(loop, definition):
        return (
            f"agent.env names {', '.join(unset)}, which this tick does not have. "
            f"For scheduled ticks, run {schedule} from a terminal where it is set."
        )
    if named := [key for key in cli.keys if key in definition.agent.env]:
        return f"Check the value of {named[0]}. After a change, run {schedule} again."
    if not cli.keys:
        naming = loop.command("configure-loop", "--set", "agent.env=VARIABLE")
        return f"Log in with {cli.log_in}, or pass on the variable that has its key: {naming}."
    if keychain.VARIABLE in cli.keys and keychain.kept_token():
        return (
            f"Make a new token with `claude setup-token`, and save it in {keychain.token_file()}."
        )
    if keychain.VARIABLE in cli.keys and keychain.is_in_use():
        return token_remedy(loop)
    present = [key for key in cli.keys if key in os.environ]
    naming = loop.command("configure-loop", "--set", f"agent.env={(present or cli.keys)[0]}")
    if present:
        return f"Log in with {cli.log_in}, or pass on the key that is set here: {naming}."
    return (
        f"Log in with {cli.log_in}. If it works at your terminal, its login is in a variable or a "
        f"keychain that ticks cannot reach: set the variable, then run {naming} and {schedule}."
    )
