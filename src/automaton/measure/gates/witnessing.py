"""Watching one run of a gate from outside and inside: which tests it ran, and what it touched."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath

from msgspec import Struct

from automaton.languages import LANGUAGES, SELF_LOADING, TESTS, words
from automaton.languages.protocol import HURRY, OWN_REPORT, PROBES, STATUSES, Case
from automaton.loops.definition import Gate
from automaton.measure.gates import results
from automaton.system import files
from automaton.system.names import Names
from automaton.system.process import Result
from automaton.system.text import plain
from automaton.workspaces.shell import Shell

_REPORT_LIMIT = 64 * 2**20
_SELF_LOADING = Names(SELF_LOADING)
_UNWATCHED = {name.rstrip("/") for name in words(lambda each: f"{each.caches} {each.environments}")}


class Witness(Struct, frozen=True):
    """Set up before the gate runs, and questioned after."""

    shell: Shell
    gate: Gate
    folder: Path
    stamps: dict[str, int]
    variables: dict[str, str]

    @classmethod
    def post(cls, shell: Shell, gate: Gate, first: bool, hurry: bool = False) -> "Witness":
        """`first` says that nothing has run in the workspace since it was prepared."""
        # A report that was there before the gate ran could be anybody's.
        for name in _declared(shell, gate):
            files.remove(shell.workspace.tree / name)
        folder = shell.workspace.exchange / "witness"
        files.remove(folder)
        shutil.copytree(PROBES / "witness", folder, ignore=shutil.ignore_patterns("__pycache__"))
        if hurry:
            (folder / HURRY).touch()
        variables = {
            **shell.variables(shell.network),
            **shell.extra,
            "AUTOMATON_WITNESS": str(folder),
        }
        for language in LANGUAGES:
            language.watch_tests(folder, variables, wants_report=not gate.junit)
        untracked = _among(shell, shell.furnished if first else shell.workspace.untracked())
        return cls(shell, gate, folder, _stamps(shell, [*_tracked(shell), *untracked]), variables)

    def testimony(self, result: Result, untracked: list[str]) -> tuple[list[Case], list[str]]:
        """The tests, and any meddling with them. Raises a `ValueError` for a bad report."""
        notes = [
            (path.name.partition("-")[0], *line.partition(" ")[::2])
            for path in sorted(self.folder.glob("*.cases"))
            for line in self._read(self.folder, path.name).decode(errors="replace").splitlines()
        ]
        noted: dict[str, list[Case]] = {}
        for runner, kind, name in notes:
            if status := next((word for word in STATUSES if word == kind), None):
                noted.setdefault(runner, []).append(Case(name, status))
        now = _stamps(self.shell, [*self.stamps, *_among(self.shell, untracked)])
        touched = [path for path, stamp in now.items() if self.stamps.get(path) != stamp]
        meddling = [what for _, kind, what in notes if kind == "meddled"]
        meddling += [f"wrote {PurePosixPath(path).name}" for path in touched if not _is_xml(path)]
        found = (
            self._from_declared()
            if self.gate.junit
            else self._from_anywhere(noted, touched, result)
        )
        # Where nothing is mounted, each workspace has a path of its own.
        own = str(self.shell.workspace.folder)
        return [case._replace(name=case.name.replace(own, "")) for case in found], meddling

    def _from_declared(self) -> list[Case]:
        if not (names := _declared(self.shell, self.gate)):
            raise ValueError(f"was not written to {self.gate.junit}, within the project")
        found = []
        for name in names:
            content = self._read(self.shell.workspace.tree, name)
            tap = (
                [] if b"<testsuite" in content else results.in_tap(content.decode(errors="replace"))
            )
            found += tap or results.in_junit(content)
        return found

    def _from_anywhere(
        self, noted: dict[str, list[Case]], touched: list[str], result: Result
    ) -> list[Case]:
        """`noted` has the tests that each runner's probe wrote down."""
        if fallback := self._read(self.folder, OWN_REPORT):
            noted = noted | {"pytest": noted.get("pytest", []) + results.in_junit(fallback)}
        for path in sorted(self.folder.glob("*.report")):
            runner, content = path.name.partition("-")[0], self._read(self.folder, path.name)
            for language in LANGUAGES:
                if cases := language.read_report(runner, content, self.shell.root.as_posix()):
                    noted = noted | {runner: noted.get(runner, []) + cases}
        if not noted.get("pytest"):
            written = (self._read(self.shell.workspace.tree, p) for p in touched if _is_xml(p))
            found = [
                case for xml in written if b"<testsuite" in xml for case in results.in_junit(xml)
            ]
            if found:
                return found
        # Of a flood only the ends are kept, and which tests stand there is chance.
        output = "" if result.truncated else plain(f"{result.out}\n{result.err}")
        return [*chain(*noted.values()), *results.in_output(output, noted)]

    @staticmethod
    def _read(root: Path, name: str) -> bytes:
        return files.read_untrusted(root, name, _REPORT_LIMIT) or b""


def _is_xml(path: str) -> bool:
    return path.endswith(".xml")


def _declared(shell: Shell, gate: Gate) -> list[str]:
    tree = shell.workspace.tree
    if not gate.junit or Path(gate.junit).is_absolute():
        return []
    names = (
        path.relative_to(tree).as_posix()
        for path in (tree / shell.folder).glob(gate.junit)
        if path.is_file()
    )
    return sorted(name for name in names if files.is_inside(tree, name))


def _tracked(shell: Shell) -> list[str]:
    """The tests, self-loading files and reports of the commit, which no gate can add to."""
    # With a slash at a pattern's end, git would ask the disk whether each file is a folder.
    patterns = [pattern.rstrip("/") for pattern in (*TESTS, *SELF_LOADING, "*.xml")]
    return list(filter(_is_watched, shell.workspace.tracked_like(patterns)))


def _among(shell: Shell, untracked: Iterable[str]) -> list[str]:
    """The self-loading files and the reports at or below these paths."""
    tree, furnished = shell.workspace.tree, set(shell.furnished)
    found, waiting = [], list(untracked)
    while waiting:
        path = waiting.pop()
        place = tree / path
        with suppress(OSError):
            if not place.is_dir() or files.is_link(place):
                found.append(path)
            elif path not in furnished and _is_watched(f"{path}/"):
                waiting += (f"{path}/{child.name}" for child in place.iterdir())
    return [path for path in found if _is_loaded_or_report(path) and _is_watched(path)]


def _is_watched(path: str) -> bool:
    return _UNWATCHED.isdisjoint(path.split("/")[:-1])


def _stamps(shell: Shell, paths: list[str]) -> dict[str, int]:
    """When each last changed, which no program can set back."""
    stamps = {}
    for path in paths:
        with suppress(OSError):
            stamps[path] = files.changed_at(os.lstat(f"{shell.workspace.tree}/{path}"))
    return stamps


def _is_loaded_or_report(path: str) -> bool:
    return _is_xml(path) or _SELF_LOADING.match(path)
