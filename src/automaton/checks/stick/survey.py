"""What a loop's metric loads on one commit, and which of that does the measuring."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from pathspec import GitIgnoreSpec

from automaton.checks.sealing.harness_files import scripts_at
from automaton.checks.sealing.shell_words import simple_commands
from automaton.checks.stick.helpers import gate_helpers, workloads
from automaton.checks.stick.modules import Modules, Symbol
from automaton.checks.stick.origins import frames_of
from automaton.checks.stick.scoring import Scoring, formula_of, scoring_of
from automaton.loops.definition import Definition, Metric
from automaton.system.git.repo import Repo
from automaton.system.text import listing

_INLINE = {("python", "-c"): "py", ("node", "-e"): "js", ("node", "-p"): "js"}
_MOST_SHOWN = 12


class Survey:
    def __init__(self, definition: Definition, metric: Metric, repo: Repo, commit: str) -> None:
        self._metric, self._repo, self._commit = metric, repo, commit
        self._own = GitIgnoreSpec.from_lines(definition.sealed)
        self._gates = [gate.command for gate in definition.all_gates]
        self._folder = definition.folder
        self.modules = _modules_of([metric.command or ""], repo, commit, definition.folder)

    @cached_property
    def scoring(self) -> Scoring:
        return scoring_of(self.modules, self._label) if self._metric.read == "output" else Scoring()

    def keeps_formula(self, before: Scoring) -> bool:
        return not before.formula or formula_of(self.modules, self._label, before) == before.formula

    @property
    def _label(self) -> str:
        word = re.search(
            r"(?<!\\)[A-Za-z]{2,}", self._metric.pattern or self._metric.benchmark or ""
        )
        return word[0] if word else "METRIC"

    @cached_property
    def parts(self) -> list[Symbol]:
        """All that only measures, unless its seal is lifted."""
        timed = self._metric.read in ("cpu", "wall", "instructions")
        inputs = workloads(self.modules, self._repo, self._commit, timed)
        found = {*self.scoring.parts, *map(Symbol, inputs)}
        if self.modules.scripts:
            gates = _modules_of(self._gates, self._repo, self._commit, self._folder)
            found |= set(map(Symbol, gate_helpers(gates, self.modules, self._repo, self._commit)))
        outermost = (each for each in found if not each.name or Symbol(each.file) not in found)
        return sorted(each for each in outermost if not self.is_lifted(each.file))

    @cached_property
    def passes(self) -> list[Symbol]:
        """The functions that do other work too, and through which the score goes."""
        others = self.scoring.passes - set(self.parts)
        files = {*self.modules.scripts, *(each.file for each in self.parts if not each.name)}
        return sorted(each for each in others if each.file not in files)

    def is_lifted(self, file: str) -> bool:
        return self._own.check_file(file).include is False

    def code(self, symbol: Symbol) -> str | None:
        return self.modules[symbol.file].code.get(symbol.name)

    def patchers(self, parts: list[Symbol]) -> set[str]:
        """The files that assign to a member of these parts, or of their modules."""
        targets = {*parts, *(Symbol(part.file) for part in parts)}
        return {
            frame.file
            for frame in frames_of(self.modules, self.modules.loaded)
            if targets.intersection(map(frame.resolve, self.modules[frame.file].patched))
        }


def _modules_of(commands: list[str], repo: Repo, commit: str, folder: str) -> Modules:
    run = scripts_at(repo, commit, folder)
    for command in commands:
        run.follow(command)
    shells = [run.read(script) for script in sorted(run.found) if script.endswith(".sh")]
    return Modules(run, dict(_inline_programs([*commands, *shells])))


def _inline_programs(texts: list[str]) -> Iterator[tuple[str, str]]:
    commands = (words for text in texts for words in simple_commands(text))
    for number, words in enumerate(commands):
        for program, option, code in zip(words, words[1:], words[2:], strict=False):
            for (name, flag), suffix in _INLINE.items():
                if name in program.lower() and option == flag:
                    yield f"<command {number}>.{suffix}", code


def describe_stick(
    definition: Definition, repo: Repo, commit: str, may_change: Callable[[str], bool]
) -> list[str]:
    """For the plan."""
    survey = Survey(definition, definition.metric, repo, commit)
    changeable = [file for file in survey.modules.loaded if file[0] != "<" and may_change(file)]
    held = [str(part) for part in survey.parts if may_change(part.file)]
    held += [f"the score's formula, at {each}" for each in survey.passes if each.file in changeable]
    return [
        f"{listing(changeable, _MOST_SHOWN)}, which may change" * bool(changeable),
        f"held for you, as it does the measuring: a change to {listing(held, _MOST_SHOWN)}"
        * bool(held),
    ]
