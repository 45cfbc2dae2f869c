"""The one way to call an agent, and waiting out a provider's limit, which is no failure."""

import time
from datetime import datetime

from automaton.agents import agent_of, clis
from automaton.agents.protocol import Call, Reply
from automaton.loops.agent_names import AGENT_CLIS
from automaton.loops.budget import require_budget
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Ended, Skip
from automaton.store.state import TIMING, Timing, add_cost


def require_agent(loop: Loop, definition: Definition) -> None:
    """The cheap checks of every tick. Raises the reason for which no call could be made."""
    agent_of(loop, definition.agent)
    settings = definition.agent
    if not settings.is_free:
        require_budget(loop, definition, time.time())
    if settings.name in AGENT_CLIS:
        from automaton.agents.cli.startup import require_program

        require_program(clis()[settings.name], loop, settings)


def call_agent(call: Call) -> Reply:
    """Safe in threads. A cap, a limit or a failure is in the reply's `ended`, and not raised."""
    context, agent = call.context, agent_of(call.context.loop, call.context.definition.agent)
    context.log.say(f"The agent {context.definition.agent.name} is at work")
    if context.definition.agent.is_free:
        reply = agent.work(call)
        add_cost(context.loop, reply.cost)
        return reply
    try:
        require_no_wait(context.loop)
        reply = agent.work(call)
    except Ended as ended:
        return Reply(ended=ended)
    if not reply.ended:
        forget_refusals(context.loop)
    return reply


_FIRST_SECONDS = 60
_LONGEST_SECONDS = 3600
# Limits run for a week at most, so a later reset is a misreading. Asking again costs nothing.
_LONGEST_RESET = 8 * 86400


def back_off(refusals: int) -> float:
    """The wait after so many refusals in a row that named no time."""
    return float(min(_FIRST_SECONDS * 2 ** min(refusals - 1, 10), _LONGEST_SECONDS))


def wait_out(loop: Loop, reason: str, cause: str, resets: float | None, now: float) -> Skip:
    """Have ticks skipped until `resets`, or for a back-off, and return this call's ending."""
    with loop.store.editing(TIMING) as timing:
        if resets and resets > now:
            timing.wait_until = max(timing.wait_until, min(resets, now + _LONGEST_RESET))
        elif timing.wait_until <= now:  # Else another candidate has just been refused too.
            timing.refusals += 1
            timing.wait_until = now + back_off(timing.refusals)
        timing.wait_reason = reason
    return Skip(reason, f"{cause}\n{_until(loop, timing)}")


def require_no_wait(loop: Loop) -> None:
    """A wait that began during this tick holds for the tick's later calls too."""
    timing = loop.store.read(TIMING)
    if timing.wait_reason in ("usage-limit", "overloaded") and time.time() < timing.wait_until:
        raise Skip(timing.wait_reason, _until(loop, timing))


def forget_refusals(loop: Loop) -> None:
    with loop.store.editing(TIMING) as timing:
        timing.refusals = 0


def _until(loop: Loop, timing: Timing) -> str:
    until = datetime.fromtimestamp(timing.wait_until)
    return f"It waits until {until:%Y-%m-%d %H:%M}, or for {loop.command('resume-loop')}."
