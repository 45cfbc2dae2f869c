"""The agent CLIs: how each is started, and how what it prints is read."""

from automaton.agents.clis.claude import Claude
from automaton.agents.clis.codex import Codex
from automaton.agents.clis.gemini import Gemini
from automaton.agents.clis.opencode import OpenCode
from automaton.agents.clis.pi import Pi
from automaton.agents.clis.protocol import Cli

CLIS: dict[str, Cli] = {cli.name: cli for cli in (Claude(), Codex(), Pi(), OpenCode(), Gemini())}
