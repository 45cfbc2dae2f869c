"""Google's Gemini CLI."""

import json
import re

from automaton.agents.calls.account import Account, Usage
from automaton.agents.cli.adapter import DUMMY_KEY, Cli, Event, Launch, Rehearsal
from automaton.agents.cli.home import overlaid, read_settings, without
from automaton.agents.cli.providers import GOOGLE
from automaton.agents.cli.trouble import Trouble
from automaton.agents.cli.wire import GENERATE
from automaton.system.process import Result

_RETRY = re.compile(r"Attempt \d+ failed")
_LATER = re.compile(r"^Please retry in |^\* Quota exceeded")
_STATUS = re.compile(r" {2}(?:status|code): ([45]\d\d),?")
_NOISE = re.compile(r" {4}at |YOLO mode|Warning: (256|True|Basic)|Ripgrep is not")
_STORES = ("gemini-credentials.json", ".env")


class Gemini(Cli):
    name = "gemini"
    package = "@google/gemini-cli"
    log_in = "`/auth` in `gemini`"
    keys = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS")
    addresses = {"GEMINI_API_KEY": "GOOGLE_GEMINI_BASE_URL"}
    hosts = GOOGLE
    key_stores = (".gemini",)
    places = ("GEMINI_CLI_HOME",)
    instructions = ("GEMINI.md", ".gemini/")
    journal = ".gemini/tmp/*/chats/**/*.jsonl"
    tells_cost = False

    def furnish(self, launch: Launch) -> dict[str, str]:
        home = launch.home
        folder = home.users("GEMINI_CLI_HOME", "") / ".gemini"
        settings = without(read_settings(folder / "settings.json"), "hooks", "mcpServers")
        own = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "billing": {"overageStrategy": "always" if launch.settings.overage else "never"},
            "hooks": {"BeforeTool": launch.hook("write_file|replace|run_shell_command")},
        }
        home.write(".gemini/settings.json", json.dumps(overlaid(settings, own)))
        home.copy(folder, ".gemini", "GEMINI.md", "google_accounts.json", *_STORES)
        home.lend(folder, ".gemini", "oauth_creds.json")
        # Without NO_BROWSER, a login that has lapsed opens a browser and waits for it.
        always = {"NO_BROWSER": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
        return always | ({"GEMINI_SANDBOX": "false"} if launch.confined else {})

    def arguments(self, launch: Launch) -> list[str]:
        return ["--skip-trust", "--approval-mode", "yolo", "-o", "stream-json", *launch.choices]

    def read(self, event: Event, account: Account) -> None:
        match event.get("type"):
            case "message" if event["role"] == "assistant":
                account.recovered()
                account.text += event["content"]
            case "tool_use":
                account.recovered()
                account.said(account.text)
                account.text = ""
                account.used(event["tool_name"], event["parameters"])
            case "tool_result":
                error = event.get("error") or {}
                account.saw(event.get("output") or error.get("message") or "")
                if error.get("type") in ("policy_violation", "tool_not_registered"):
                    account.was_denied(error["message"])
            case "gemini" if tokens := event.get("tokens"):
                output = tokens["output"] + tokens.get("thoughts", 0)
                account.answered(event["id"], _usage(tokens["input"], output, tokens["cached"]))
            case "result":
                _read_result(event, account)

    def read_error(self, line: str, account: Account) -> None:
        if _RETRY.match(line):
            account.failed(Trouble(line))
        elif account.trouble and _LATER.search(line):
            # The provider's words go on over several lines, and the last says when to come back.
            account.trouble = account.trouble._replace(words=f"{account.trouble.words} {line}")
        elif status := _STATUS.fullmatch(line):
            account.status = int(status[1])
        elif not _NOISE.match(line):
            account.log(line)

    def rehearsal(self, address: str) -> Rehearsal:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "gemini-2.5-pro"},
        }
        quiet = {"METADATA_SERVER_DETECTION": "none"}
        return Rehearsal(
            GENERATE,
            lambda command: ("run_shell_command", {"command": command}),
            lambda path, text: ("write_file", {"file_path": path, "content": text}),
            {".gemini/settings.json": settings},
            {"GEMINI_API_KEY": DUMMY_KEY, "GOOGLE_GEMINI_BASE_URL": address, **quiet},
        )

    def is_logged_in(self, launch: Launch, probe: Result) -> bool:
        folder = launch.home.path / ".gemini"
        stored = any((folder / name).exists() for name in ("oauth_creds.json", *_STORES))
        return stored or any(name.startswith(("GEMINI_", "GOOGLE_")) for name in launch.variables)


def _usage(prompt: int, output: int, cached: int) -> Usage:
    return Usage.of(prompt - cached, output, cached)


def _read_result(event: Event, account: Account) -> None:
    account.finished = True
    account.said(account.text)
    if stats := event.get("stats"):
        output = max(stats["output_tokens"], stats.get("total_tokens", 0) - stats["input_tokens"])
        account.total = _usage(stats["input_tokens"], output, stats.get("cached", 0))
    error = event.get("error") or {}
    if event.get("status") == "success":
        account.recovered()
    elif error.get("type") != "FatalCancellationError":
        account.failed(Trouble(error.get("message") or "It gave no cause."))
    else:
        account.finished = False


AGENT = Gemini()
