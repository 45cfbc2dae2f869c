"""What Automaton can know of a language. Each says only what applies to it."""

import os
import re
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from automaton.languages.coverage.protocol import LineMeter
    from automaton.languages.replaying.protocol import Replayer
    from automaton.languages.tools.protocol import Toolbox

PROBES = Path(__file__).with_name("probes")
"""Code that is loaded into the project's own interpreter."""
HURRY = "hurry"
"""With this file in its folder, a runner's probe ends the run at the first test that fails."""
OWN_REPORT = "automaton-junit.xml"
_MOST_COUNTED = 1_000_000
CaseStatus = Literal["passed", "skipped", "failed"]
STATUSES: tuple[CaseStatus, ...] = ("passed", "skipped", "failed")


class Case(NamedTuple):
    name: str
    status: CaseStatus


NAMED_ERROR = re.compile(
    r"(?<![\w.])(?P<type>(?:[a-z_][\w]*\.)*(?:[A-Z]\w*)?(?:Error|Exception))"
    r"(?: \[\w+\])?(?::\s*(?P<message>.*)|$)"
)


_WORDS: dict[str, CaseStatus] = {
    **dict.fromkeys(("ok", "PASS", "✔", "passed", "passing"), "passed"),
    **dict.fromkeys(("ignored", "SKIP", "﹣", "⚠", "skipped", "pending", "todo"), "skipped"),
    **dict.fromkeys(("FAILED", "FAIL", "✖", "failed", "failing"), "failed"),
}


class Frame(NamedTuple):
    file: str
    line: int
    function: str = ""
    in_library: bool = False


class Trace(Struct, frozen=True):
    """What a failure's text says. Text that holds no trace has only a message, and maybe a type."""

    message: str
    type: str = ""
    language: str | None = None
    frames: tuple[Frame, ...] = ()
    """The innermost first."""
    deliberate: bool = False
    """Whether the project's own code raised it with a `raise` statement."""


class Source(NamedTuple):
    """A commit of the project, as far as a language needs to see it."""

    project: Path
    files: Collection[str]
    read: Callable[[str], bytes | None]


class Place(NamedTuple):
    """Where a command runs."""

    project: Path
    tree: Path
    root: Path
    """The path at which it sees `tree`. Where a sandbox has mounts, that is `project`."""
    lent: Sequence[str]
    """The project's environment folders that are in the tree."""
    elsewhere: Mapping[str, Path] = {}
    """Those that a manager keeps outside the project, by the language's name."""


class Loaded(Protocol):
    """What a loop's commands run, on one commit."""

    tracked: Collection[str]
    found: set[str]
    import_roots: set[str]


class Grammar(NamedTuple):
    """A parser of tree-sitter's, by name, so that it is loaded only when it is needed."""

    module: str
    queries: str
    """The files in `syntax/queries` that say where its test code may grow."""
    hooks: str = ""
    """The names by which a statement reaches into the tests beside it."""
    function: str = "language"


class Example(NamedTuple):
    """One part of a doctest. It may gain more text at its end."""

    text: str
    is_apart: bool
    """Whether it leaves the examples after it alone."""


ReadExamples = Callable[[str], tuple[Example, ...]]
TrackedLike = Callable[[Sequence[str]], list[str]]
"""The tracked files that match one of the patterns."""


class InlineTest(NamedTuple):
    """Test code in a source file, or documentation that can hold some, as a range of bytes."""

    name: str
    start: int
    end: int
    examples: tuple[Example, ...] | None = None
    """None for code."""
    blank: bytes = b""
    """What can stand in its place."""
    alone: bytes = b""
    """How it reads at the end of a file, if it can stand there."""


class Benchmark(NamedTuple):
    """A project's own benchmarks, as the keys of a `metric`, and a command that profiles them."""

    metric: dict[str, str]
    profile: str | None = None


