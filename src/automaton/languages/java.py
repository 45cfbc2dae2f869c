"""Java and Kotlin."""

import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from automaton.languages.protocol import Grammar, Language, Source

if TYPE_CHECKING:
    from automaton.languages.tools.protocol import Toolbox

_HOOKS = "Before BeforeEach BeforeAll BeforeClass Rule RegisterExtension setUp exit assumeTrue"
_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


class Java(Language):
    name = "Java"
    suffixes = ".java .kt"
    tests = "androidTest/ *Test.java *Tests.java *IT.java *Test.kt *Tests.kt"
    benchmarks = "jmh/ *Benchmark.java *Benchmark.kt"
    is_compiled = True
    grammars = {".java": Grammar("tree_sitter_java", "java", _HOOKS)}
    configuration = "pom.xml *.gradle *.gradle.kts .mvn/ mvnw gradlew gradle-wrapper.*"
    builds = "pom.xml *.gradle *.gradle.kts"
    variables = "JAVA_HOME"
    interpreters = {"java": "-cp"}
    to_the_end = {r"\bmvnw?(?= )": "-Dmaven.test.failure.ignore"}
    builders = r"javac|(?:\./)?(?:mvnw?|gradlew?)"
    imports = r"^import[ \t]+(?:static[ \t]+)?([\w.]+)"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        """Both tools read what the user's own builds have downloaded, and write JUnit XML."""
        if "pom.xml" in source.files:
            return 3, _maven(source)
        return (3, _gradle(source)) if any(name in source.files for name in _GRADLE) else None

    def toolbox(self) -> "Toolbox":
        from automaton.languages.tools.java import JavaTools

        return JavaTools()


def _maven(source: Source) -> str:
    """Java ignores HOME, and the user's settings.xml is hidden, as it holds passwords.

    Without it, Maven would refuse all that came from a mirror, unless it forgets the origin.
    """
    home = Path.home() / ".m2"
    program = _unpacked(source, ".mvn/wrapper/maven-wrapper.properties", home, "mvn")
    repository = shlex.quote(f"-Dmaven.repo.local={home / 'repository'}")
    forgetting = "-Daether.enhancedLocalRepository.trackingFilename=none"
    return f'MAVEN_OPTS="-Duser.home=$HOME" {program} -B -o {repository} {forgetting} test'


def _gradle(source: Source) -> str:
    home = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    program = _unpacked(source, "gradle/wrapper/gradle-wrapper.properties", home, "gradle")
    downloads = shlex.quote(str(home / "caches"))
    places = f'GRADLE_USER_HOME="$HOME/.gradle" GRADLE_RO_DEP_CACHE={downloads}'
    return f"{places} {program} --offline --no-daemon --continue test"


def _unpacked(source: Source, settings: str, home: Path, program: str) -> str:
    """The release that the project's wrapper has fetched. The wrapper would fetch it again."""
    text = (source.read(settings) or b"").decode(errors="replace")
    release = re.search(r"(?m)^distributionUrl=.*/(\w[\w.-]*?)(?:-bin|-all)?\.zip", text)
    names = [release[1] + ending for ending in ("", "-bin", "-all")] if release else []
    found = (each for name in names for each in home.glob(f"wrapper/dists/{name}/**/bin/{program}"))
    return shlex.quote(min(map(str, found), default=program))
