"""Shell completion."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import click
from msgspec import Struct, structs

from automaton.cli.main import load_verb, split_verb, verb_names
from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.templates import built_in_templates
from automaton.store.register import known_loops

_SHELLS = ("bash", "zsh", "fish")


@click.command("completion")
@click.argument("shell", type=click.Choice(_SHELLS), required=False)
@click.argument("words", nargs=-1, metavar="")
@click.option("--complete", "completing", is_flag=True, hidden=True)
def completion_verb(shell: str | None, words: tuple[str, ...], completing: bool) -> None:
    """Print the script that completes verbs, options and loop names in your shell.

    \b
    bash, in ~/.bashrc:                eval "$(automaton --completion bash)"
    zsh, in ~/.zshrc after compinit:   eval "$(automaton --completion zsh)"
    fish, in config.fish:              automaton --completion fish | source
    """
    if completing:
        for line in complete(list(words) or [""]):
            click.echo(line)
        return
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if shell not in _SHELLS or words:
        raise click.UsageError(f"Name one shell: {', '.join(_SHELLS)}.")
    click.echo((SCRIPTS / f"automaton.{shell}").read_text(encoding="utf-8"), nl=False)


SCRIPTS = Path(__file__).with_name("completions")
FILES = ":files"
"""The one answer that tells a script to complete paths in its shell's own way."""


def complete(words: list[str]) -> list[str]:
    """The candidates for the last of `words`, which is the unfinished one."""
    *before, partial = words
    with suppress(AutomatonError, OSError, click.UsageError):
        if "--" in before:
            return [FILES]
        option, equals, _ = partial.partition("=") if partial.startswith("--") else ("", "", "")
        found = list(
            _candidates(
                [*before, option] if equals else before,
                partial[len(option) :] if equals else partial,
            )
        )
        if found == [FILES]:
            return [] if equals else found
        lead = f"{option}=" if equals else ""
        return sorted({lead + word for word in found if (lead + word).startswith(partial)})
    return []


def _candidates(before: list[str], partial: str) -> Iterator[str]:
    if before[-1:] == ["--project"]:
        yield FILES
        return
    verb, rest = split_verb(before)
    if rest == before:
        dashes = "" if partial[:1].isalpha() else "--"
        yield from (dashes + name for name in verb_names())
        yield from ("--project", "--json")
        return
    parameters = load_verb(verb).params
    options = {
        flag: option
        for option in parameters
        if isinstance(option, click.Option)
        for flag in option.opts
    }
    valued = {flag for flag, option in options.items() if not option.is_flag}
    if rest and rest[-1] in valued:
        yield from _values(verb, options[rest[-1]], rest)
    elif partial.startswith("-"):
        yield from (flag for flag, option in options.items() if not option.hidden)
        yield "--help"
    else:
        pairs = pairwise(["", *rest])
        given = sum(not word.startswith("-") and last not in valued for last, word in pairs)
        arguments = [found for found in parameters if isinstance(found, click.Argument)]
        for argument in arguments[given : given + 1]:
            yield from _values(verb, argument, rest)


def _values(verb: str, parameter: click.Parameter, rest: list[str]) -> Iterator[str]:
    if isinstance(parameter.type, click.Choice):
        yield from map(str, parameter.type.choices)
    elif isinstance(parameter.type, click.Path | click.File):
        yield FILES
    elif "--from-template" in parameter.opts:
        yield from (template.name for template in built_in_templates())
    elif "--set" in parameter.opts:
        yield from _keys(Definition)
    elif parameter.name == "name" and verb != "create-loop":
        named = [word for last, word in pairwise(rest) if last == "--project"]
        yield from (loop.name for loop in known_loops(Path(named[-1]) if named else None))


def _keys(section: type[Struct]) -> Iterator[str]:
    for field in structs.fields(section):
        if isinstance(field.type, type) and issubclass(field.type, Struct):
            yield from (f"{field.encode_name}.{key}" for key in _keys(field.type))
        else:
            yield f"{field.encode_name}="
