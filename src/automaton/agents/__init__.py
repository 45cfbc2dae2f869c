"""The agents, by the name that `agent.name` gives them. A tick imports only its own."""

from pkgutil import resolve_name

from automaton.agents.protocol import Agent
from automaton.loops.context import Context
from automaton.loops.definition import CODING_AGENTS
from automaton.loops.records import Failure

AGENTS = {
    **dict.fromkeys(CODING_AGENTS, "cli_agent:CliAgent"),
    "command": "command:CommandAgent",
    "ruff": "ruff:RuffAgent",
    "tune": "tune:TuneAgent",
}


def agent_of(context: Context) -> Agent:
    if place := AGENTS.get(context.definition.agent.name or ""):
        agent: Agent = resolve_name(f"{__name__}.{place}")()
        return agent
    remedy = context.loop.command("configure-loop", "--set", "agent.name=NAME")
    raise Failure("setup", f"The loop has no agent.\nName one of {', '.join(AGENTS)}: {remedy}.")
