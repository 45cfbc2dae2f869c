"""`config.toml`: the user's defaults for every loop on this machine."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from automaton import paths
from automaton.errors import AutomatonError
from automaton.loops import schema
from automaton.loops.agent_names import AgentName
from automaton.loops.definition import Amount, Count, Section
from automaton.system.files import write_atomic
from automaton.system.text import decoded


class DefaultAgent(Section, frozen=True):
    name: AgentName | None = None
    """The agent of every loop that names none."""


class MachineLimits(Section, frozen=True):
    usd_per_day: Amount | None = None
    """The most money in a day, for all loops together."""
    tokens_per_day: Count | None = None
    """The most tokens in a day, for all loops together."""
    calls_per_day: Count | None = None
    """The most agent calls in a day, for all loops together."""


class Notify(Section, frozen=True):
    urls: list[str] = []
    """Where notifications go, as apprise addresses. With none, nothing is sent."""
    events: tuple[Literal["landing", "halt", "digest"], ...] = ("landing", "halt", "digest")
    """What is sent."""
    digest_at: Annotated[str, Meta(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$")] = "08:00"
    """The local time of the morning digest."""


class Config(Section, frozen=True):
    version: Literal[1] = 1
    """The version of this format."""
    agent: DefaultAgent = field(default_factory=DefaultAgent)
    limits: MachineLimits = field(default_factory=MachineLimits)
    notify: Notify = field(default_factory=Notify)


def config_file() -> Path:
    return paths.config_dir() / "config.toml"


def load_config() -> Config:
    return schema.convert(_read(), Config, str(config_file()), "Correct the value in that file.")


def save_setting(section: str, key: str, value: object) -> None:
    import tomli_w

    raw = {"version": 1, **_read()}
    if raw.setdefault(section, {}).get(key) != value:
        raw[section][key] = value
        write_atomic(config_file(), tomli_w.dumps(raw).encode())


def _read() -> dict[str, Any]:
    path = config_file()
    if not path.exists():
        return {}
    import tomllib

    try:
        text = decoded(path.read_bytes(), "strict")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise AutomatonError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        odd = schema.lookalike_in(text.split("\n")[int(place[1]) - 1]) if place else ""
        raise AutomatonError(f"{path} is not valid TOML: {error}.{odd}", "Mend it.") from None
