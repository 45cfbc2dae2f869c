"""What every scheduler is asked to do, and what they share: running its program, writing units."""

import os
import shlex
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from automaton.errors import AutomatonError
from automaton.system import process
from automaton.system.process import Result

PROBE = "probe"
"""With this argument a stub examines its surroundings for `--doctor`, and runs no tick."""


@dataclass(frozen=True)
class Job:
    key: str
    """Unique on the machine, and made of letters, digits, dots, dashes and underscores."""
    stub: Path
    interval: int


class Scheduler(Protocol):
    name: str
    stub_suffix: str

    def problem(self) -> str | None:
        """Why this scheduler cannot be used here, or None if it can."""

    def caveat(self) -> str | None:
        """Why a unit that it accepts may still not fire, with the remedy."""

    def render(self, job: Job) -> str:
        """The unit's text. This works on any system and changes nothing."""

    def install(self, job: Job) -> None:
        """Make the unit exist exactly once."""

    def holds(self, job: Job) -> bool:
        """Whether the scheduler itself says that the unit is there."""

    def switched_off(self, job: Job) -> bool:
        """Whether the user has disabled the unit with the scheduler's own means."""

    def remove(self, job: Job) -> bool:
        """Make the unit not exist, and say whether it did."""

    def probing(self, job: Job) -> AbstractContextManager[None]:
        """Start the stub once with `PROBE`, as the scheduler would, and clear up at the end."""


PROBE_SECONDS = 3600


def control(*argv: str, stdin: bytes = b"") -> Result:
    environment = {**os.environ, "LC_ALL": "C"}
    return process.run(argv, stdin=stdin, env=environment, timeout=60, limit=2**28)


def insist(*argv: str) -> None:
    if not (result := control(*argv)).ok:
        raise refusal(argv, result)


def refusal(argv: tuple[str, ...], result: Result) -> AutomatonError:
    return AutomatonError(
        f"`{' '.join(argv)}` {result.explain()}",
        "Mend that and try again, or choose another --scheduler.",
    )


def missing(program: str) -> str | None:
    return None if shutil.which(program) else f"there is no {program} command"


def plain_path(scheduler: str, path: Path) -> str:
    """`path` as text that a unit file can hold."""
    if not str(path).isprintable():
        raise AutomatonError(
            f"{scheduler} cannot run {str(path)!r}: the path is not printable text.",
            "Set AUTOMATON_STATE_DIR to a plainer folder.",
        )
    return str(path)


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
