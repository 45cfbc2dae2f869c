"""What a language provides so that two commits can be compared by running them.

Its probes run in the sandbox, in the project's own interpreter, and speak in these records. All
that they write comes from unreviewed code: it is checked as data, and never run outside.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from automaton.system.process import Result


class Value(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """An expression.

    | Kind | Text | Parts |
    |---|---|---|
    | none, bool, int, float, str, bytes | as Python writes it, but `true`; a character a byte | |
    | list, tuple, set | | the items |
    | dict | | keys and values in turn |
    | times | how often | a text or list that is repeated |
    | variable | a step's name, or `STEP.N` for part N of that step's call | |
    | name | `MODULE:NAME`, to be imported | |
    | member | its name | the object |
    | call, new | | what is called, then the arguments |
    | keyword | its name | the argument |
    | assign | a member's name | the object and the value |
    | await | | a call |
    | spy | | (a callback that prints its arguments) what it does when first called |
    | define | a name, a line break, and a test's function or class | a `bind` for each free name |
    | bind | the name | its value |
    | object | | a class, and a dict of its fields |
    | file | its name | its content |
    | program | a module or script to run as a command | |
    | code | source, which is never varied | |
    """

    kind: str
    text: str = ""
    parts: "tuple[Value, ...]" = ()


class Step(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    name: str
    value: Value
    callee: str = ""
    gives: str = ""
    """A label for the class of its result, if that is one of the project's."""


Program = tuple[Step, ...]


class Parameter(Struct, frozen=True):
    name: str
    """`**` stands for keywords of any name."""
    optional: bool = False
    default: Value | None = None
    positional: bool = True
    keyword: bool = False
    hint: str = ""
    """Its declared type."""


class Callee(Struct, frozen=True):
    """A public function, class or method. A probe writes one on each line of a `*.calls` file."""

    key: str
    target: Value | None = None
    """How to name it, unless it is the `member` of an object whose label is `owner`."""
    owner: str = ""
    member: str = ""
    gives: str = ""
    awaited: bool = False
    is_new: bool = False
    """Whether it is called with `new`."""
    parameters: list[Parameter] = []
    refuses: list[str] = []
    """The errors that a test has seen from it, or that its documentation names."""
    reaches: list[str] = []
    """The functions that it is, or has run, each as `PATH:NAME`."""
    seeds: list[Program] = []
    """Recorded calls of it, each after those that made its objects."""


class Reach(Struct, frozen=True):
    """One process's `*.reach` file."""

    reached: list[str]
    """Spots, each as `PATH:N`, where N is its place in the file's outline."""
    interpreter: str
    import_path: list[str] = []


class Spot(Struct, frozen=True):
    """A statement, or a part of one that can be skipped."""

    line: int
    function: str
    """Empty for what runs when the file is loaded."""
    key: str
    """The same for two spots that say the same, whatever their layout."""
    binds: list[str] = []
    names: list[str] = []
    constants: list[Value] = []


class Function(NamedTuple):
    first: int
    last: int
    code: str
    """The same for two functions that cannot behave differently."""


class Outline(Struct, frozen=True):
    spots: list[Spot] = []
    functions: dict[str, Function] = {}


class Line(NamedTuple):
    """A statement of a program, as a probe runs it."""

    source: str
    name: str = ""
    """The variable that it sets, whose value is looked at."""
    is_used: bool = False
    """Whether a later line needs that, so that an iterator must not be read yet."""
    refusals: Sequence[str] = ()


class Look(NamedTuple):
    """What was seen after a line, or after all of them.

    Without an expression it is the line's own result. A text starts with `!` for an error that was
    not raised on purpose, and has each float between two `\\x01`. The expression `...` says that
    there was more to see.
    """

    line: int
    expression: str
    text: str


class Answer(Struct, frozen=True):
    """A line of the runner's stdout. The first has only the spots that loading has run."""

    looks: list[Look] = []
    aliases: list[str] = []
    """Expressions that say of two things that they are one, and that are true."""
    hits: list[str] = []
    """The spots that ran, and other words for how far the program came."""
    compared: list[tuple[Value, Value]] = []
    unfinished: bool = False


class Order(Struct, frozen=True, kw_only=True):
    """A recorder finds it as `order.json` in its folder, and a runner on its stdin."""

    root: str
    sources: list[str]
    calls: bool = False
    """Whether to record calls, beside the spots that run."""
    doubted: list[str] = []
    """The tests under which a spot does not count as run."""
    import_path: list[str] = []
    changed: list[str] = []
    """The files whose spots are reported while programs run."""
    watched: list[str] = []
    """The functions whose comparisons are reported."""
    imports: list[str] = []
    programs: list[list[Line]] = []
    alone: bool = False
    """Whether each program should start from the project as it was just loaded."""
    patience: float = 0
    """The seconds for one program."""
    seconds: float = 0
    """No further program starts after so many."""


class Replayer(Protocol):
    name: str
    suffixes: tuple[str, ...]
    blanks: Sequence[Value]
    """The values that stand for nothing."""

    def outlines(
        self, files: Sequence[tuple[str, bytes]], interpreter: str, folder: Path, run: "Run"
    ) -> list[Outline | None]:
        """None for a file that cannot be parsed. `run` is confined, and can see `folder`."""

    def install(self, folder: Path, tree: Path, marked: Sequence[str]) -> None:
        """Put the probe into `folder`, and see that these files of `tree` report their spots."""

    def recorded(self, command: str, folder: Path, variables: dict[str, str]) -> str:
        """The command, with the probe listening. It may set variables, but writes no file."""

    def runner(self, interpreter: str, folder: Path, seed: int) -> tuple[list[str], dict[str, str]]:
        """The command that runs the order's programs. `seed` is for all that has no fixed order."""

    def lines(self, program: Program, refusals: Mapping[str, Sequence[str]]) -> list[Line]:
        """Raises a `ValueError` if it makes no sense. A list or the like gets a variable."""

    def is_import(self, line: Line) -> bool: ...

    def shown(self, lines: Sequence[Line], expression: str) -> str:
        """A program for people, which runs `lines` and then prints the expression, if any."""

    def kinds(self, hint: str) -> frozenset[str] | None:
        """The kinds of value that a declared type allows, or None if that cannot be told."""

    def admits(self, hint: str, value: Value) -> bool:
        """Whether a declared type allows what is inside the value too. True if in doubt."""

    def substitutes(self, value: Value) -> list[Value]:
        """The same content in another type, which a caller may pass just as well."""

    def pokes(self, variable: Value, kind: str) -> list[Value]:
        """What a caller may do to a value of their own: change it, copy it, call it."""

    def pause(self, seconds: Value) -> Value:
        """A step that lets time pass."""


Run = Callable[[Sequence[str], bytes], Result]
"""Runs a command with this on its stdin."""
