import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from automaton.checks.sealing.rules import DEFAULT_SEALS
from automaton.languages import TESTS
from automaton.system.names import Names

LISTS = {"tests": TESTS, **DEFAULT_SEALS}


def examples(pattern):
    name = pattern.rstrip("/").replace("[cm]", "m").replace("[jt]", "t").replace("[-_]", "_")
    filled = {name.replace("*", filling) for filling in ("", "x", ".a b")}
    return {near for hit in filled for near in (hit, f"a{hit}", f"{hit}a", hit.upper())}


@pytest.mark.parametrize("patterns", LISTS.values(), ids=LISTS)
def test_the_built_in_lists_match_as_gitignore_patterns_do(patterns):
    ours, theirs = Names(patterns), GitIgnoreSpec.from_lines(patterns)
    names = sorted(name for pattern in patterns for name in examples(pattern))
    paths = [shape.format(name) for name in names for shape in ("{}", "src/{}", "src/{}/file")]

    assert list(filter(ours.match, paths)) == list(filter(theirs.match_file, paths))
    assert 0 < sum(map(ours.match, paths)) < len(paths)


@given(st.text(st.characters(exclude_characters="/")))
def test_no_character_in_a_name_hides_a_test(part):
    assert Names(TESTS).match(f"a{part}/test_{part}.py")
