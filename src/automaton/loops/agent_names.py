"""The table of agents. Each is the file of its name in `agents/`. Standard library only."""

from typing import Literal, get_args

CodingAgent = Literal["claude", "codex", "pi", "opencode", "gemini"]
FreeAgent = Literal["ruff", "linter", "tune"]
AgentName = Literal[CodingAgent, "acp", "command", FreeAgent]
CODING_AGENTS: tuple[str, ...] = get_args(CodingAgent)
AGENT_CLIS = (*CODING_AGENTS, "acp")
"""Those that are someone else's program with a model behind it, unlike `command`."""
FREE_AGENTS: tuple[str, ...] = get_args(FreeAgent)
