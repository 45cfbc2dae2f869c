"""The four streaming APIs that the agent CLIs speak, as far as the model server needs them."""

import json
from collections.abc import Callable
from typing import NamedTuple

_KINDS = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


def error(step):
    kind = _KINDS.get(step.status, "api_error")
    facts = {"type": kind, "code": step.status, "message": step.message}
    return {"type": "error", "error": facts | step.details}


def stream(events):
    return "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )


def _messages(step, tool, name):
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


def _responses(step, tool, name):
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


def _completions(step, tool, name):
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


def _gemini(step, tool, name):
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
    events: Callable

    def serves(self, path):
        return path.partition("?")[0].endswith(self.endpoint)

    def turn(self, body):
        return json.dumps(body).count(self.tool_result)


_COMPLETIONS = Dialect("/chat/completions", '"role": "tool"', _completions)
DIALECTS = {
    "claude": Dialect("/messages", '"type": "tool_result"', _messages),
    "codex": Dialect("/responses", '"type": "function_call_output"', _responses),
    "pi": _COMPLETIONS,
    "opencode": _COMPLETIONS,
    "gemini": Dialect(":streamGenerateContent", '"functionResponse":', _gemini),
}
