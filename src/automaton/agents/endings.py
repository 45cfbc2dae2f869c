"""What an agent CLI's error does to the tick, and what the user can do about it."""

import os
import time

from automaton.agents import waiting
from automaton.agents.clis.protocol import Cli
from automaton.agents.trouble import Trouble, meaning, reset_time
from automaton.loops.context import Context
from automaton.loops.records import Ended, Failure, Skip
from automaton.loops.variables import unset_variables
from automaton.system.secrets import redact
from automaton.system.text import one_line


def trouble_ending(cli: Cli, context: Context, trouble: Trouble) -> Ended:
    loop, now = context.loop, time.time()
    words, kind = one_line(redact(trouble.words), 900), meaning(trouble, now)
    if trouble.status and str(trouble.status) not in words:
        words += f" (HTTP {trouble.status})"
    match kind:
        case "usage-limit":
            cause = f"{cli.name} has met a usage limit: {words}"
            return waiting.wait(loop, kind, cause, reset_time(trouble, now), now)
        case "overloaded":
            cause = f"The provider of {cli.name} is turning calls away: {words}"
            return waiting.wait(loop, kind, cause, None, now)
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


def overage_ending(context: Context, limit: Trouble) -> Ended:
    loop = context.loop
    cause = (
        f"The subscription of {context.definition.agent.name} is used up, and more would be paid "
        f"overage. Allow that with {loop.command('configure-loop', '--set', 'agent.overage=true')}."
    )
    return waiting.wait(loop, "usage-limit", cause, limit.resets, time.time())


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
    present = [key for key in cli.keys if key in os.environ]
    naming = loop.command("configure-loop", "--set", f"agent.env={(present or cli.keys)[0]}")
    if present:
        return f"Log in with {cli.log_in}, or pass on the key that is set here: {naming}."
    return (
        f"Log in with {cli.log_in}. If it works at your terminal, its login is in a variable or a "
        f"keychain that ticks cannot reach: set the variable, then run {naming} and {schedule}."
    )
