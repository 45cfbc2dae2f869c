"""The tools of JavaScript and TypeScript."""

import codecs
from collections.abc import Sequence

from automaton.languages.tools.protocol import (
    Call,
    Checker,
    Edit,
    Finding,
    Formatter,
    Linter,
    Site,
    Toolbox,
    as_arguments,
    findings_in,
    json_of,
)

_SUFFIXES = ".js .mjs .cjs .jsx .ts .mts .cts .tsx"
_BIOME = "biome.json biome.jsonc"


class Eslint(Linter):
    name = "eslint"
    suffixes = _SUFFIXES
    hooks = "eslint"
    settings = 'eslint.config.* .eslintrc* package.json:"eslintConfig"'
    switches = "--quiet"
    valued = "-c --config --ext --ignore-path --ignore-pattern"

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        options = [*call.options, "--format=json", "--no-error-on-unmatched-pattern"]
        result = site.run("eslint", *options, *as_arguments(paths), codes=(0, 1))
        return [
            Finding(
                site.relative(file["filePath"]),
                each["line"],
                each.get("column", 0),
                each["ruleId"] or self.name,
                each["message"],
                (Edit(fix["range"][0], fix["range"][1], fix["text"]),) if fix else (),
            )
            for file in json_of(self.name, result)
            for each in file["messages"]
            for fix in [each.get("fix")]
            # What has no line says that the file is ignored.
            if each.get("line")
        ]

    def edited(self, content: bytes, last_first: Sequence[Edit]) -> bytes:
        """ESLint counts in UTF-16, from after a byte order mark."""
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        wide = (
            content[len(mark) :]
            .decode(errors="surrogateescape")
            .encode("utf-16-le", "surrogatepass")
        )
        for start, end, text in last_first:
            wide = wide[: 2 * max(start, 0)] + text.encode("utf-16-le") + wide[2 * end :]
        return mark + wide.decode("utf-16-le", "surrogatepass").encode(errors="surrogateescape")


class Prettier(Formatter):
    name = "prettier"
    suffixes = _SUFFIXES
    hooks = "prettier"
    settings = r'.prettierrc* prettier.config.* package.json:"prettier"\s*:\s*({|"[@.a-z])'
    switches = "--(jsx-)?single-quote --no-semi --use-tabs --no-bracket-spacing"
    valued = "--config --ignore-path --(tab|print)-width --trailing-comma --arrow-parens"

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        site.run("prettier", *call.options, "--write", *as_arguments(paths))


class BiomeLint(Linter):
    name = "biome lint"
    suffixes = _SUFFIXES
    hooks = "biome-lint biome-check biome-ci"
    settings = _BIOME

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        # Biome calls its JSON unstable, and has changed it between minor versions.
        options = ["--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched"]
        result = site.run("biome", "lint", *options, *as_arguments(paths), codes=(0, 1))
        line = (
            r"^::(?:error|warning) title=(?:lint/)?(?P<rule>[^,]+),file=(?P<path>.+?),"
            r"line=(?P<line>\d+),endLine=\d+,col=(?P<column>\d+),endColumn=\d+::(?P<message>.*)"
        )
        return findings_in(self.name, line, site, result)

    def can_fix(self, finding: Finding) -> bool:
        """Only trying tells."""
        return "/" in finding.rule

    def fix(self, site: Site, call: Call, findings: Sequence[Finding]) -> None:
        paths = as_arguments(sorted({finding.path for finding in findings}))
        site.run("biome", "lint", "--write", f"--only={findings[0].rule}", *paths, codes=(0, 1))


class BiomeFormat(Formatter):
    name = "biome format"
    suffixes = _SUFFIXES
    hooks = "biome-format biome-check biome-ci"
    settings = _BIOME

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        site.run("biome", "format", "--write", "--no-errors-on-unmatched", *as_arguments(paths))


class Tsc(Checker):
    name = "tsc"
    suffixes = _SUFFIXES
    settings = "tsconfig.json"
    switches = "--strict --skipLibCheck"
    valued = "-p --project"
    is_whole = True

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        # tsc does not take `--option=value`.
        options = [word for option in call.options for word in option.split("=", 1)]
        result = site.run("tsc", *options, "--noEmit", "--pretty", "false", codes=(0, 1, 2))
        line = (
            r"^(?P<path>.+?)\((?P<line>\d+),(?P<column>\d+)\): "
            r"error (?P<rule>TS\d+): (?P<message>.*)"
        )
        return findings_in(self.name, line, site, result)


class NodeTools(Toolbox):
    tools = (Prettier(), BiomeFormat(), Eslint(), BiomeLint(), Tsc())
    version = r'package.json:"engines"\s*:\s*{[^}]*"node"\s*:\s*"[>=^~v\s]*(\d+(?:\.\d+)*)'
