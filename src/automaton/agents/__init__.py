"""The agents, by the name that `agent.name` gives them."""

from automaton.agents.cli_agent import CliAgent
from automaton.agents.clis import CLIS
from automaton.agents.command import CommandAgent
from automaton.agents.protocol import Agent
from automaton.agents.ruff import RuffAgent
from automaton.agents.tune import TuneAgent
from automaton.loops.context import Context
from automaton.loops.records import Failure

AGENTS: dict[str, Agent] = {
    **{name: CliAgent(cli) for name, cli in CLIS.items()},
    "command": CommandAgent(),
    "ruff": RuffAgent(),
    "tune": TuneAgent(),
}


def agent_of(context: Context) -> Agent:
    if agent := AGENTS.get(context.definition.agent.name or ""):
        return agent
    remedy = context.loop.command("configure-loop", "--set", "agent.name=NAME")
    raise Failure("setup", f"The loop has no agent.\nName one of {', '.join(AGENTS)}: {remedy}.")
