"""Finding the verb among the arguments, and running it."""

import importlib
import io
import sys
from pathlib import Path

import click

from automaton.cli.exits import guarded

_TAKE_A_NAME = ("--project", "--from-template", "--operation", "--output", "--check", "--goal")


def verb_names() -> list[str]:
    modules = Path(__file__).with_name("verbs").glob("[a-z]*.py")
    return sorted(module.stem.replace("_", "-") for module in modules)


def load_verb(name: str) -> click.Command:
    module = importlib.import_module(f"automaton.cli.verbs.{name.replace('-', '_')}")
    command: click.Command = module.command
    return command


def split_verb(arguments: list[str]) -> tuple[str, list[str]]:
    """The verb and the other arguments. A verb may be a flag or a word, and stand anywhere."""
    names = verb_names()
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    free = [i for i in range(len(own)) if i == 0 or own[i - 1] not in _TAKE_A_NAME]
    words = [i for i in free if own[i] in names]
    flags = [i for i in free if own[i].startswith("--") and own[i][2:].partition("=")[0] in names]
    if found := [i for i in words if i == 0] or flags or words:
        name, _, value = own[found[0]].removeprefix("--").partition("=")
        return name, [*arguments[: found[0]], *filter(None, [value]), *arguments[found[0] + 1 :]]
    if {"--help", "-h"} & set(own):
        return "help", []
    if strays := [own[i] for i in free if own[i].partition("=")[0] not in ("--json", "--project")]:
        raise click.UsageError(_no_such_verb(strays[0], names))
    return "status", arguments


def _no_such_verb(word: str, names: list[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(word.lstrip("-"), names, n=1)
    hint = f" Did you mean --{nearest[0]}?" if nearest else ""
    return f"{word} is not a verb.{hint} `automaton --help` lists them."


def _speak_utf_8() -> None:
    """On Windows, output that goes to a pipe or a file would else be in a legacy code page."""
    for stream in (sys.stdout, sys.stderr) if sys.platform == "win32" else ():
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def dispatch(arguments: list[str]) -> int:
    _speak_utf_8()

    def run() -> int:
        name, rest = split_verb(arguments)
        code = load_verb(name).main(
            rest,
            prog_name=f"automaton --{name}",
            standalone_mode=False,
            windows_expand_args=False,
            help_option_names=["-h", "--help"],
        )
        return int(code or 0)

    return guarded(run, as_json="--json" in arguments)
