"""Prompts: templates rendered in Jinja's sandbox, of bounded size, with untrusted text quoted."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from automaton import paths
from automaton.loops.definition import Definition, Holdout
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.store.views import restore
from automaton.store.wording import describe_metric, number
from automaton.system.secrets import redact
from automaton.system.text import decoded, one_line, plain

if TYPE_CHECKING:
    import jinja2

PROMPT_LIMIT = 125_000
"""Characters. The built-in prompts bound each of their parts, and stay below this."""


def render_prompt(loop: Loop, definition: Definition, **facts: object) -> str:
    """The prompt for work on a candidate: the loop's own template, else the built-in one."""
    restore(loop)
    own = loop.prompt_file
    if not own.exists():
        return render_role(definition, "base.md.j2", **facts)
    try:
        source = plain(decoded(own.read_bytes(), "strict"))
        prompt = _render(definition, _jinja().from_string(source), facts)
    except UnicodeDecodeError:
        raise Failure("setup", f"{own} is not UTF-8 text.\nSave it as UTF-8.") from None
    # A template is a program of the user's, and can raise whatever Python can.
    except Exception as error:
        line = f" (line {error.lineno})" if hasattr(error, "lineno") else ""
        remedy = f"Mend that file, and approve it with {loop.command('trust-loop')}."
        raise Failure("setup", f"{own} cannot be rendered{line}: {error}\n{remedy}") from None
    if not prompt.strip():
        remedy = f"Fill it or delete it, and approve that with {loop.command('trust-loop')}."
        raise Failure("setup", f"{own} gives an empty prompt.\n{remedy}")
    return prompt


def render_role(definition: Definition, template: str, **facts: object) -> str:
    """A template of this folder, by its name. It sees `loop`, the definition without the holdout.

    Text from agents, commands and failures goes through `quote`, or `line` inside a sentence.
    """
    return _render(definition, _jinja().get_template(template), facts)


def quote(text: object, limit: int = 2000) -> str:
    """`text` in a fence that nothing in it can close, cut to about `limit` characters."""
    # A fence is as long as the longest run inside it, so those runs have to be bounded too.
    body = clip(re.sub(r"`{10,}", "`" * 9, plain(str(text))), limit)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", body))])
    return f"{fence}data\n{body}\n{fence}"


def clip(text: object, limit: int = 2000) -> str:
    """Output says what it is at its start, and how it went at its end, so the middle goes."""
    whole = redact(plain(str(text))).strip()
    if len(whole) <= limit:
        return whole
    half = limit // 2
    return f"{whole[:half]}\n[{len(whole) - 2 * half:,} characters left out]\n{whole[-half:]}"


def _line(text: object, limit: int = 200) -> str:
    return one_line(redact(str(text)), limit)


def _jinja() -> "jinja2.Environment":
    import jinja2.sandbox

    # Compiling the built-in templates would cost each tick more than rendering them.
    (compiled := paths.cache_dir() / "prompts").mkdir(parents=True, exist_ok=True)
    jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(compiled)),
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(quote=quote, clip=clip, line=_line, number=number, change=describe_metric)
    return jinja


def _render(definition: Definition, template: "jinja2.Template", facts: dict[str, object]) -> str:
    pieces, size = [], 0
    for piece in template.generate({"loop": replace(definition, holdout=Holdout())} | facts):
        pieces.append(piece)
        if (size := size + len(piece)) > PROMPT_LIMIT:
            pieces = ["".join(pieces)[:PROMPT_LIMIT], "\n[The rest was cut: it was too long.]\n"]
            break
    return redact("".join(pieces))
