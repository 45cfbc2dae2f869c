"""The pi coding agent."""

import json

from automaton.agents.calls.account import Account, Usage, text_of
from automaton.agents.cli.adapter import DUMMY_KEY, Cli, Event, Launch, Rehearsal
from automaton.agents.cli.guarding import HOOKS
from automaton.agents.cli.home import read_settings, without
from automaton.agents.cli.providers import ANY_PROVIDER
from automaton.agents.cli.trouble import Trouble
from automaton.agents.cli.wire import COMPLETIONS
from automaton.system.process import Result


class Pi(Cli):
    name = "pi"
    package = "@earendil-works/pi-coding-agent"
    log_in = "`/login` in `pi`"
    keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")
    hosts = ANY_PROVIDER
    key_stores = (".pi",)
    store_variable = "PI_CODING_AGENT_DIR"
    instructions = ("AGENTS.md", ".pi/")
    probe = ("--no-extensions", "--list-models")

    def furnish(self, launch: Launch) -> dict[str, str]:
        home = launch.home
        folder = home.users("PI_CODING_AGENT_DIR", ".pi/agent")
        # pi would install its packages afresh into each new home.
        settings = without(read_settings(folder / "settings.json"), "packages")
        home.write(".pi/agent/settings.json", json.dumps(settings))
        home.copy(folder, ".pi/agent", "models.json", "AGENTS.md")
        home.lend(folder, ".pi/agent", "auth.json")
        return {"PI_OFFLINE": "1", "AUTOMATON_GUARD": json.dumps(list(launch.guard))}

    def arguments(self, launch: Launch) -> list[str]:
        return [
            *("-p", "--mode", "json", "--no-session"),
            *("--no-extensions", "--extension", str(HOOKS / "pi.js")),
            *launch.choices,
        ]

    def read(self, event: Event, account: Account) -> None:
        match event["type"]:
            case "message_end" if event["message"]["role"] == "assistant":
                _read_answer(event["message"], account)
            case "tool_execution_start":
                account.used(event["toolName"], event["args"])
            case "tool_execution_end":
                account.saw(text_of(event["result"]["content"]))
            case "agent_end":
                account.finished = True
            case "agent_start" | "auto_retry_start" | "compaction_start":
                account.finished = False

    def rehearsal(self, address: str) -> Rehearsal:
        provider = {"baseUrl": f"{address}/v1", "api": "openai-completions", "apiKey": DUMMY_KEY}
        models = {"providers": {"stand-in": {**provider, "models": [{"id": "stand-in"}]}}}
        defaults = {"defaultProvider": "stand-in", "defaultModel": "stand-in"}
        return Rehearsal(
            COMPLETIONS,
            lambda command: ("bash", {"command": command}),
            lambda path, text: ("write", {"path": path, "content": text}),
            {".pi/agent/models.json": models, ".pi/agent/settings.json": defaults},
        )

    def is_logged_in(self, launch: Launch, probe: Result) -> bool:
        return "No models available" not in probe.out + probe.err


def _read_answer(message: Event, account: Account) -> None:
    counts = message.get("usage") or {}
    usage = Usage.of(*map(counts.get, ("input", "output", "cacheRead", "cacheWrite")))
    failed = message.get("stopReason") in ("error", "aborted")
    if sum(usage) or not failed:
        account.answered(len(account.answers), usage, counts.get("cost", {}).get("total"))
    # pi exits 0 after any error of the API.
    if failed:
        account.failed(Trouble(message.get("errorMessage") or message["stopReason"]))
    else:
        account.recovered()
        account.said(text_of(message["content"]))


AGENT = Pi()
