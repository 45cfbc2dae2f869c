"""Anthropic's Claude Code."""

import json
import time

from automaton.agents.calls.account import Account, Allowance, Usage, describe_tool, text_of
from automaton.agents.cli import keychain
from automaton.agents.cli.adapter import DUMMY_KEY, Cli, Event, Launch, Rehearsal
from automaton.agents.cli.home import overlaid, read_settings, without
from automaton.agents.cli.providers import ANTHROPIC
from automaton.agents.cli.trouble import Trouble
from automaton.agents.cli.wire import MESSAGES
from automaton.system.process import Result

_ACCOUNT = ("oauthAccount", "primaryApiKey", "customApiKeyResponses", "userID")
# These run scripts from folders that the private home lacks, and a failing hook blocks each tool.
_LEFT_OUT = ("hooks", "disableAllHooks", "statusLine", "enabledPlugins", "extraKnownMarketplaces")
_LONGEST_RETRY_SECONDS = 60


class Claude(Cli):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    log_in = "`claude auth login`"
    keys = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    addresses = dict.fromkeys(("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL")
    hosts = ANTHROPIC
    key_stores = (".claude", ".claude.json")
    store_variable = "CLAUDE_CONFIG_DIR"
    instructions = ("CLAUDE.md", "CLAUDE.local.md", ".claude/", ".mcp.json")
    probe = ("auth", "status")
    temporary_variables = ("CLAUDE_CODE_TMPDIR",)

    def furnish(self, launch: Launch) -> dict[str, str]:
        home = launch.home
        folder = home.users("CLAUDE_CONFIG_DIR", ".claude")
        settings = without(read_settings(folder / "settings.json"), *_LEFT_OUT)
        own: Event = {"hooks": {"PreToolUse": launch.hook("Edit|Write")}}
        if launch.confined:
            own["sandbox"] = {"enabled": False}
        home.write(".claude/settings.json", json.dumps(overlaid(settings, own)))
        known = read_settings(home.users("CLAUDE_CONFIG_DIR", "") / ".claude.json")
        home.write(".claude.json", json.dumps({k: known[k] for k in _ACCOUNT if k in known}))
        home.copy(folder, ".claude", "CLAUDE.md")
        home.lend(folder, ".claude", ".credentials.json")
        has_key = any(key in launch.variables for key in self.keys)
        token = None if has_key else keychain.kept_token()
        return {
            **({keychain.VARIABLE: token} if token else {}),
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_MAX_RETRIES": "4",
            "DISABLE_AUTOUPDATER": "1",
        }

    def arguments(self, launch: Launch) -> list[str]:
        # With the user's own prices, claude's figure is not the one that counts.
        usd = None if launch.settings.prices else launch.usd
        return [
            *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
            *("--permission-mode", "acceptEdits", "--allowedTools", "Bash"),
            *("--tools", "Bash,Read,Edit,Write", "--setting-sources", "user"),
            *("--strict-mcp-config", "--no-session-persistence"),
            *(("--max-turns", str(launch.max_turns)) if launch.max_turns else ()),
            *(("--max-budget-usd", f"{max(usd, 1e-6):.6f}") if usd is not None else ()),
            *launch.choices,
        ]

    def read(self, event: Event, account: Account) -> None:
        match event["type"], event.get("subtype"):
            case "assistant", _ if not event.get("error"):
                _read_answer(event["message"], account)
            case "stream_event", _:
                _read_stream(event["event"], account)
            case "user", _:
                for block in event["message"]["content"]:
                    account.saw(text_of(block.get("content")))
            case "system", "api_retry":
                _read_retry(event, account)
            case "rate_limit_event", _:
                _read_limit(event["rate_limit_info"], account)
            case "result", _:
                _read_result(event, account)

    def rehearsal(self, address: str) -> Rehearsal:
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return Rehearsal(
            MESSAGES,
            lambda command: ("Bash", {"command": command}),
            lambda path, text: ("Write", {"file_path": path, "content": text}),
            variables={"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": DUMMY_KEY, **quiet},
        )

    def is_logged_in(self, launch: Launch, probe: Result) -> bool:
        return '"loggedIn": false' not in probe.out


def _usage(usage: Event) -> Usage:
    kinds = ("input", "output", "cache_read_input", "cache_creation_input")
    return Usage.of(*(usage.get(f"{kind}_tokens") for kind in kinds))


def _count(key: object, usage: Event, account: Account) -> None:
    """An answer's usage comes in parts, each of which is a running total."""
    before = account.answers.get(key, Usage())
    account.answered(key, Usage(*map(max, before, _usage(usage))))


def _read_answer(message: Event, account: Account) -> None:
    account.recovered()
    _count(message.get("id", len(account.answers)), message.get("usage") or {}, account)
    for block in message.get("content", ()):
        if block["type"] == "tool_use":
            account.used(block["name"], block["input"])
    account.said(text_of(message.get("content")))


def _read_stream(part: Event, account: Account) -> None:
    """Only here does an answer's output show before the call's end."""
    if part["type"] == "message_start":
        _count(part["message"]["id"], part["message"]["usage"], account)
    elif part["type"] == "message_delta" and account.answers:
        _count(next(reversed(account.answers)), part["usage"], account)


def _read_retry(event: Event, account: Account) -> None:
    """claude ends its retries itself, with better words than these, unless it is told to wait."""
    words = f"API error {event.get('error_status') or ''} ({event.get('error')})"
    account.log(f"! {words}; it tries again")
    seconds = event.get("retry_delay_ms", 0) / 1000
    if seconds > _LONGEST_RETRY_SECONDS:
        account.failed(Trouble(words, event.get("error_status"), time.time() + seconds))


def _read_limit(info: Event, account: Account) -> None:
    for name, window in {
        info.get("rateLimitType"): info,
        **(info.get("unifiedWindows") or {}),
    }.items():
        if isinstance(window, dict) and window.get("utilization") and name != "overage":
            account.allowances[name] = Allowance(window["utilization"], window.get("resetsAt"))
    limit = Trouble("Its usage limit is reached.", 429, info.get("resetsAt"))
    if info.get("isUsingOverage"):
        account.overage = limit
    elif info.get("status") == "rejected":
        account.failed(limit)


def _read_result(event: Event, account: Account) -> None:
    account.finished = True
    account.total = _usage(event["usage"]) if event.get("usage") else None
    usd = event.get("total_cost_usd")
    account.usd = usd if usd or not sum(account.usage or ()) else None
    for denial in event.get("permission_denials") or ():
        account.was_denied(describe_tool(denial["tool_name"], denial.get("tool_input") or {}))
    # `subtype` says "success" after an API error too.
    if not event.get("is_error") and event.get("subtype", "success") == "success":
        account.recovered()
        account.text = str(event.get("result") or account.text)
        return
    words = str(event.get("result") or " ".join(event.get("errors") or [event.get("subtype", "")]))
    if event.get("subtype") == "error_max_budget_usd":
        account.failed(Trouble(words, presumed="budget"))
    else:
        known = account.trouble or Trouble("")
        account.failed(Trouble(words, event.get("api_error_status") or known.status, known.resets))


AGENT = Claude()
