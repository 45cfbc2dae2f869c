"""OpenAI's Codex CLI."""

from automaton.agents.calls.account import Account, Allowance, Usage
from automaton.agents.cli.adapter import DUMMY_KEY, Cli, Event, Launch, Rehearsal
from automaton.agents.cli.home import overlaid, read_settings, without
from automaton.agents.cli.providers import OPENAI
from automaton.agents.cli.trouble import Trouble
from automaton.agents.cli.wire import RESPONSES, Tool
from automaton.system.process import Result

_OFF = ("unbounded_connection_retries", "multi_agent", "apps", "plugins", "daemon_auto_start")
_STAND_IN = """
model = "stand-in"
model_provider = "stand-in"
analytics.enabled = false
model_providers.stand-in = {{ name = "Stand-in", base_url = "{}/v1", env_key = "STAND_IN_KEY" }}
"""


class Codex(Cli):
    name = "codex"
    package = "@openai/codex"
    log_in = "`codex login`"
    keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    addresses = {"OPENAI_API_KEY": "OPENAI_BASE_URL"}
    hosts = OPENAI
    key_stores = (".codex",)
    store_variable = "CODEX_HOME"
    instructions = ("AGENTS.md", "AGENTS.override.md", ".codex/", ".agents/")
    probe = ("login", "status")
    journal = ".codex/sessions/*/*/*/*.jsonl"
    tells_cost = False

    def furnish(self, launch: Launch) -> dict[str, str]:
        import tomli_w

        home = launch.home
        folder = home.users("CODEX_HOME", ".codex")
        settings = without(read_settings(folder / "config.toml"), "hooks", "notify", "mcp_servers")
        own = {
            "approval_policy": "never",
            "check_for_update_on_startup": False,
            "features": dict.fromkeys(_OFF, False),
            "hooks": {"PreToolUse": launch.hook("apply_patch|Bash") if _guarded(launch) else []},
        }
        home.write(".codex/config.toml", tomli_w.dumps(overlaid(settings, own)))
        home.copy(folder, ".codex", "AGENTS.md", *(p.name for p in folder.glob("*.config.toml")))
        home.lend(folder, ".codex", "auth.json")
        # `codex exec` reads its key from this name alone.
        key = launch.variables.get("OPENAI_API_KEY")
        return {"CODEX_API_KEY": key} if key else {}

    def arguments(self, launch: Launch) -> list[str]:
        return [
            *("exec", "--json", "--skip-git-repo-check", "--sandbox"),
            "danger-full-access" if launch.confined else "workspace-write",
            *(["--dangerously-bypass-hook-trust"] if _guarded(launch) else []),
            *launch.choices,
            "-",
        ]

    def read(self, event: Event, account: Account) -> None:
        match event["type"]:
            case "item.started" | "item.completed":
                _read_item(event["item"], event["type"] == "item.completed", account)
            case "error":
                account.log(f"! {event['message']}")
            case "turn.failed":
                account.finished = True
                account.failed(Trouble(event["error"]["message"]))
            case "turn.completed":
                account.finished, account.total = True, _usage(event["usage"])
            case "token_usage_record":
                _count(event["payload"]["thread_token_usage"], event["payload"]["usage"], account)
            case "event_msg" if event["payload"]["type"] == "token_count":
                _read_limits(event["payload"].get("rate_limits") or {}, account)
                if info := event["payload"]["info"]:
                    _count(info["total_token_usage"], info["last_token_usage"], account)

    def read_error(self, line: str, account: Account) -> None:
        if "PATH aliases" not in line:
            account.log(line)

    def rehearsal(self, address: str) -> Rehearsal:
        def run(command: str) -> Tool:
            return "exec_command", {"cmd": command, "login": False}

        def write(path: str, text: str) -> Tool:
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            return run(f"apply_patch <<'EOF'\n{patch}EOF")

        settings = {".codex/config.toml": _STAND_IN.format(address)}
        return Rehearsal(RESPONSES, run, write, settings, {"STAND_IN_KEY": DUMMY_KEY})

    def is_logged_in(self, launch: Launch, probe: Result) -> bool:
        provider = read_settings(launch.home.path / ".codex/config.toml").get("model_provider")
        elsewhere = provider not in (None, "openai") or bool(launch.settings.args)
        return probe.ok or elsewhere or any(key in launch.variables for key in self.keys)

    def sandbox_probe(self, launch: Launch) -> list[str]:
        """Where its sandbox cannot start, codex pays for every turn, edits nothing and exits 0."""
        return [] if launch.confined else ["sandbox", "--", "git", "--version"]


def _guarded(launch: Launch) -> bool:
    """The flag that lets Automaton's hook run would let the repository's own hooks run too."""
    return bool(launch.guard) and not (launch.home.tree / ".codex").exists()


def _usage(usage: Event) -> Usage:
    read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    return Usage.of(usage["input_tokens"] - read - written, usage["output_tokens"], read, written)


def _count(total: Event, last: Event, account: Account) -> None:
    """Two kinds of record tell of one answer, and only the running total names it in both."""
    account.answered(sum(_usage(total)), _usage(last))


def _read_limits(limits: Event, account: Account) -> None:
    windows = [window for name in ("primary", "secondary") if (window := limits.get(name))]
    for name in filter(limits.get, ("primary", "secondary")):
        share, resets = limits[name]["used_percent"] / 100, limits[name].get("resets_at")
        account.allowances[name] = Allowance(share, resets)
    full = [window.get("resets_at") or 0 for window in windows if window["used_percent"] >= 100]
    if full and (limits.get("credits") or {}).get("has_credits"):
        account.overage = Trouble("Its usage limit is reached.", 429, max(full))


def _read_item(item: Event, completed: bool, account: Account) -> None:
    match item["type"], completed:
        case "agent_message", True:
            account.said(item["text"])
        case "command_execution", False:
            account.running[item["id"]] = item["command"]
            account.used("run", item)
        case "command_execution", True:
            account.running.pop(item["id"], None)
            account.saw(item["aggregated_output"])
            if item.get("status") == "declined":
                account.was_denied(item["command"])
        case "file_change", True:
            for change in item["changes"]:
                account.used(change["kind"], change)


AGENT = Codex()
