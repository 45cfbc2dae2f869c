"""Automaton's end of the Agent Client Protocol. It runs in the sandbox, and starts the agent there.

Usage: acp_client.py EXCHANGE COMMAND MODEL --version|--session|--prompt
The last word says how far to go, and the prompt is on stdin. It prints each of the agent's
messages as a line of JSON, among lines of its own that have the key `automaton`.
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import acp
import psutil
from acp import schema

from automaton.agents.cli.hooks.guard import objection

_CHANGING = ("edit", "delete", "move")
_NAMING = ("file_path", "filePath", "filepath", "path", "absolute_path", "source", "destination")
_LONGEST_MESSAGE = 64 * 2**20


def tell(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


class Client:
    """It offers no files and no terminal, so the agent works with its own tools."""

    def __init__(self, exchange: Path) -> None:
        self._rules, self.cancel = exchange / "rules.json", exchange / "cancel"
        self._calls: dict[str, dict[str, Any]] = {}

    def observe(self, event: Any) -> None:
        """A request for permission need not repeat what was said of its tool call before."""
        if event.direction.value == "incoming":
            tell(event.message)
            facts = event.message.get("params") or {}
            call = facts.get("update") or facts.get("toolCall") or {}
            if name := call.get("toolCallId"):
                self._calls.setdefault(name, {}).update({k: v for k, v in call.items() if v})

    async def session_update(self, **_: Any) -> None:
        pass

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        # After `allow_always` the agent would not ask about the next file.
        is_closed = self._is_closed(self._calls.get(tool_call.tool_call_id, {}))
        kinds = ("reject_once", "reject_always") if is_closed else ("allow_once", "allow_always")
        offered = [option.option_id for kind in kinds for option in options if option.kind == kind]
        if self.cancel.exists() or not offered:
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        chosen = schema.AllowedOutcome(outcome="selected", option_id=offered[0])
        return schema.RequestPermissionResponse(outcome=chosen)

    def _is_closed(self, call: dict[str, Any]) -> bool:
        given = call["rawInput"] if isinstance(call.get("rawInput"), dict) else {}
        paths = [each["path"] for each in call.get("content", ()) if each.get("type") == "diff"]
        if paths or call.get("kind") in _CHANGING:
            paths += [each["path"] for each in call.get("locations", ())]
            paths += [given[key] for key in _NAMING if isinstance(given.get(key), str)]
        rules = json.loads(self._rules.read_bytes())
        return any(objection(rules, {"tool_input": {"path": path}}) for path in paths)


async def _choose_model(agent: Any, session: schema.NewSessionResponse, model: str) -> None:
    choices = [each for each in session.config_options or () if each.category == "model"]
    if not choices:
        words = "It offers no choice of model. Name the model in agent.command, not agent.model."
        raise acp.RequestError(-32602, words)
    await agent.set_config_option(choices[0].id, session.session_id, model)


async def _prompt(agent: Any, client: Client, session: str) -> None:
    prompt = schema.TextContentBlock(type="text", text=sys.stdin.buffer.read().decode())
    turn = asyncio.ensure_future(agent.prompt(session_id=session, prompt=[prompt]))
    while not (turn.done() or client.cancel.exists()):
        await asyncio.wait([turn], timeout=0.1)
    if not turn.done():
        await agent.cancel(session_id=session)
    await turn


async def _converse(agent: Any, client: Client, model: str, extent: str) -> None:
    wishes = schema.ClientCapabilities.model_validate({"session": {"tokenUsage": {}}})
    await agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_capabilities=wishes)
    if extent != "--version":
        session = await agent.new_session(cwd=str(Path.cwd()), mcp_servers=[])
        if model:
            await _choose_model(agent, session, model)
        if extent == "--prompt":
            await _prompt(agent, client, session.session_id)


async def main(exchange: str, command: str, model: str, extent: str) -> int:
    client = Client(Path(exchange))
    async with acp.spawn_agent_process(
        cast(acp.Client, client),
        *("sh", "-c", command),
        env=os.environ,
        transport_kwargs={"limit": _LONGEST_MESSAGE, "shutdown_timeout": 0.5},
        observers=[client.observe],
    ) as (agent, process):
        try:
            await _converse(agent, client, model, extent)
        except acp.RequestError as error:
            tell({"automaton": "error", **error.to_error_obj()})
            return 1
        except (OSError, ValueError) as error:
            await asyncio.wait([asyncio.ensure_future(process.wait())], timeout=1)
            print(f"The agent did not keep to the protocol: {error}", file=sys.stderr)
            return process.returncode or 1
        finally:
            # Few agents leave when their stdin ends, and the shell passes no signal on.
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    return 0


if __name__ == "__main__":
    # At once, and with the loop open: asyncio else complains of pipes that are just closing.
    os._exit(asyncio.new_event_loop().run_until_complete(main(*sys.argv[1:])))
