"""What a change does to the tests of one file: whether it adds some, or alters one. Pure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from automaton.languages import SNAPSHOTS, SOURCE_SUFFIXES, grammar_of
from automaton.languages.protocol import Example, Grammar, InlineTest, ReadExamples
from automaton.system.names import Names

_is_snapshot = Names(SNAPSHOTS).match
Pair = tuple[InlineTest | None, InlineTest | None]


class Inline(NamedTuple):
    """How the tests in a source file differ."""

    altered: list[str]
    """The names of the old tests that are changed or gone."""
    with_old_tests: bytes
    """The new code."""
    with_new_tests: bytes
    """The old code."""


def only_gains(path: str, before: bytes, after: bytes) -> bool:
    """For a test file. A script that no grammar reads can grow at its end, and data cannot."""
    if not before.strip():
        # Such a file has no tests. It marks a package, and would run before all tests in that.
        return False
    if found := grammar_of(path):
        return _only_adds(found[1], before, after, is_data=_is_snapshot(path))
    is_script = path.endswith((*SOURCE_SUFFIXES, ".bats", ".feature")) or before.startswith(b"#!")
    return is_script and after.startswith(before.removesuffix(b"\n") + b"\n")


def _only_adds(grammar: Grammar, before: bytes, after: bytes, is_data: bool = False) -> bool:
    from automaton.languages.syntax.additions import only_adds

    return only_adds(grammar, before, after, is_data)


def compare_inline(path: str, before: bytes, after: bytes) -> Inline | None:
    """For a source file. None if its tests are the same."""
    if not (found := grammar_of(path)) or not any(map(found[0].may_hold_tests, (before, after))):
        return None
    language, grammar = found
    olds, news = (language.inline_tests(grammar, content) for content in (before, after))
    if not (pairs := list(_differing(olds, before, news, after))):
        return None

    def is_kept(old: InlineTest, new: InlineTest | None) -> bool:
        if old.examples is not None:
            return _keeps_examples(old.examples, (new and new.examples) or ())
        return new is not None and _only_adds(grammar, _text(old, before), _text(new, after))

    return Inline(
        [old.name for old, new in pairs if old and not is_kept(old, new)],
        _graft(after, before, [(new, old) for old, new in pairs]),
        _graft(before, after, pairs),
    )


def compare_document(read: ReadExamples, before: bytes, after: bytes) -> Inline | None:
    """For a document whose examples are run. None if those are the same."""
    olds, news = (read(content.decode(errors="replace")) for content in (before, after))
    if olds == news:
        return None
    return Inline([] if _keeps_examples(olds, news) else ["its examples"], before, after)


def _text(test: InlineTest, content: bytes) -> bytes:
    return content[test.start : test.end]


def _differing(
    olds: list[InlineTest], before: bytes, news: list[InlineTest], after: bytes
) -> Iterator[Pair]:
    """A test that reads the same is the same, wherever it is. The others are paired by name."""

    def essence(test: InlineTest, content: bytes) -> object:
        return _text(test, content) if test.examples is None else test.examples or test.name

    waiting: dict[object, list[InlineTest]] = {}
    for new in news:
        waiting.setdefault(essence(new, after), []).append(new)
    lost = []
    for old in olds:
        if same := waiting.get(essence(old, before)):
            same.pop(0)
        else:
            lost.append(old)
    gained = [new for same in waiting.values() for new in same]
    pairs: list[Pair] = []
    for old in lost:
        index = next((i for i, new in enumerate(gained) if new.name == old.name), None)
        pairs.append((old, None if index is None else gained.pop(index)))
    for pair in (*pairs, *((None, new) for new in gained)):
        if any(test and test.examples != () for test in pair):
            yield pair


def _keeps_examples(olds: Sequence[Example], news: Sequence[Example]) -> bool:
    waiting = list(olds)
    for new in news:
        if waiting and new.text.startswith(waiting[0].text):
            del waiting[0]
        elif waiting and not new.is_apart:
            return False
    return not waiting


def _graft(code: bytes, donor: bytes, pairs: Sequence[Pair]) -> bytes:
    """`code` with the donor's tests. Each pair has a test of `code`, and then the donor's."""
    edits = [
        (own.start, own.end, _text(other, donor) if other else own.blank)
        for own, other in pairs
        if own
    ]
    for start, end, replacement in sorted(edits, reverse=True):
        code = code[:start] + replacement + code[end:]
    placeless = (other.alone for own, other in pairs if other and other.alone and not own)
    return code + b"".join(b"\n%b\n" % text for text in placeless)
