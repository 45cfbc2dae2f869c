"""Any agent that speaks the Agent Client Protocol. `cli/hooks/acp_client.py` talks to it."""

import importlib
import importlib.util
import json
import re
import shlex
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from automaton.agents.calls.account import LONGEST_TEXT, Account, Allowance, Usage
from automaton.agents.cli.adapter import Cli, Event, Launch
from automaton.agents.cli.guarding import HOOKS
from automaton.agents.cli.providers import ANY_PROVIDER
from automaton.agents.cli.reach import readable_places
from automaton.agents.cli.trouble import Meaning, Trouble
from automaton.loops.agent_names import CODING_AGENTS
from automaton.loops.definition import AgentSettings
from automaton.store.records import Failure
from automaton.system.process import Result
from automaton.system.text import one_line


class _Known(NamedTuple):
    settings: tuple[str, ...]
    logins: tuple[str, ...] = ()
    hosts: str = ""


_KNOWN = {
    "copilot": _Known((".copilot/config.json", ".copilot/settings.json"), (), "api.github.com"),
    "cursor-agent": _Known(
        (".cursor/cli-config.json",), (".config/cursor/auth.json",), "*.cursor.sh"
    ),
    "goose": _Known((".config/goose/config.yaml", ".config/goose/secrets.yaml")),
    "qwen": _Known(
        (".qwen/settings.json", ".qwen/.env", ".qwen/QWEN.md"),
        (".qwen/oauth_creds.json",),
        "*.qwen.ai dashscope.aliyuncs.com dashscope-intl.aliyuncs.com *.dashscope.aliyuncs.com",
    ),
}
_OF_THE_SHELL = ("cd", "export", "set", ".", "source", "if", "for", "trap", "ulimit", "umask")
_ERRORS: dict[object, Meaning] = {-32000: "auth", -32003: "usage-limit", -32004: "overloaded"}
_STOPS = {
    "max_tokens": "The model ran out of tokens before it had finished.",
    "max_turn_requests": "It used up its own limit of turns.",
    "refusal": "The model refused to go on.",
}


class Acp(Cli):
    name = "acp"
    package = ""
    log_in = "the agent's own command"
    keys = ()
    key_stores = (".copilot", ".cursor", ".config/cursor", ".config/goose", ".qwen")
    instructions = ()
    probe = ("--session",)
    temporary_variables = ("CLAUDE_CODE_TMPDIR",)

    def program(self, settings: AgentSettings) -> str:
        if not settings.command:
            remedy = "Set it to what starts the agent, such as `gemini --acp`."
            raise Failure("setup", f"agent.name is acp, so agent.command is needed.\n{remedy}")
        if not importlib.util.find_spec("acp"):
            raise Failure(
                "setup",
                "The acp agent needs agent-client-protocol, which this installation lacks.\n"
                "Run `automaton --update --extra acp`, or `pip install 'automaton-loops[acp]'`.",
            )
        words = (w for w in _words(settings) if w not in ("exec", "env") and "=" not in w)
        first = next(words, "")
        return first if re.fullmatch(r"\w[\w.+-]*", first) and first not in _OF_THE_SHELL else "sh"

    def provider(self, settings: AgentSettings) -> str:
        return " ".join([ANY_PROVIDER, *(_KNOWN[name].hosts for name in _named(settings, *_KNOWN))])

    def furnish(self, launch: Launch) -> dict[str, str]:
        home, variables = launch.home, {"NO_BROWSER": "true"}
        for name in _named(launch.settings, *CODING_AGENTS):
            variables |= importlib.import_module(f"automaton.agents.{name}").AGENT.furnish(launch)
        for known in map(_KNOWN.__getitem__, _named(launch.settings, *_KNOWN)):
            for path in map(Path, known.settings):
                home.copy(home.owners / path.parent, str(path.parent), path.name)
            for path in map(Path, known.logins):
                home.lend(home.owners / path.parent, str(path.parent), path.name)
        # Any other agent looks for its settings in its home, and would not know of the user's.
        for place in readable_places(launch.settings):
            home.show(place)
        (launch.home.exchange / "cancel").unlink(missing_ok=True)
        return variables

    def files(self, settings: AgentSettings) -> list[Path]:
        paths = [Path(word) for word in _words(settings) if Path(word).is_absolute()]
        return [path for path in paths if path.is_file()]

    def command(self, program: list[str], launch: Launch, arguments: list[str]) -> list[str]:
        settings, client = launch.settings, str(HOOKS / "acp_client.py")
        command = f"{settings.command} {shlex.join(settings.args)}"
        facts = (str(launch.home.exchange), command, settings.model or "")
        return [sys.executable, "-P", client, *facts, *arguments]

    def arguments(self, launch: Launch) -> list[str]:
        return ["--prompt"]

    def cancel(self, launch: Launch) -> bool:
        # Not `touch`, which would follow a link that the agent has put there.
        (launch.home.exchange / "cancel").mkdir()
        return True

    def read(self, event: Event, account: Account) -> None:
        if event.get("automaton") == "error":
            account.finished = True
            account.failed(_trouble(event))
        elif event.get("method") == "session/request_permission":
            _read_tool(event["params"]["toolCall"], account)
        elif event.get("method") == "session/update":
            _read_update(event["params"]["update"], account)
        elif "pools" in (facts := event.get("params") or {}):
            _read_quota(facts["pools"], account)
        elif "stopReason" in (result := event.get("result") or {}):
            _read_result(result, account)

    def is_logged_in(self, launch: Launch, probe: Result) -> bool:
        return '"automaton": "error", "code": -32000' not in probe.out


