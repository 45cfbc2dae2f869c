"""Whether a failing test may have kept a gate from doing the rest of its work. Pure."""

import re

_RUNS_TESTS = re.compile(r"(test|spec|jest|mocha|\btox|\bnox|\bprove|\bbats)\b")
_BETWEEN_STEPS = re.compile(r"&&|\|\||[;\n]")
_TOLD_TO_STOP = re.compile(
    r"\s(-[a-z]*x[a-z]*|--exitfirst|--maxfail|--bail|--?fail-?fast)\b"
    r"|\bunittest\b.*\s-f\b"
    r"|\bcargo\b(?!.*--no-fail-fast)"
)
# The words of pytest, TAP, make and Maven, and npm's echo of a script that has several steps.
_SAYS_IT_STOPPED = re.compile(
    r"(?m)^(!{5,} .* !{5,}|\s*Bail out!|g?make\S*: \*\*\*|\[INFO\] .* SKIPPED$|> .*&&)"
)


def may_have_stopped(command: str, output: str) -> bool:
    """A command of several steps has to run its tests in the last, and in no other."""
    *earlier, last = _BETWEEN_STEPS.split(command.strip())
    if earlier and (not _RUNS_TESTS.search(last) or any(map(_runs_tests, earlier))):
        return True
    return bool(_TOLD_TO_STOP.search(last) or _SAYS_IT_STOPPED.search(output))


def _runs_tests(step: str) -> bool:
    return bool(_RUNS_TESTS.search(step)) and step.split()[0] not in ("cd", "export")
