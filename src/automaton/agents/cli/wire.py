"""The four streaming APIs that the agent CLIs speak, as far as a stand-in model needs them."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

Event = dict[str, Any]
Tool = tuple[str, Event]
"""A tool's name, and its arguments."""


class Answer(NamedTuple):
    text: str
    """What it says if it calls no tool."""
    input: int = 1
    output: int = 1
    cached: int = 0


def stream(events: Iterable[Event]) -> str:
    return "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )


def _messages(step: Answer, tool: Tool | None, name: str) -> Iterator[Event]:
    usage = {"input_tokens": step.input, "cache_read_input_tokens": step.cached, "output_tokens": 1}
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "content": []}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": tool[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    model = {"model": "claude-sonnet-4-5", "usage": usage}
    yield {"type": "message_start", "message": message | model}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if tool else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": step.output}}
    yield {"type": "message_stop"}


def _responses(step: Answer, tool: Tool | None, name: str) -> Iterator[Event]:
    item: Event
    if tool:
        call = {"call_id": f"call_{name}", "name": tool[0], "arguments": json.dumps(tool[1])}
        item = {"type": "function_call", **call}
    else:
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{name}", "content": content}
    usage = {
        "input_tokens": step.input + step.cached,
        "input_tokens_details": {"cached_tokens": step.cached},
        "output_tokens": step.output,
        "total_tokens": step.input + step.cached + step.output,
    }
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _completions(step: Answer, tool: Tool | None, name: str) -> Iterator[Event]:
    delta: Event
    if tool:
        function = {"name": tool[0], "arguments": json.dumps(tool[1])}
        delta = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
    else:
        delta = {"content": step.text}
    usage = {
        "prompt_tokens": step.input + step.cached,
        "prompt_tokens_details": {"cached_tokens": step.cached},
        "completion_tokens": step.output,
        "total_tokens": step.input + step.cached + step.output,
    }
    chunk = {"id": name, "object": "chat.completion.chunk", "model": "stand-in"}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}
    yield chunk | {"choices": [last], "usage": usage}


def _gemini(step: Answer, tool: Tool | None, name: str) -> Iterator[Event]:
    part = {"functionCall": {"name": tool[0], "args": tool[1]}} if tool else {"text": step.text}
    usage = {
        "promptTokenCount": step.input + step.cached,
        "cachedContentTokenCount": step.cached,
        "candidatesTokenCount": step.output,
        "totalTokenCount": step.input + step.cached + step.output,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage, "responseId": name}


class Dialect(NamedTuple):
    endpoint: str
    tool_result: str
    events: Callable[[Answer, Tool | None, str], Iterator[Event]]

    def serves(self, path: str) -> bool:
        return path.partition("?")[0].endswith(self.endpoint)

    def turn(self, body: Event) -> int:
        return json.dumps(body).count(self.tool_result)


MESSAGES = Dialect("/messages", '"type": "tool_result"', _messages)
RESPONSES = Dialect("/responses", '"type": "function_call_output"', _responses)
COMPLETIONS = Dialect("/chat/completions", '"role": "tool"', _completions)
GENERATE = Dialect(":streamGenerateContent", '"functionResponse":', _gemini)
