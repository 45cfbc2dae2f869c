"""Java and Kotlin."""

from automaton.languages.protocol import Grammar, Language

_HOOKS = "Before BeforeEach BeforeAll BeforeClass Rule RegisterExtension setUp exit assumeTrue"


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
    imports = r"^import[ \t]+(?:static[ \t]+)?([\w.]+)"
