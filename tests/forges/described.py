"""Holding the stand-in's requests and replies against GitHub's published description of its API.

The stand-in leaves out the fields that Automaton does not read. Each that it has must be described.
"""

import json
import re
from functools import cache

import jsonschema

from tests.forges.team import tool


@cache
def _description():
    path = tool("node_modules/@octokit/openapi/generated/api.github.com.json")
    return json.loads(path.read_text())


def _followed(part):
    while "$ref" in part:
        names, part = part["$ref"].split("/")[1:], _description()
        for name in names:
            part = part[name]
    return part


def _schema(part, is_reply):
    """As plain JSON Schema, with no field allowed that is not described."""
    part = _followed(part)
    schema = {key: part[key] for key in ("type", "enum") if key in part}
    if "properties" in part:
        schema["properties"] = {k: _schema(v, is_reply) for k, v in part["properties"].items()}
        schema["additionalProperties"] = False
    if "items" in part:
        schema["items"] = _schema(part["items"], is_reply)
    if choices := part.get("oneOf") or part.get("anyOf") or part.get("allOf"):
        schema["anyOf"] = [_schema(choice, is_reply) for choice in choices]
    if "required" in part and not is_reply:
        schema["required"] = part["required"]
    return {"anyOf": [schema, {"type": "null"}]} if part.get("nullable") else schema


def check(method, path, query, body, status, reply):
    """Returns the name of the operation."""
    matching = [
        (template.count("{"), operations[method.lower()])
        for template, operations in _description()["paths"].items()
        if method.lower() in operations and re.fullmatch(re.sub(r"{.+?}", "[^/]+", template), path)
    ]
    assert matching, f"GitHub has no {method} {path}"
    operation = min(matching, key=lambda pair: pair[0])[1]
    parameters = {each["name"]: each for each in map(_followed, operation["parameters"])}
    for name, value in query.items():
        number = int(value) if value.isdecimal() else value
        jsonschema.validate(number, _schema(parameters[name]["schema"], False))
    if body:
        sent = operation["requestBody"]["content"]["application/json"]["schema"]
        jsonschema.validate(body, _schema(sent, False))
    # gh follows the redirection that leads to a log.
    answer = _followed(operation["responses"]["302" if isinstance(reply, str) else str(status)])
    if "content" in answer:
        jsonschema.validate(reply, _schema(answer["content"]["application/json"]["schema"], True))
    return operation["operationId"]
