"""Reading, checking and writing `loop.json`, and changing it with `--set KEY=VALUE`."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from automaton.errors import AutomatonError
from automaton.loops import schema
from automaton.loops.config import load_config
from automaton.loops.definition import VERSION, Definition
from automaton.loops.due import parse_window
from automaton.store.loop import Loop
from automaton.store.views import missing
from automaton.system.files import write_atomic

Raw = dict[str, Any]
SIZE_LIMIT = 2**20
# One item may stand in place of a list.
_LISTS = (
    "setup",
    "copy",
    "data",
    "gates",
    "same_output",
    "guards",
    "allow",
    "sealed",
    "families",
    "services",
)
# The program that starts the sandbox would obey these too, and load an agent's file outside it.
_OF_THE_LOADER = re.compile(r"(LD|DYLD|GLIBC)_\w+|GCONV_PATH|LOCPATH")
_PATTERNS = ("allow", "sealed", "copy", "data")


def read_raw(path: Path) -> Raw:
    with path.open("rb") as file:
        return raw_from(file.read(SIZE_LIMIT + 1), path)


def raw_from(content: bytes, path: Path | str) -> Raw:
    remedy = "Mend the file. JSON has no comments, no trailing commas and only double quotes."
    if len(content) > SIZE_LIMIT:
        raise AutomatonError(f"{path} is larger than 1 MiB.", "Move long commands into scripts.")
    try:
        raw = parse_json(content)
    except UnicodeDecodeError:
        raise AutomatonError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        odd = schema.lookalike_in(error.doc[error.pos : error.pos + 1])
        raise AutomatonError(f"{path} is not valid JSON: {error}.{odd}", remedy) from None
    except (ValueError, RecursionError) as error:
        raise AutomatonError(f"{path} is not valid JSON: {error}.", remedy) from None
    if not isinstance(raw, dict):
        raise AutomatonError(f"{path} does not hold a JSON object.", 'Start it as {"name": ...}.')
    return raw


def parse_json(text: str | bytes) -> Any:
    return json.loads(text, object_pairs_hook=_unique, parse_constant=_not_a_number)


def _unique(pairs: list[tuple[str, Any]]) -> Raw:
    found: Raw = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key} appears twice")
        found[key] = value
    return found


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number")


def write_raw(loop: Loop, raw: Raw) -> None:
    text = json.dumps(raw, indent=2, ensure_ascii=False) + "\n"
    write_atomic(loop.definition_file, text.encode(errors="backslashreplace"), mode=0o644)


def load_definition(loop: Loop) -> Definition:
    if not loop.definition_file.exists():
        raise missing(loop)
    return parse_definition(read_raw(loop.definition_file), loop.name, str(loop.definition_file))


def parse_definition(raw: Raw, name: str, source: str) -> Definition:
    """The definition of the loop `name`, with the user's default agent filled in."""
    if isinstance(raw.get("version"), int) and raw["version"] > VERSION:
        raise AutomatonError(
            f"{source} has version {raw['version']}, which is newer than this Automaton.",
            "Run `automaton --update`.",
        )
    lists = {key: [raw[key]] for key in _LISTS if isinstance(raw.get(key), str | dict)}
    lists |= {"env": [raw["env"]]} if isinstance(raw.get("env"), str) else {}
    given = {key: value for key, value in (raw | lists).items() if key != "$schema"}
    remedy = "Correct the value, in the file or with --set KEY=VALUE."
    definition = schema.convert(given, Definition, source, remedy)
    if problem := next(
        chain(_unusable(given), _problems(definition, name), _of_place(definition)), None
    ):
        raise AutomatonError(f"{source}: {problem}.", remedy)
    agent = definition.agent
    if agent.name is None:
        default = "command" if agent.command else load_config().agent.name
        definition = replace(definition, agent=replace(agent, name=default))
    return definition


