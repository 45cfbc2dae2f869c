"""The hosts of an agent CLI's provider: its maker's, and those that the user's settings name."""

import re
from collections.abc import Iterable

from automaton.system.network.hosts import Host, parse_hosts

ANTHROPIC = "api.anthropic.com console.anthropic.com platform.claude.com claude.ai"
OPENAI = "api.openai.com auth.openai.com chatgpt.com"
GOOGLE = """
    generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com
    codeassist.googleapis.com
"""
COPILOT = "*.githubcopilot.com"
ANY_PROVIDER = f"""
    {ANTHROPIC} {OPENAI} {GOOGLE} {COPILOT} openrouter.ai opencode.ai api.x.ai api.groq.com
    api.mistral.ai api.deepseek.com api.cerebras.ai api.together.xyz api.fireworks.ai api.z.ai
    api.moonshot.ai api.kimi.com api.minimax.io router.huggingface.co ai-gateway.vercel.sh
"""
"""For a CLI that works with many. These serve models, and host no files of their users'."""

# Some providers are chosen by a word, and not by an address.
_BY_WORD = {
    r"bedrock": "bedrock-runtime.*-*-*.amazonaws.com:443 bedrock.*-*-*.amazonaws.com:443"
    " sts.amazonaws.com:443 sts.*-*-*.amazonaws.com:443",
    r"vertex": "aiplatform.googleapis.com:443 *-aiplatform.googleapis.com:443"
    " oauth2.googleapis.com:443",
    r"github-copilot": "api.github.com:443",
    r"ollama|--oss\b": "localhost:11434",
    r"lmstudio|--oss\b": "localhost:1234",
}
_ADDRESS = re.compile(
    r"""(?:base_?url|api_base|endpoint|_url|_url_override|_host)\\?["']?\s*[:=]\s*\\?["']?"""
    r"""((?:https?|wss?)://[^\s"'\\,]+|[\w.-]+:\d+)""",
    re.IGNORECASE,
)


def provider_hosts(usual: str, settings: Iterable[str]) -> list[Host]:
    """`settings` are the texts of the user's settings files, variables and arguments."""
    text = "\n".join(settings)
    chosen = (hosts for word, hosts in _BY_WORD.items() if re.search(word, text, re.IGNORECASE))
    named = [address for address in _ADDRESS.findall(text) if "*" not in address]
    return parse_hosts([*(f"{h}:443" for h in usual.split()), *" ".join(chosen).split(), *named])
