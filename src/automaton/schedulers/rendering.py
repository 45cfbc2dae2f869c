"""The templates in `units/`, with a filter that keeps text as text in each one's language."""

import shlex
from pathlib import Path

from automaton.errors import AutomatonError


def render_unit(name: str, **values: object) -> str:
    import jinja2

    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("units")),
        undefined=jinja2.StrictUndefined,
        autoescape=name.endswith(".xml.j2"),
        newline_sequence="\r\n" if name.endswith(".bat.j2") else "\n",
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {"sh": _for_sh, "systemd": _for_systemd, "bat": _for_bat}
    return jinja.get_template(name).render(values)


def _for_sh(value: object) -> str:
    return shlex.quote(str(value))


def _for_systemd(value: object) -> str:
    """One argument of ExecStart, where both specifiers and variables are expanded."""
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}
    return '"' + "".join(escapes.get(letter, letter) for letter in str(value)) + '"'


def _for_bat(value: object) -> str:
    """Text between double quotes, where only % is special and nothing escapes a quote."""
    text = str(value)
    if set(text) & set('"\r\n'):
        raise AutomatonError(
            f"A batch file cannot hold {text!r}: it has a double quote or a line break.",
            "Take that out of the path or the variable, then try again.",
        )
    return text.replace("%", "%%")
