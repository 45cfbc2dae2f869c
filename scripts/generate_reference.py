"""Writes the reference pages and the JSON Schema from the code. With --check, only compares."""

import ast
import inspect
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from automaton.cli.main import load_verb, verb_names
from automaton.loops import config, definition

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = "<!-- Written by scripts/generate_reference.py from the code. -->"
SECTIONS = {
    name: kind
    for module in (definition, config)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, definition.Section)
}


def meanings(kind: type) -> dict[str, str]:
    """The string that follows each key in the class's source, also for inherited keys."""
    found = {}
    for ancestor in reversed(kind.__mro__):
        if ancestor in SECTIONS.values():
            body = ast.parse(inspect.getsource(ancestor)).body[0].body
            for key, text in itertools.pairwise(body):
                if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
                    found[key.target.id] = " ".join(text.value.value.split())
    return found


def alternatives(form: Any) -> list[Any]:
    return [one for one in getattr(form, "types", [form]) if type(one).__name__ != "NoneType"]


def in_words(form: Any) -> str:
    def one(form: Any) -> str:
        if hasattr(form, "values"):
            return ", ".join(f"`{value}`" for value in form.values)
        if hasattr(form, "item_type"):
            return f"list of {in_words(form.item_type)}"
        names = {
            "StrType": "text",
            "IntType": "integer",
            "FloatType": "number",
            "BoolType": "switch",
        }
        return names.get(type(form).__name__, "object")

    return " or ".join(dict.fromkeys(map(one, alternatives(form))))


def rows(kind: type, prefix: str = "") -> Iterator[str]:
    described = meanings(kind)
    for field in msgspec.inspect.type_info(kind).fields:
        key = prefix + field.name
        if hasattr(field.type, "cls"):
            yield from rows(field.type.cls, f"{key}.")
            continue
        shown = field.default not in (msgspec.NODEFAULT, None, "")
        default = f"`{json.dumps(field.default)}`" if shown else "required" * field.required
        # A guard is a metric with two more keys, and the metric's are listed once.
        if kind is not definition.Guard or field.name in kind.__annotations__:
            meaning = described[field.name].replace("|", "\\|")
            yield f"| `{key}` | {in_words(field.type)} | {default} | {meaning} |"
        for item in alternatives(getattr(field.type, "item_type", None)):
            if hasattr(item, "cls"):
                yield from rows(item.cls, f"{key}[].")


def settings_page() -> str:
    head = "| Key | Holds | Default | Meaning |\n|---|---|---|---|"
    tables = ("\n".join([head, *rows(kind)]) for kind in (definition.Definition, config.Config))
    return """# Settings

{}

Each [loop](../how-it-works.md#glossary) is defined by a `loop.json`, and `config.toml` holds your
defaults for all loops. In both files, a value that can mean only one thing is read as you meant it:
`"Lower"` as `"lower"`, `7200.0` as `7200` and `"2.5"` as `2.5`. `"1.000"` and `"2,5"` are refused,
because points and commas in numbers mean different things in different countries.

## loop.json

A command is a shell string, which runs at the root of the workspace. Path patterns follow the rules
of `.gitignore`. An unknown key is an error, and the message suggests the nearest known key. Each
entry of `guards` also takes every key of `metric`.
For completion in an editor, point `"$schema"` at [loop.schema.json](../loop.schema.json).

{}

## config.toml

[The list of files](scripting.md#files) says where this file is.

{}
""".format(GENERATED, *tables)


def verbs_page() -> str:
    parts = [
        f"# Verbs\n\n{GENERATED}",
        "A verb also works without its dashes, and options may stand before or after it. A loop's\n"
        "name needs no `--project` inside its project, or where it is unique on the machine.\n"
        "[Scripting](scripting.md) has the exit codes and the JSON.",
    ]
    for name in verb_names():
        verb = load_verb(name)
        context = click.Context(
            verb, info_name=f"automaton --{name}", help_option_names=[], terminal_width=96
        )
        parts.append(f"## --{name}\n\n```text\n{verb.get_help(context)}\n```")
    return "\n\n".join(parts) + "\n"


def json_schema() -> str:
    schema = msgspec.json.schema(definition.Definition)
    for name, section in schema["$defs"].items():
        for key, meaning in meanings(SECTIONS[name]).items():
            section["properties"][key]["description"] = meaning
    schema["$defs"]["Definition"]["properties"]["$schema"] = {"type": "string"}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema, indent=1) + "\n"


def main() -> None:
    pages = {
        "reference/settings.md": settings_page,
        "reference/verbs.md": verbs_page,
        "loop.schema.json": json_schema,
    }
    for name, page in pages.items():
        if "--check" not in sys.argv:
            (DOCS / name).write_text(page(), encoding="utf-8")
        elif (DOCS / name).read_text(encoding="utf-8") != page():
            sys.exit(f"docs/{name} is out of date. Run scripts/generate_reference.py.")


if __name__ == "__main__":
    main()
