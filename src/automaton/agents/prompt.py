"""The prompt: the loop's own template, rendered in Jinja's sandbox."""

from pathlib import Path

from automaton.loops.context import Context
from automaton.loops.records import Failure


def render_prompt(context: Context, **facts: object) -> str:
    import jinja2.sandbox

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("prompts"))
    jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    own = context.loop.prompt_file
    source = own.read_text("utf-8-sig") if own.exists() else '{% extends "base.md.j2" %}'
    try:
        return jinja.from_string(source).render(loop=context.definition, **facts)
    except jinja2.TemplateError as error:
        raise Failure("setup", f"{own} cannot be rendered: {error}.\nMend that file.") from None
