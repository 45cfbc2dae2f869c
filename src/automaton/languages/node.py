"""JavaScript and TypeScript."""

import json
import re
import shlex
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from automaton.languages.protocol import (
    NAMED_ERROR,
    PROBES,
    Benchmark,
    Case,
    Grammar,
    InlineTest,
    Language,
    Place,
    Source,
    Trace,
    counted_cases,
    frame_of,
    put_first,
    status_of_word,
    totals_in,
)

if TYPE_CHECKING:
    from automaton.languages.replaying.protocol import Replayer
    from automaton.languages.tools.protocol import Toolbox

_NODE_FRAME = re.compile(
    r"(?:^|\s)\s{2}at (?:async )?(?:(?P<name>[^()]+) \()?(?P<file>[^()]+?):(?P<line>\d+):\d+\)?"
    r"(?: \{)?$"
)
_NODE_LINE = re.compile(r"(?m)^\s*([✔✖﹣⚠]) (.*) \([\d.]+ms\)( # .*)?$")
_MAKES_MODULES = re.compile(r"\b((npm|pnpm|bun) (ci|i|install)|yarn)\b")
_LINKS_MODULES = re.compile(rb"""(?m)^nodeLinker:\s*["']?(node-modules|pnpm)""")
_PACKAGES = ("node_modules", "*/node_modules", "packages/*/node_modules", "apps/*/node_modules")
_HOOKS = "before beforeEach beforeAll only fit fdescribe mock doMock spyOn extend exit exitCode"
_TOTALS = {
    "jest or vitest": r"(?m)^\s*Tests:? +(\d+ \w+.*)$",
    "mocha": r"(?m)^ +(\d+ (?:passing|pending|failing))\b",
}


