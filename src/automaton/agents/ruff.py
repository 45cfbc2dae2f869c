"""The free agent: ruff's own safe fixes, for one rule at a time."""

import ast
import json
import shlex
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from automaton.agents.protocol import Call, Reply
from automaton.languages.ruff_settings import (
    DEFAULT_RULES,
    RuffSettings,
    ruff_settings,
    selected_rules,
)
from automaton.loops.neighbours import neighbours
from automaton.store.log import history
from automaton.store.records import Cost, Failure, Iteration
from automaton.store.refusals import REFUSALS
from automaton.system.files import read_untrusted
from automaton.system.process import Result
from automaton.system.text import counted

_FREE = Cost(0.0, 0)
_MOST_FILES = 25
_OF_ITS_FILES = ("behaviour", "unproven")
_RUFF = (sys.executable, "-P", "-m", "ruff")
_SUBJECTS = {
    "RET505": "Drop else after return",
    "RET506": "Drop else after raise",
    "RET507": "Drop else after continue",
    "RET508": "Drop else after break",
    "RSE102": "Drop empty parentheses on raised exceptions",
    "PLR5501": "Use elif instead of else followed by if",
    "PLR1711": "Drop useless return at the end of functions",
    "PLR1730": "Use min and max instead of if statements",
    "PLR1733": "Use the loop's value instead of looking it up again",
    "SIM300": "Put the constant on the right in comparisons",
}


class RuffAgent:
    def work(self, call: Call) -> Reply:
        fixer = _Fixer(call)
        try:
            for rule, findings in fixer.candidates():
                if fixed := fixer.fix(rule, sorted({found["path"] for found in findings})):
                    mended = [found for found in findings if found["path"] in fixed]
                    return Reply(_summary(rule, mended), _FREE, approach=rule)
        except Failure as failure:
            return Reply(cost=_FREE, ended=failure)
        return Reply(
            "ruff has no safe fix left in the files that may change.", _FREE, exhausted=True
        )


def _summary(rule: str, findings: list[dict[str, Any]]) -> str:
    name = (findings[0].get("url") or rule).rstrip("/").rpartition("/")[2]
    places = len({finding["path"] for finding in findings})
    return (
        f"{_SUBJECTS.get(rule, f'Fix {name} findings')} ({rule})\n\n"
        f"Applies ruff's safe fix for {name} to {counted(len(findings), 'finding')} "
        f"in {counted(places, 'file')}."
    )