def _words(settings: AgentSettings) -> list[str]:
    with suppress(ValueError):
        return shlex.split(settings.command or "")
    return []


def _named(settings: AgentSettings, *names: str) -> list[str]:
    """The agents that the command names, as a program, a package or an adapter for one."""
    words = [w.rpartition("/")[2] for w in _words(settings) if not w.startswith("-")]
    kinds = r"(-cli|-code|-ai|(-agent|-code)?-acp)?(@.*)?"
    return [name for name in names if any(re.fullmatch(name + kinds, word) for word in words)][:1]


def _trouble(error: Event) -> Trouble:
    """Some agents pass their provider's HTTP status on as the code, and some in the details."""
    details = json.dumps(error["data"]) if error["data"] else ""
    status = re.search(
        r'(?:^|"(?:details|status\w*)": "?)([45]\d\d)\b', f"{error['code']} {details}"
    )
    words = f"{error['message']} {details}".strip()
    return Trouble(
        words, int(status[1]) if status else None, None, _ERRORS.get(error["code"], "other")
    )


def _read_tool(call: Event, account: Account) -> None:
    """The protocol does not tell the model's answers apart, so each tool call counts as one."""
    if call["toolCallId"] not in account.answers:
        account.said(account.text)
        account.text = ""
        account.answered(call["toolCallId"], Usage())
        account.log(f"> {one_line(call['title'], 400)}")


def _read_update(update: Event, account: Account) -> None:
    match update["sessionUpdate"]:
        case "agent_message_chunk":
            account.text = (account.text + update["content"].get("text", ""))[:LONGEST_TEXT]
            _add((update.get("_meta") or {}).get("usage"), account)
        case "tool_call":
            _read_tool(update, account)
        case "tool_call_update" if update.get("status") in ("completed", "failed"):
            for part in update.get("content") or ():
                account.saw((part.get("content") or {}).get("text", ""))
        case "token_usage":
            _add(update["usage"], account)
        case "usage_update":
            if (cost := update.get("cost")) and cost["currency"] == "USD" and cost["amount"] > 0:
                account.usd = max(account.usd or 0, cost["amount"])
            _raise_total(update.get("cumulativeUsage"), account)


def _read_result(result: Event, account: Account) -> None:
    account.finished = result["stopReason"] != "cancelled"
    account.said(account.text)
    more = result.get("_meta") or {}
    if counts := (more.get("quota") or {}).get("token_count"):
        account.total = Usage.of(counts.get("input_tokens"), counts.get("output_tokens"))
    _raise_total(result.get("usage"), account)
    if account.finished and (words := _STOPS.get(result["stopReason"])):
        account.failed(Trouble(words))


def _read_quota(pools: list[Event], account: Account) -> None:
    for meter in (meter for pool in pools for meter in pool["meters"] if meter.get("usedPercent")):
        resets = meter.get("resetsAt") and datetime.fromisoformat(meter["resetsAt"]).timestamp()
        account.allowances[meter["meterId"]] = Allowance(meter["usedPercent"] / 100, resets)


def _usage(counts: Event) -> Usage:
    """Agents differ on whether cached tokens are among the input, so the total decides."""
    kinds = ("total", "input", "output", "thought", "cachedRead", "cachedWrite")
    total, given, output, thought, read, written = (counts.get(f"{k}Tokens") or 0 for k in kinds)
    output += thought if given + output + thought <= total else 0
    return Usage.of((total or given + output) - output - read - written, output, read, written)


def _add(counts: Event | None, account: Account) -> None:
    if counts:
        before = account.answers.get("all", Usage())
        account.answered("all", Usage(*map(sum, zip(before, _usage(counts), strict=True))))


def _raise_total(counts: Event | None, account: Account) -> None:
    if counts:
        account.total = max(account.total or Usage(), _usage(counts), key=sum)


AGENT = Acp()
