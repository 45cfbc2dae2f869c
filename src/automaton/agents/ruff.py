"""The free agent: ruff's own safe fixes, for one rule at a time."""

import ast
import json
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from automaton.agents.calls.fixable import MOST_FILES, by_rule, counted_by_rule
from automaton.agents.protocol import Call, Reply
from automaton.errors import CommandFailed
from automaton.languages.ruff_settings import (
    DEFAULT_RULES,
    RuffSettings,
    ruff_settings,
    selected_rules,
)
from automaton.languages.tools.commands import Command
from automaton.languages.tools.counting import linters_of
from automaton.languages.tools.protocol import Finding, Site
from automaton.languages.tools.python import read_ruff
from automaton.store.records import Cost, Failure
from automaton.system.files import read_untrusted
from automaton.system.process import Result
from automaton.system.text import counted
from automaton.workspaces.tool_site import site_of

_FREE = Cost(0.0, 0)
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
            # Candidates that work side by side each start with another rule.
            for command, findings in fixer.candidates()[call.candidate - 1 :]:
                if fixed := fixer.fix(command, findings):
                    mended = [found for found in findings if found.path in fixed]
                    return Reply(_summary(fixer, mended), _FREE, approach=findings[0].rule)
        except Failure as failure:
            return Reply(cost=_FREE, ended=failure)
        except (CommandFailed, ValueError) as failure:
            return Reply(cost=_FREE, ended=Failure("agent", str(failure)))
        return Reply(
            "ruff has no safe fix left in the files that may change.", _FREE, exhausted=True
        )


def _summary(fixer: "_Fixer", findings: list[Finding]) -> str:
    rule = findings[0].rule
    name, places = fixer.name_of(rule), len({finding.path for finding in findings})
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

    @cached_property
    def _site(self) -> Site:
        return site_of(self.call.shell, self.call.context.definition.agent.timeout_seconds)

    def candidates(self) -> Sequence[tuple[Command | None, list[Finding]]]:
        """The rules that the metric counts and that have safe fixes, the most wanted first.

        Each comes with the linter's command, if the metric is the `lint` meter.
        """
        if linters_of(self.call.context.definition.metric.command):
            return list(counted_by_rule(self.call, self._site))
        rules = selected_rules(self._metric) or ([] if "ruff" in self._metric else DEFAULT_RULES)
        found = self._findings(*self._selecting(",".join(rules)), f"./{self.call.shell.folder}")
        wanted = (each for each in found if each.edits and self.settings.allows(each.rule))
        return [(None, group) for group in by_rule(self.call, wanted)]

    def name_of(self, rule: str) -> str:
        told = self._run(*_RUFF, "rule", "--output-format=json", rule)
        return str(json.loads(told.stdout)["name"]) if told.ok else rule

    def fix(self, command: Command | None, findings: list[Finding]) -> list[str]:
        """Fix one rule where that does no harm, and return the files that changed."""
        paths = sorted({found.path for found in findings})
        originals = {path: content for path in paths[:500] if (content := self._read(path))}
        if not (paths := list(originals)):
            return []
        complaints = self._complaints(paths)
        formatted = [path for path in paths if self._format("--check", path).ok]
        if command:
            command.fix(self._site, [f for f in findings if f.path in originals])
        else:
            selecting = self._selecting(findings[0].rule)
            self._check(*selecting, "--fix-only", "--no-unsafe-fixes", "--", *paths)
        if formatted:
            self._format("--", *formatted)
        worse = {path for path, _ in self._complaints(paths) - complaints}
        kept: list[str] = []
        for path, before in originals.items():
            after = self._read(path) or b""
            harmless = path not in worse and _imports(after) <= _imports(before)
            if after != before and harmless and len(kept) < MOST_FILES:
                kept.append(path)
            else:
                (self.call.shell.workspace.tree / path).write_bytes(before)
        return kept

    def _complaints(self, paths: list[str]) -> Counter[tuple[str, str]]:
        """What ruff finds with the project's own choice of rules, which a fix must not add to."""
        return Counter((found.path, found.rule) for found in self._findings("--", *paths))

    def _selecting(self, rules: str) -> list[str]:
        options = ["--ignore-noqa"] if "--ignore-noqa" in self._metric else []
        return [*options, "--select", rules] if rules else options

    def _findings(self, *arguments: str) -> list[Finding]:
        result = self._check("--no-fix", "--no-fix-only", "--output-format=json", *arguments)
        if result.truncated:
            raise Failure("agent", "ruff found too much to read. Select fewer rules in the metric.")
        found = read_ruff(self._site, result)
        return [finding for finding in found if not Path(finding.path).is_absolute()]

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