@dataclass
class _Fixer:
    call: Call

    @cached_property
    def settings(self) -> RuffSettings:
        return ruff_settings(self._read)

    @cached_property
    def _metric(self) -> str:
        definition = self.call.context.definition
        return " ".join([definition.metric.command or "", *definition.agent.args])

    def candidates(self) -> list[tuple[str, list[dict[str, Any]]]]:
        """The rules that the metric counts and that have safe fixes, most findings first."""
        rules = selected_rules(self._metric) or ([] if "ruff" in self._metric else DEFAULT_RULES)
        past = history(self.call.context.loop, last=500)
        refused, unproven = self._refused(past), self._unproven(past)
        by_rule: dict[str, list[dict[str, Any]]] = {}
        for finding in self._findings(
            *self._selecting(",".join(rules)), f"./{self.call.shell.folder}"
        ):
            rule, safe = finding["code"], (finding["fix"] or {}).get("applicability") == "safe"
            wanted = safe and rule not in refused and self.settings.allows(rule)
            is_open = (rule, finding["path"]) not in unproven
            if wanted and is_open and self.call.may_change(finding["path"]):
                by_rule.setdefault(rule, []).append(finding)
        ranked = sorted(by_rule.items(), key=lambda item: (-len(item[1]), item[0]))
        # Candidates that work side by side each start with another rule.
        return ranked[self.call.candidate - 1 :]

    def _unproven(self, past: list[Iteration]) -> set[tuple[str | None, str]]:
        """A fix that changes behaviour in one file, or that nothing runs, may do for another."""
        digest = self.call.context.digest[:12]
        return {
            (entry.approach, path)
            for entry in past
            if entry.reason in _OF_ITS_FILES and entry.definition == digest
            for path in entry.files
        }

    def _refused(self, past: list[Iteration]) -> set[str | None]:
        """The rules that were taken back, or that did not land under this definition."""
        context = self.call.context
        others = neighbours(context.loop, context.definition.base)
        rules = {entry.approach for entry in past if entry.outcome == "rolled-back"}
        for loop in (context.loop, *others):
            rules |= {refusal.approach for refusal in loop.store.read(REFUSALS).refused}
        return rules | {
            entry.approach
            for entry in past
            if entry.outcome in ("rejected", "held")
            and entry.reason not in ("conflict", *_OF_ITS_FILES)
            and entry.definition == context.digest[:12]
        }

    def fix(self, rule: str, paths: list[str]) -> list[str]:
        """Fix `rule` where that does no harm, and return the files that changed."""
        originals = {path: content for path in paths[:500] if (content := self._read(path))}
        if not (paths := list(originals)):
            return []
        complaints = self._complaints(paths)
        formatted = [path for path in paths if self._format("--check", path).ok]
        self._check(*self._selecting(rule), "--fix-only", "--no-unsafe-fixes", "--", *paths)
        if formatted:
            self._format("--", *formatted)
        worse = {path for path, _ in self._complaints(paths) - complaints}
        kept: list[str] = []
        for path, before in originals.items():
            after = self._read(path) or b""
            harmless = path not in worse and _imports(after) <= _imports(before)
            if after != before and harmless and len(kept) < _MOST_FILES:
                kept.append(path)
            else:
                (self.call.shell.workspace.tree / path).write_bytes(before)
        return kept

    def _complaints(self, paths: list[str]) -> Counter[tuple[str, str]]:
        """What ruff finds with the project's own choice of rules, which a fix must not add to."""
        return Counter((found["path"], found["code"]) for found in self._findings("--", *paths))

    def _selecting(self, rules: str) -> list[str]:
        options = ["--ignore-noqa"] if "--ignore-noqa" in self._metric else []
        return [*options, "--select", rules] if rules else options

    def _findings(self, *arguments: str) -> list[dict[str, Any]]:
        result = self._check("--no-fix", "--no-fix-only", "--output-format=json", *arguments)
        if result.truncated:
            raise Failure("agent", "ruff found too much to read. Select fewer rules in the metric.")
        root = self.call.shell.root
        return [
            finding | {"path": Path(finding["filename"]).relative_to(root).as_posix()}
            for finding in json.loads(result.stdout or b"[]")
            if Path(finding["filename"]).is_relative_to(root)
        ]

    def _check(self, *arguments: str) -> Result:
        target = [f"--target-version={self.settings.target}"] if self.settings.target else []
        result = self._run(*_RUFF, "check", "--no-cache", "--exit-zero", *target, *arguments)
        if not result.ok:
            raise Failure("agent", f"ruff {result.explain()}")
        return result

    def _format(self, *arguments: str) -> Result:
        return self._run(*self._formatter, *arguments)

    @cached_property
    def _formatter(self) -> list[str]:
        """The project's own formatter if it is installed, since versions differ, else ours."""
        black = self.settings.black
        if black is None:
            own = self._run("ruff", "--version").ok
            return [*(["ruff"] if own else _RUFF), "format", "--no-cache"]
        if self._run("black", "--version").ok:
            return ["black", "--quiet"]
        options = [f"--line-length={black.get('line-length', 88)}"]
        if black.get("skip-string-normalization"):
            options.append("--config=format.quote-style='preserve'")
        return [*_RUFF, "format", "--no-cache", *options]

    def _run(self, *argv: str) -> Result:
        timeout = self.call.context.definition.agent.timeout_seconds
        # Through the shell, a missing program is an exit code with any sandbox or none.
        return self.call.shell.run(["/bin/sh", "-c", shlex.join(argv)], timeout=timeout)

    def _read(self, path: str) -> bytes | None:
        return read_untrusted(self.call.shell.workspace.tree, path, 2**26)


def _imports(source: bytes) -> set[str]:
    """The packages outside the standard library that `source` imports."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


AGENT = RuffAgent()
