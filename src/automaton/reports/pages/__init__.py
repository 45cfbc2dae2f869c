"""The HTML pages. Every value is escaped, and no page loads anything."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from automaton.reports.document import COLUMNS
from automaton.reports.layout import tone
from automaton.store import wording
from automaton.system.secrets import redact
from automaton.system.text import counted, plain

_FOLDER = Path(__file__).parent


def render_page(template: str, **facts: object) -> str:
    return redact(_environment().get_template(f"{template}.html.j2").render(**facts))


def policy(live: bool) -> str:
    """A Content-Security-Policy under which only the page's own style and script work."""
    rules = ["default-src 'none'", f"style-src {_hash('style.css')}", "img-src data:"]
    if live:
        rules += [f"script-src {_hash('live.js')}", "connect-src 'self'", "frame-ancestors 'none'"]
    return "; ".join([*rules, "base-uri 'none'", f"form-action '{'self' if live else 'none'}'"])


@cache
def _asset(name: str) -> Markup:
    return Markup((_FOLDER / name).read_text(encoding="utf-8"))


def _hash(name: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"


def _harmless(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_harmless,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=_asset, policy=policy, tone=tone, wording=wording, counted=counted, columns=COLUMNS
    )
    return environment