class Node(Language):
    name = "Node"
    suffixes = ".js .mjs .cjs .jsx .ts .mts .cts .tsx"
    tests = """
        __tests__/ test.js test.[cm]js test.ts test-*.js test-*.[cm]js *[-_]test.js
        *[-_]test.[cm]js *[-_]test.ts *[-_]spec.js *[-_]spec.ts *.test-d.ts *.cy.* *.e2e.*
        cypress/ e2e/
    """
    snapshots = "__snapshots__/ __image_snapshots__/ tap-snapshots/"
    benchmarks = "*.bench.* *.benchmark.*"
    grammars = {
        # Jest writes its snapshots as JavaScript.
        ".js .mjs .cjs .jsx .snap": Grammar("tree_sitter_javascript", "javascript", _HOOKS),
        ".ts .mts .cts": Grammar(
            "tree_sitter_typescript", "javascript", _HOOKS, "language_typescript"
        ),
        ".tsx": Grammar("tree_sitter_typescript", "javascript", _HOOKS, "language_tsx"),
    }
    self_loading = "node_modules/ __mocks__/ jest.setup.* vitest.setup.* setupTests.* .pnp.*"
    configuration = """
        package.json package-lock.json yarn.lock pnpm-*.yaml .npmrc .yarnrc* bunfig.toml deno.json*
        *.config.js *.config.[cm][jt]s *.config.ts jest.config.json tsconfig*.json .mocharc*
        .babelrc* .swcrc .eslintrc* .eslintignore .prettierignore .nycrc* .c8rc* biome.json*
        .prettierrc.*[jt]s .pnpmfile.* .yarn/
    """
    builds = "package.json package-lock.json yarn.lock pnpm-*.yaml tsconfig*.json deno.json*"
    manifests = "package.json .node-version*"
    packages = "package.json"
    caches = "node_modules/"
    variables = "NODE_EXTRA_CA_CERTS"
    online_variables = r"(?i:npm_config_\w+)"
    homes = {"VOLTA_HOME": ".volta", "COREPACK_HOME": ".cache/node/corepack"}
    wrappers = {"cross-env c8 nyc pnpx bunx": "", "npx": "-p --package"}
    interpreters = {
        "node tsx ts-node bun deno": "--test-reporter --test-reporter-destination --env-file -C"
    }
    test_runners = "mocha jest vitest ava"
    tells = (r"\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST|__automaton)\b",)
    imports = r"""(?:\bfrom|^\s*import|\b(?:require|import)\s*\()\s*["']([^"'\s]+)["']"""
    builders = r"(?:npx )?tsc|(?:npm|pnpm|yarn)(?: run| -s| --silent)* (?:build|compile)"
    libraries = r"node_modules|^node:|^internal/"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        with suppress(ValueError, LookupError, TypeError):
            script = json.loads(source.read("package.json") or b"")["scripts"]["test"]
            return None if "no test specified" in script else (1, f"{_manager(source)} test")
        return None

    def build_command(self, source: Source) -> str | None:
        """Plug'n'Play has no folder to lend, so one is made of what the user has downloaded."""
        is_modern = b"\n__metadata:" in (source.read("yarn.lock") or b"")
        if not is_modern or _LINKS_MODULES.search(source.read(".yarnrc.yml") or b""):
            return None
        downloads = Path.home() / ".yarn" / "berry"
        reuse = f"YARN_GLOBAL_FOLDER={shlex.quote(str(downloads))} " * downloads.is_dir()
        return f"{reuse}YARN_NODE_LINKER=node-modules yarn install --immutable"

    def benchmark(self, source: Source) -> Benchmark | None:
        names = (name for name in source.files if re.search(r"\.bench(mark)?\.[cm]?[jt]sx?$", name))
        if not any(b"vitest" in (source.read(name) or b"") for name in names):
            return None
        command = "vitest bench --run --outputJson benchmark.json"
        metric = {"command": command, "file": "benchmark.json", "benchmark": "*"}
        profile = "-P -m automaton.judge.meters profile 'vitest bench --run'"
        return Benchmark(metric, f'"$AUTOMATON_PYTHON" {profile}')

    def installed(self, project: Path, setup: str) -> list[Path]:
        if _MAKES_MODULES.search(setup) or not (project / "package.json").is_file():
            return []
        found = (folder for pattern in _PACKAGES for folder in sorted(project.glob(pattern)))
        return [path for path in found if path.is_dir() and path.parent != project / "node_modules"]

    def activate(self, place: Place, variables: dict[str, str]) -> None:
        put_first(variables, "PATH", [place.root / "node_modules" / ".bin"])
        if "node_modules" in place.lent and (place.tree / "pnpm-lock.yaml").is_file():
            # To run a script, pnpm would first download the release that package.json names.
            # It empties the lower-case name for a script, which may call pnpm again.
            variables.setdefault("NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS", "false")
            variables.setdefault("pnpm_config_pm_on_fail", "ignore")
        if any(_has_typed_vitest(place.project / folder) for folder in place.lent):
            _preload(variables, PROBES / "build_info.cjs")
        if "node_modules" in place.lent and _needs_yarn_settings(place):
            variables.setdefault("YARN_CONFIG", str(PROBES / "classic.yarnrc"))
        if (place.tree / "node_modules" / ".yarn-state.yml").is_file():
            variables.setdefault("YARN_NODE_LINKER", "node-modules")

    def watch_tests(self, folder: Path, variables: dict[str, str], wants_report: bool) -> None:
        _preload(variables, folder / "witness.cjs")
        if wants_report:
            variables["AUTOMATON_WITNESS_NAMES"] = str(folder)
            _preload(variables, folder / "naming.cjs")

    def trace_loading(self, variables: dict[str, str]) -> None:
        _preload(variables, PROBES / "tracer" / "tracer.cjs")

    def replayer(self) -> "Replayer":
        from automaton.languages.replaying.node.replayer import NodeReplayer

        return NodeReplayer()

    def read_tests(self, output: str, named: Container[str]) -> list[Case]:
        cases = []
        if re.search(r"(?m)^\u2139 tests \d+$", output):
            for mark, name, note in _NODE_LINE.findall(output.partition("✖ failing tests:")[0]):
                cases.append(Case(name, "skipped" if note else status_of_word(mark)))
        for runner, pattern in _TOTALS.items():
            if not any(name in named for name in runner.split(" or ")):
                cases += counted_cases(runner, totals_in(pattern, output))
        return cases

    def read_report(self, runner: str, content: bytes, root: str) -> list[Case]:
        from automaton.languages.node_reports import in_jest_report

        return list(in_jest_report(content, root)) if runner in ("jest", "vitest", "mocha") else []

    def may_hold_tests(self, content: bytes) -> bool:
        return b"vitest" in content

    def inline_tests(self, grammar: Grammar, content: bytes) -> list[InlineTest]:
        from automaton.languages.syntax.vitest_blocks import blocks

        return list(blocks(grammar, content))

    def toolbox(self) -> "Toolbox":
        from automaton.languages.tools.node import NodeTools

        return NodeTools()

    def read_trace(self, lines: list[str]) -> Trace | None:
        """The first error. Those that follow are its causes."""
        first = next((i for i, line in enumerate(lines) if _NODE_FRAME.search(line)), None)
        if first is None:
            return None
        frames = []
        for line in lines[first:]:
            if match := _NODE_FRAME.search(line):
                frames.append(frame_of(match))
            elif " at " not in line:
                break
        head = [line for line in reversed(lines[:first]) if line]
        if error := next(filter(None, map(NAMED_ERROR.search, head)), None):
            return Trace(error["message"] or "", error["type"], "Node", tuple(frames))
        return Trace(head[0] if head else "", "", "Node", tuple(frames))


def _manager(source: Source) -> str:
    """The project's own, if it is installed. npm can run the script of any."""
    locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    used = (name for name, lock in locks.items() if lock in source.files)
    return next(filter(shutil.which, used), "npm")


def _preload(variables: dict[str, str], script: Path) -> None:
    options = f'{variables.get("NODE_OPTIONS", "")} --require "{script.as_posix()}"'
    variables["NODE_OPTIONS"] = options.strip()


def _has_typed_vitest(packages: Path) -> bool:
    return (packages / "vitest").exists() and (packages / "typescript").exists()


def _needs_yarn_settings(place: Place) -> bool:
    """Later releases of Yarn refuse the variable, and make a `node_modules` only if told to."""
    is_classic = (place.tree / "yarn.lock").is_file() and not (place.tree / ".yarnrc.yml").exists()
    return is_classic and place.root != place.project