def _unusable(value: object, key: str = "") -> Iterable[str]:
    """JSON can say characters that no command line or file name can hold."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _unusable(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _unusable(inner, key)
    elif isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
        yield f"{key} holds a NUL, or bytes that are not UTF-8"
    elif key in _PATTERNS and re.fullmatch(r"\s*!?\s*|.*(?<!\\)\\", str(value)):
        yield f"{key} holds {value!r}, which is no path pattern"


def _problems(definition: Definition, name: str) -> Iterable[str]:
    """What is wrong between keys, or in a value's own language."""
    if definition.name != name:
        yield f"name is {definition.name!r}, but the loop is called {name!r}"
    if definition.agent.name == "command" and not definition.agent.command:
        yield "agent.name is command, so agent.command is needed"
    if definition.agent.prices and not {"input", "output"} <= definition.agent.prices.keys():
        yield "agent.prices needs both input and output"
    if any(not re.fullmatch(r"[A-Za-z_]\w*", name) for name in definition.agent.env):
        yield "agent.env takes the names of variables, never their values"
    if definition.schedule.window and not parse_window(definition.schedule.window):
        yield "schedule.window has to be two different times of day, such as 22:00-07:00"
    if any(not guard.command for guard in definition.guards):
        yield "each of guards needs a command"
    if definition.base and definition.base == f"automaton/{name}":
        yield "base is the loop's own branch"
    yield from _unknown_tools(definition.standards.tools)
    patterns = [metric.pattern for metric in (definition.metric, *definition.guards)]
    for pattern in filter(None, [*patterns, *(rule.pattern for rule in definition.failures.rules)]):
        try:
            re.compile(pattern)
        except re.error as error:
            yield f"the pattern {pattern!r} is not a regular expression ({error})"


def _unknown_tools(tools: list[str]) -> Iterable[str]:
    for tool in tools:
        from automaton.languages.tools.commands import parse_command

        try:
            parse_command(tool)
        except ValueError as error:
            yield f"standards.tools holds {tool!r}: {error}"


def _of_place(definition: Definition) -> Iterable[str]:
    if re.match(r"\.\./|/|\w:", definition.folder):
        yield "directory has to be a folder inside the project, such as apps/api"
    for name in definition.variables:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            yield f"env holds {name!r}, which is no name of a variable"
        elif _OF_THE_LOADER.fullmatch(name):
            yield f"env cannot set {name}; put {name}=VALUE in front of the command that needs it"


def with_settings(raw: Raw, settings: Iterable[str]) -> Raw:
    """A copy of `raw` with each KEY=VALUE applied. `null` leaves a key at its default."""
    changed: Raw = json.loads(json.dumps(raw))
    for setting in settings:
        key, separator, text = setting.partition("=")
        if not separator or not key:
            raise AutomatonError(
                f"--set {setting} has no key or no value.",
                "Write it as KEY=VALUE, such as --set metric.direction=higher.",
            )
        *sections, last = key.strip().split(".")
        holder = changed
        for section in sections:
            holder = holder.setdefault(section, {})
            if not isinstance(holder, dict):
                raise AutomatonError(
                    f"--set {key}: {section} is not an object.", f"Set {section} as a whole."
                )
        holder[last] = value = _value(key.strip(), text)
        if value is None and "NoneType" not in _kinds(key):
            del holder[last]
    return changed


def _kinds(key: str) -> set[str]:
    return {type(form).__name__ for form in schema.forms(Definition, key)}


def _value(key: str, text: str) -> object:
    """VALUE is JSON, else text. Where only text makes sense, `true` and `5` are text too."""
    kinds = _kinds(key)
    try:
        value = parse_json(text)
    except ValueError as error:
        if "ListType" in kinds and re.match(r"""\s*\[\s*["'{]""", text):
            raise AutomatonError(
                f"--set {key}: the list is not valid JSON: {error}.",
                f"""Write it like this: --set '{key}=["first", "second"]'""",
            ) from None
        value = text
    if "StrType" in kinds and not isinstance(value, str | None):
        return text
    if "DictType" in kinds and isinstance(value, dict):
        return value
    if "ListType" in kinds and not isinstance(value, list | None):
        return [value if isinstance(value, str | dict) else text]
    if "VarTupleType" in kinds and isinstance(value, int):
        return [value]
    return value
