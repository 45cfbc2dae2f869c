"""Any program as an agent: it reads the prompt on stdin and edits the current folder."""

import os

from automaton.agents.protocol import Call, Reply
from automaton.loops.records import Cost, Failure


class CommandAgent:
    free = False

    def work(self, call: Call) -> Reply:
        settings = call.context.definition.agent
        assert settings.command
        passed = {name: os.environ[name] for name in settings.env if name in os.environ}
        result = call.shell.run(
            settings.command,
            timeout=settings.timeout_seconds,
            network=True,
            env=passed | call.variables,
            stdin=call.prompt.encode(errors="replace"),
        )
        call.context.log_command("agent.log", settings.command, result)
        if result.ok:
            return Reply(result.out, Cost())
        reason = "timeout" if result.timed_out else "agent"
        return Reply(cost=Cost(), ended=Failure(reason, f"The agent {result.explain()}"))