class Language(Protocol):
    """Each text is a list of words. Those that name files are gitignore patterns of one part."""

    name: str
    suffixes: str = ""
    """Of source files."""
    tests: str = ""
    snapshots: str = ""
    """The output that tests expect."""
    benchmarks: str = ""
    is_compiled: bool = False
    """If so, the command that runs a benchmark does not name its source."""
    grammars: Mapping[str, Grammar] = {}
    """By suffixes."""
    self_loading: str = ""
    """What a runner or an interpreter loads unasked."""
    configuration: str = ""
    """What says how it is built, tested and linted."""
    builds: str = ""
    """Those of `configuration` that a task may change, for review: manifests and build files."""
    manifests: str = ""
    """What says which packages `setup` installs."""
    packages: str = ""
    """What says how a package is made of the checkout."""
    caches: str = ""
    """The folders that its tools leave in a tree."""
    environments: str = ""
    """Other folders that hold none of the project's own code."""
    variables: str = ""
    """Expressions for the variables that its tools need, and that hold no secret."""
    online_variables: str = ""
    """The same for what they need in order to download."""
    homes: Mapping[str, str] = {}
    """The variables that name a toolchain's folder, with where that is in the user's home."""
    wrappers: Mapping[str, str] = {}
    """Programs that start another, with their options that take a value."""
    interpreters: Mapping[str, str] = {}
    """Programs that run a script, likewise."""
    test_runners: str = ""
    to_the_end: Mapping[str, str] = {}
    """For an expression that finds a test runner, the options that make it go on to the end."""
    tells: tuple[str, ...] = ()
    """Expressions for what source would look at in order to behave only while it is tested."""
    imports: str | None = None
    """An expression whose group is what a line imports."""
    trace_start: str | None = None
    libraries: str | None = None
    """An expression for the paths of code that is not the project's."""
    builders: str | None = None
    """An expression for the start of a command that compiles."""
    built: str = ""
    """Folders of a tree that a build can start from, once they are older than all source."""
    build_cache: str | None = None
    """A folder in HOME that both sides of a measurement may share."""

    def test_command(self, source: Source) -> tuple[int, str] | None:
        """How the tests are run, after a rank. Where languages mix, the lowest rank is chosen."""
        return None

    def test_programs(self, source: Source) -> list[str]:
        """Tests that `tests` cannot tell by their names alone. A template seals them."""
        return []

    def benchmark(self, source: Source) -> Benchmark | None:
        return None

    def build_command(self, source: Source) -> str | None:
        """What `setup` has to build before the tests can run."""
        return None

    def build_inputs(self, setup: str) -> tuple[str, ...]:
        """The suffixes of the files that the commands `setup` are known to compile."""
        return ()

    def installed_elsewhere(self, project: Path, setup: str) -> Path | None:
        """Like `installed`, for an environment outside the project."""
        return None

    def installed(self, project: Path, setup: str) -> list[Path]:
        """The project's environment folders, unless the commands `setup` make their own."""
        return []

    def package_folders(self, project: Path) -> list[Path]:
        """The folders that change when a package is installed or removed."""
        return self.installed(project, "")

    def activate(self, place: Place, variables: dict[str, str]) -> None:
        """Have `variables`, which hold PATH, lead to the tree's environment and its own code."""
        return

    def cache_variables(self, tree: Path, cache: Path, tracked: TrackedLike) -> dict[str, str]:
        """What has its compiler keep builds under `cache`, by their content."""
        return {}

    def watch_tests(self, folder: Path, variables: dict[str, str], wants_report: bool) -> None:
        """Have a test runner write to `folder` what it ran."""
        return

    def trace_loading(self, variables: dict[str, str]) -> None:
        """Have an interpreter report each file that it loads from the user's checkout."""
        return

    def read_tests(self, output: str, named: Container[str]) -> list[Case]:
        """The tests in a command's output. The runners in `named` have been read already."""
        return []

    def read_report(self, runner: str, content: bytes, root: str) -> list[Case]:
        """The tests in a file `RUNNER-*.report` that `watch_tests` asked for.

        `root` is where the runner saw the tree. Raises a `ValueError` for a bad report.
        """
        return []

    def inline_tests(self, grammar: Grammar, content: bytes) -> list[InlineTest]:
        """The tests that stand in a source file. They do not overlap."""
        return []

    def may_hold_tests(self, content: bytes) -> bool:
        """A quick look, which spares most files the parser."""
        return False

    def doctests_of(self, document: str, commands: str, source: Source) -> ReadExamples | None:
        """How to read the examples of a README or the like, if the commands may run them."""
        return None

    def read_trace(self, lines: list[str]) -> Trace | None:
        return None

    def shadows(self, path: str, project: Path, loaded: Loaded) -> bool:
        """Whether a new file would be loaded in place of a script, a runner or a library."""
        return False

    def replayer(self) -> "Replayer | None":
        """How its calls are recorded and run again. Without one, a change is not compared."""
        return None

    def line_meter(self) -> "LineMeter | None":
        """What counts the lines that run, for reach in a language without a `replayer`."""
        return None

    def toolbox(self) -> "Toolbox | None":
        """Its linters, formatters and type checkers."""
        return None

    def recompile(self, leftovers: list[str]) -> tuple[str, list[str]] | None:
        """For the compiled files that a run left: a command, and the sources to give it."""
        return None


def named_cases(pattern: str, output: str) -> list[Case]:
    return [Case(line["name"], _WORDS[line["word"]]) for line in re.finditer(pattern, output)]


def status_of_word(word: str) -> CaseStatus:
    return _WORDS[word]


def counted_cases(runner: str, totals: Iterable[tuple[object, str]]) -> list[Case]:
    """The tests of a runner that prints only how many ended how. They share one name."""
    cases: list[Case] = []
    for count, word in totals:
        if word in _WORDS:
            room = _MOST_COUNTED - len(cases)
            cases += [Case(f"a test of {runner}", _WORDS[word])] * min(int(str(count)), room)
    return cases


def totals_in(pattern: str, output: str) -> list[tuple[object, str]]:
    return re.findall(r"(\d{1,9}) (\w+)", " ".join(re.findall(pattern, output)))


def put_first(variables: dict[str, str], name: str, folders: Iterable[object]) -> None:
    if value := os.pathsep.join(filter(None, (*map(str, folders), variables.get(name)))):
        variables[name] = value


def frame_of(match: re.Match[str]) -> Frame:
    return Frame(
        match["file"].removeprefix("file://"), line_number(match["line"]), match["name"] or ""
    )


def line_number(digits: str) -> int:
    return int(digits[:9])
