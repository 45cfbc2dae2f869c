"""The metrics of `speed` and `coverage`, which depend on the project's language."""

import shlex

from automaton.languages import find_benchmark, find_tests, is_source
from automaton.languages.protocol import Source
from automaton.languages.python import Python
from automaton.loops.loop_json import Raw

_MUTATION = "mutation @TESTS@ 2000"


def with_benchmark(raw: Raw, source: Source, template: Raw) -> Raw:
    """A benchmark tool takes its own times, and prints no result that could be compared."""
    if not (found := find_benchmark(source)):
        return raw
    timed = {key for key in ("same_output", "profile") if raw.get(key) == template.get(key)}
    own = {
        key: value for key, value in raw["metric"].items() if value != template["metric"].get(key)
    }
    rest = {key: value for key, value in raw.items() if key not in timed}
    profile = {"profile": found.profile} if found.profile else {}
    return profile | rest | {"metric": found.metric | own}


def with_mutants(raw: Raw, source: Source) -> Raw:
    """Outside Python each broken operator costs a run of the gate."""
    command, tests = raw.get("metric", {}).get("command", ""), find_tests(source)
    if _MUTATION not in command or not tests:
        return raw
    if isinstance(language := tests[0], Python) or not language.grammars:
        return raw
    suffixes = language.suffixes
    if not any(name.endswith(tuple(suffixes.split())) and is_source(name) for name in source.files):
        return raw
    meter = f"mutants @TESTS@ {shlex.quote(suffixes)} 40"
    return raw | {
        "metric": raw["metric"] | {"command": command.replace(_MUTATION, meter)},
        "allow": list(dict.fromkeys([*raw["allow"], *language.tests.split()])),
    }
