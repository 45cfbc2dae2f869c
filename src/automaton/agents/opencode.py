"""The opencode CLI."""

import json
import re

from automaton.agents.calls.account import Account, Usage, describe_tool
from automaton.agents.cli.adapter import DUMMY_KEY, Cli, Event, Launch, Rehearsal
from automaton.agents.cli.providers import ANY_PROVIDER
from automaton.agents.cli.trouble import Trouble
from automaton.agents.cli.wire import COMPLETIONS

_STREAM_ERROR = re.compile(r'message="stream error".* small=false .*error\.error="?(.*?)"?$')
# opencode repeats all of its rules to the model with each refusal.
_MOST_RULES = 100


class OpenCode(Cli):
    name = "opencode"
    package = "opencode-ai"
    log_in = "`opencode auth login`"
    keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "OPENCODE_API_KEY")
    hosts = ANY_PROVIDER
    key_stores = (".config/opencode", ".local/share/opencode")
    places = (
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
    )
    instructions = ("AGENTS.md", ".opencode/", "opencode.json*")

    def furnish(self, launch: Launch) -> dict[str, str]:
        home = launch.home
        settings = home.users("XDG_CONFIG_HOME", ".config") / "opencode"
        names = ("config.json", "opencode.json", "opencode.jsonc", "AGENTS.md")
        home.copy(settings, ".config/opencode", *names)
        # Where it can write, it downloads its kit for plugins into each new home.
        home.write(".config/opencode/.gitignore", "").parent.chmod(0o500)
        data = home.users("XDG_DATA_HOME", ".local/share") / "opencode"
        home.lend(data, ".local/share/opencode", "auth.json")
        # The model that was last chosen at the terminal is the default.
        state = home.users("XDG_STATE_HOME", ".local/state") / "opencode"
        home.copy(state, ".local/state/opencode", "model.json")
        # A subagent's usage is not in the stream, so it could not be counted.
        permission = {"edit": dict.fromkeys(_closed(launch), "deny"), "task": "deny"}
        own = {"permission": permission, "snapshot": False, "share": "disabled"}
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(own),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        }

    def arguments(self, launch: Launch) -> list[str]:
        # It prints nothing until the model answers, and retries for ever. Only its log tells.
        logs = ("--print-logs", "--log-level", "INFO")
        asked = ["--auto"] if launch.confined else []
        return ["run", "--format", "json", "--title", "Automaton", *logs, *asked, *launch.choices]

    def read(self, event: Event, account: Account) -> None:
        part = event.get("part") or {}
        match event["type"]:
            case "step_start":
                account.finished = False
            case "text":
                account.said(part["text"])
            case "tool_use":
                _read_tool(part["tool"], part["state"], account)
            case "step_finish":
                account.recovered()
                account.answered(part.get("id", len(account.answers)), _usage(part), part["cost"])
                account.finished = part.get("reason") in ("stop", "length")
            case "error":
                facts = event["error"].get("data") or {}
                words = facts.get("message") or event["error"]["name"]
                account.finished = True
                account.failed(Trouble(words, facts.get("statusCode")))

    def rehearsal(self, address: str) -> Rehearsal:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{address}/v1", "apiKey": DUMMY_KEY},
            "models": {"stand-in": {}},
        }
        settings = {"model": "stand-in/stand-in", "provider": {"stand-in": provider}}
        return Rehearsal(
            COMPLETIONS,
            lambda command: ("bash", {"command": command, "description": "Run it"}),
            lambda path, text: ("write", {"filePath": path, "content": text}),
            {".config/opencode/opencode.json": settings},
            {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"},
        )

    def read_error(self, line: str, account: Account) -> None:
        if not line.startswith("timestamp="):
            account.log(line)
        elif (error := _STREAM_ERROR.search(line)) and not account.finished:
            # The log has no status. What it retries is a 429 or a server's error.
            account.failed(Trouble(error[1], presumed="overloaded"))
        elif "session.id=" in line:
            account.started = True


def _closed(launch: Launch) -> list[str]:
    """The files that may not change, those nearest the root first."""
    names = (name for name, is_open in launch.tracked.items() if not is_open)
    plain = (name for name in names if not re.search(r"[*?{]", name))
    return sorted(plain, key=lambda name: name.count("/"))[:_MOST_RULES]


def _usage(part: Event) -> Usage:
    tokens, cache = part["tokens"], part["tokens"].get("cache") or {}
    output = tokens["output"] + tokens.get("reasoning", 0)
    return Usage.of(tokens["input"], output, cache.get("read"), cache.get("write"))


def _read_tool(tool: str, state: Event, account: Account) -> None:
    account.used(tool, state["input"])
    account.saw(state.get("output") or state.get("error") or "")
    if re.match("The user (has specified a rule|rejected permission)", state.get("error", "")):
        account.was_denied(describe_tool(tool, state["input"]))


AGENT = OpenCode()
