"""Finding the tracked files that a command runs, as opposed to those that it reads."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from automaton import languages
from automaton.checks.sealing.shell_words import expand, make_recipes, simple_commands
from automaton.languages import LANGUAGES
from automaton.languages.protocol import Language


def _table(pick: Callable[[Language], Mapping[str, str]]) -> dict[str, list[str]]:
    """Each program, with its options that take a value."""
    rows = (row for language in LANGUAGES for row in pick(language).items())
    return {name: options.split() for names, options in rows for name in names.split()}


_WRAPPERS = _table(lambda each: each.wrappers)
_INTERPRETERS = _table(lambda each: each.interpreters)
_METERS = "automaton.judge.meters"
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "source", ".")
_TEST_RUNNERS = languages.words(lambda each: each.test_runners)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_READ_PACKAGE_JSON = ("lint-staged", "nano-staged", "simple-git-hooks", "commitlint")
_SUBCOMMANDS = ("run", "run-script", "exec", "stat", "record")
_PRELOADS = ("-r", "--require", "--import", "--loader")
_NOT_RUN = ("--cov", "--ignore", "--deselect", "--junitxml", "--junit-xml", "-c")
_CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|sh|bats|t|go)")
SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_DEEPEST = 12


class _Place(Struct, frozen=True):
    """Where a command stands: its current folder, and that of the script which holds it."""

    folder: str = ""
    here: str = ""
    depth: int = 0


class Making(Struct, frozen=True):
    """One call of make."""

    folder: str
    makefile: str
    """The text, with all that it includes."""
    goals: tuple[str, ...]
    is_gate: bool


@dataclass
class Scripts:
    """Follows commands through wrappers, interpreters, shell scripts, npm and make."""

    tracked: Collection[str]
    read: Callable[[str], str]
    folder: str = ""
    """Where commands start."""
    found: set[str] = field(default_factory=set)
    stand_ins: set[str] = field(default_factory=set)
    """Paths at which a new file would be run in place of one that was found."""
    import_roots: set[str] = field(default_factory=lambda: {"", "src"})
    """The folders in which Python looks for modules before it looks anywhere else."""
    anticipating: bool = False
    """Whether a path that is named but not there yet counts among the stand-ins."""
    gating: bool = False
    """Whether a gate is being followed. The tests that it gives a runner are no scripts."""
    makefiles: set[str] = field(default_factory=set)
    makings: list[Making] = field(default_factory=list)
    _variables: dict[str, str] = field(default_factory=dict)
    _seen: set[tuple[str, str, str]] = field(default_factory=set)

    def follow(self, command: str, place: _Place | None = None) -> None:
        place = place or _Place(self.folder)
        if place.depth > _DEEPEST or (key := (command, place.folder, place.here)) in self._seen:
            return
        self._seen.add(key)
        place = replace(place, depth=place.depth + 1)
        for raw in simple_commands(command):
            words = [expand(word, self._variables) for word in raw]
            if raw[0].startswith("$"):
                words[:1] = words[0].split()
            if words[:1] == ["cd"]:
                place = replace(place, folder=_join(place, words[-1]))
            else:
                self._command(words, place)

    def module(self, name: str, folder: str = "") -> bool:
        """Note what `python -m name` runs, and say whether that is the project's own."""
        stems = [
            _join(_Place(root), name.replace(".", "/")) for root in {folder, *self.import_roots}
        ]
        ways = [stem + ending for stem in stems for ending in (".py", "/__main__.py")]
        return self._note(ways, rivals=[f"{stem}/__init__.py" for stem in stems])

    def _note(self, ways: list[str], rivals: Iterable[str] = ()) -> bool:
        hits = {way for way in ways if way in self.tracked}
        if hits or self.anticipating:
            self.found |= hits
            self.stand_ins |= {way for way in (*ways, *rivals) if way not in self.tracked}
        return bool(hits)

    def _command(self, words: list[str], place: _Place) -> None:
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            self._variables[assignment[1]], words = assignment[2], words[1:]
            if assignment[1] == "PYTHONPATH":
                self.import_roots |= {_join(place, part) for part in assignment[2].split(":")}
        if not words:
            return
        program, *arguments = words
        name = re.sub(r"(?<=[a-z])[\d.]*(\.exe)?$", "", program.rpartition("/")[2])
        name = "c8" if program == "c8" else name
        if "*" not in program and ("/" in program or _CODE.fullmatch(program)):
            self._script(program, place)
        if name == _METERS:
            self.follow(" ".join(arguments[1:]), place)
        if name in _READ_PACKAGE_JSON:
            self._configured_by_package(place)
        if name == "bun":
            self._package_script(arguments, place)
        if name in _WRAPPERS:
            self._command(_operands(arguments, _WRAPPERS[name]), place)
        elif name in _INTERPRETERS or name.startswith("$"):
            self._interpreter(name, arguments, place)
        else:
            self._tool(name, arguments, place)

    def _tool(self, name: str, arguments: list[str], place: _Place) -> None:
        if name in _TEST_RUNNERS or [name, *arguments[:1]] == ["go", "run"]:
            self._test_runner(arguments, place)
        elif name in _PACKAGE_MANAGERS:
            self._package_script(arguments, place)
        elif name in ("make", "gmake"):
            self._make(arguments, place)
        elif name in ("hyperfine", "eval", "concurrently"):
            self.follow("\n".join(arguments), place)
        elif name in ("awk", "gawk", "sed", "jq"):
            for program in _values(arguments, "-f"):
                self._script(program, place)
        elif name in ("npm-run-all", "run-s", "run-p"):
            for script in arguments:
                self._package_script([script], place)
        elif [name, *arguments[:1]] == ["cargo", "bench"]:
            self._script("benches/*.rs", place)

    def _interpreter(self, name: str, arguments: list[str], place: _Place) -> None:
        operands = _operands(
            arguments, [*_INTERPRETERS.get(name, _INTERPRETERS["python"]), *_PRELOADS]
        )
        options = arguments[: len(arguments) - len(operands)]
        for preload in _values(options, *_PRELOADS):
            self._script(preload, place)
        flags = "".join(option[1:] for option in options if re.fullmatch(r"-[a-zA-Z]+", option))
        if not operands or "--check" in options or (name in _SHELLS and "n" in flags):
            return
        first, *rest = operands
        if flags.endswith("c"):
            if name in _SHELLS:
                self.follow(first, place)
        elif flags.endswith("m"):
            if not self.module(first, place.folder):
                self._command(operands, place)
        elif "--test" in options:
            self._test_runner(operands, place)
        elif name in _INTERPRETERS or _CODE.fullmatch(first):
            self._script(rest[0] if first == "<" and rest else first, place, name)

    def _script(self, word: str, place: _Place, interpreter: str = "") -> bool:
        """Note the file that `word` names, and go on into it if it is a shell script."""
        for base in (place, _Place(place.here), _Place()):
            path = _join(base, word)
            endings = ("", "/__main__.py") + ((".js", "/index.js") if interpreter == "node" else ())
            ways = [path + ending for ending in endings]
            if "*" in path:
                ways = [name for name in self.tracked if _matches(name, path)]
            if self._note(ways):
                for way in self.found.intersection(ways):
                    self._enter(way, place, interpreter)
                return True
        return False

    def _enter(self, path: str, place: _Place, interpreter: str) -> None:
        folder = posixpath.dirname(path)
        if path.endswith(".py") or interpreter == "python":
            self.import_roots.add(folder)
        elif interpreter in _SHELLS or path.endswith(".sh") or SHELL_SCRIPT.match(self.read(path)):
            self.follow(self.read(path), replace(place, here=folder))

    def _test_runner(self, arguments: list[str], place: _Place) -> None:
        for plugin in _values(arguments, "-p"):
            self.module(plugin, place.folder)
        # Doctests stand in the very source that is to be changed.
        if not any(argument.startswith("--doctest") for argument in arguments):
            for before, word in zip(["", *arguments], arguments, strict=False):
                if before not in _NOT_RUN and _CODE.fullmatch(file := word.partition("::")[0]):
                    known = set(self.found)
                    self._script(file, place)
                    if self.gating:
                        self.found -= {
                            path for path in self.found - known if languages.is_test(path)
                        }

    def _package_script(self, arguments: list[str], place: _Place) -> None:
        moves = ("--prefix", "-C", "--dir", "--cwd")
        for folder in _values(arguments, *moves):
            place = replace(place, folder=_join(place, folder))
        if not (operands := _operands(arguments, moves)):
            return
        name = "test" if operands[0] == "t" else operands[0]
        self._configured_by_package(place)
        scripts = _package_scripts(self.read(_join(place, "package.json")))
        passed = " ".join(operands[operands.index("--") + 1 :] if "--" in operands else ())
        for key, command in scripts.items():
            if any(fnmatchcase(key, stage + name) for stage in ("pre", "", "post")):
                self.follow(f"{command} {passed if key == name else ''}", place)
        if name not in scripts:
            self._command(operands, place)

    def _configured_by_package(self, place: _Place) -> None:
        """A task may change package.json, unless it says what runs outside the sandbox."""
        if self.anticipating:
            self._note([_join(place, "package.json")])

    def _make(self, arguments: list[str], place: _Place) -> None:
        for folder in _values(arguments, "-C", "--directory"):
            place = replace(place, folder=_join(place, folder))
        names = [*_values(arguments, "-f", "--file")] or ["GNUmakefile", "makefile", "Makefile"]
        texts = []
        for name in names:
            if (path := _join(place, name)) in self.tracked:
                self.found.add(path)
                self.makefiles.add(path)
                texts.append(self.read(path))
                included = " ".join(re.findall(r"(?m)^-?include +(.*)", texts[-1])).split()
                names += [other for other in included if other not in names]
        targets = [
            word
            for before, word in zip(["", *arguments], arguments, strict=False)
            if before not in ("-C", "-f") and not re.match(r"-|\d+$|\w+=", word)
        ]
        self.makings.append(Making(place.folder, "\n".join(texts), tuple(targets), self.gating))
        for line in make_recipes("\n".join(texts), targets):
            self.follow(line, place)


def _join(place: _Place, word: str) -> str:
    """The path from the project's root. An unknown variable in front is taken for a folder."""
    folder = place.here if word.startswith("$HERE") else place.folder
    path = posixpath.normpath(posixpath.join(folder, re.sub(r"^\$\w+(/|$)", "", word)))
    return "" if path == "." else path


def _matches(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def _operands(arguments: list[str], with_value: Collection[str]) -> list[str]:
    """What is left of `arguments` after the leading options, amounts and subcommands."""
    for index, word in enumerate(arguments):
        is_value = index > 0 and arguments[index - 1] in with_value
        if not (is_value or word in _SUBCOMMANDS or re.fullmatch(r"-.*|[\d.,x-]+[smhd]?", word)):
            return arguments[index:]
    return []


def _values(arguments: list[str], *options: str) -> Iterator[str]:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        option, _, value = word.partition("=")
        if option in options:
            yield value or following


def _package_scripts(manifest: str) -> dict[str, object]:
    try:
        return dict(json.loads(manifest)["scripts"])
    except (ValueError, LookupError, TypeError):
        return {}
