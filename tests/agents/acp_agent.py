"""A scripted agent for the Agent Client Protocol, in plain JSON-RPC. Its argument is its part."""

import json
import sys
from pathlib import Path

part = sys.argv[1]
OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind}
    for kind in ("allow_always", "allow_once", "reject_once")
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **facts):
    send(
        method="session/update",
        params={"sessionId": "s", "update": {"sessionUpdate": kind, **facts}},
    )


def write(name, text):
    place = [{"path": str(Path(name).resolve())}]
    update("tool_call", toolCallId=name, title=f"Edit {name}", kind="edit", locations=place)
    facts = {"sessionId": "s", "toolCall": {"toolCallId": name}, "options": OPTIONS}
    send(id=name, method="session/request_permission", params=facts)
    if json.loads(input())["result"]["outcome"]["optionId"] == "allow_once":
        Path(name).write_text(text)


def spend(usd):
    update("usage_update", used=1, size=9, cost={"amount": usd, "currency": "USD"})


def turn():
    write("Makefile", "cheat:\n")
    write("value", "9\n")
    if part == "limit":
        return {"error": {"code": -32003, "message": "Come back tomorrow"}}
    if part == "die":
        sys.exit("Out of luck")
    if part in ("hang", "costly"):
        spend(9 if part == "costly" else 0.1)
        assert json.loads(input())["method"] == "session/cancel"
        spend(9.5 if part == "costly" else 0.2)
        return {"result": {"stopReason": "cancelled"}}
    for text in ("Lower ", "the value"):
        update("agent_message_chunk", content={"type": "text", "text": text})
    spend(0.25)
    usage = {"totalTokens": 1100, "inputTokens": 1000, "outputTokens": 100, "cachedReadTokens": 900}
    return {"result": {"stopReason": "end_turn" if part == "work" else part, "usage": usage}}


for request in map(json.loads, iter(sys.stdin.readline, "")):
    if request["method"] == "initialize":
        send(id=request["id"], result={"protocolVersion": 1})
    elif part == "logged-out":
        send(id=request["id"], error={"code": -32000, "message": "Who are you?"})
    elif request["method"] == "session/new":
        send(id=request["id"], result={"sessionId": "s"})
    else:
        send(id=request["id"], **turn())
