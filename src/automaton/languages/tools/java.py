"""Java's tools."""

import re
from collections.abc import Sequence

from automaton.errors import CommandFailed
from automaton.languages import is_source
from automaton.languages.protocol import Source
from automaton.languages.tools.protocol import Call, Finding, Linter, Site, Toolbox, as_arguments

# Only the build knows the libraries, so the compiler has to go on past the names that it lacks.
_OPTIONS = (
    "-J-Duser.language=en -encoding UTF-8 -proc:none -Xmaxwarns 100000 -Xmaxerrs 1 "
    "-Xlint:all,-serial,-options,-path -XDshould-stop.ifError=FLOW -XDshould-stop.ifNoError=FLOW"
)
_ONLY_PARSE = (
    "-encoding UTF-8 -proc:none -XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE"
)
_WARNING = re.compile(r"(?m)^(.+\.java):(\d+): warning: \[([\w-]+)\] (.*)")


class Javac(Linter):
    name = "javac"
    suffixes = ".java"
    is_whole = True
    has_fixes = False
    is_build = True

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        names = (name for name in site.files if name.endswith(".java") and is_source(name))
        sources = sorted(name for name in names if not name.endswith("module-info.java"))
        result = site.run("javac", *_OPTIONS.split(), *as_arguments(sources), codes=(0, 1))
        if not (result.ok or ": error: " in result.err):
            raise CommandFailed(f"javac {result.explain()}")
        if not result.ok:
            # Unlike a name that it lacks, a syntax error hides the warnings.
            site.run("javac", *_ONLY_PARSE.split(), *as_arguments(sources))
        return [
            Finding(site.relative(path), int(line), 0, rule, message)
            for path, line, rule, message in _WARNING.findall(result.err)
        ]


class JavaTools(Toolbox):
    tools = (Javac(),)
    version = r"pom.xml:<(?:maven\.compiler\.)?(?:release|source)>(?:1\.)?(\d+)<"

    def linters(self, source: Source, used: Sequence[str], is_main: bool) -> list[str]:
        return [Javac.name] * (is_main and any(name.endswith(".java") for name in source.files))
