"""Java and Kotlin."""

from automaton.languages.protocol import Language


class Java(Language):
    name = "Java"
    suffixes = ".java .kt"
    configuration = "pom.xml *.gradle *.gradle.kts .mvn/ mvnw gradlew gradle-wrapper.*"
    variables = "JAVA_HOME"
    interpreters = {"java": "-cp"}
    imports = r"^import[ \t]+(?:static[ \t]+)?([\w.]+)"
