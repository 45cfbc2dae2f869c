"""The tests in a Rust source file: test items, and the examples in its doc comments."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from tree_sitter import Node

from automaton.languages.protocol import Example, Grammar, InlineTest
from automaton.languages.syntax.parsing import name_of, parse, text, walk

_TEST_ATTRIBUTES = (b"test", b"bench", b"rstest", b"test_case", b"quickcheck", b"wasm_bindgen_test")
_OF_RUSTDOC = re.compile(r"rust|should_panic|no_run|compile_fail|test_harness|edition\d+|E\d+")


def tests_in(grammar: Grammar, content: bytes) -> Iterator[InlineTest]:
    root = parse(grammar, content)
    if any(node.type == "inner_attribute_item" and _is_for_tests(node) for node in root.children):
        yield InlineTest("its tests", 0, len(content))
        return
    waiting = [root]
    while waiting:
        for before, item in _items(parent := waiting.pop()):
            if any(map(_is_for_tests, before)) or _makes_tests(item):
                own = (n for n in before if not n.is_extra or _kind_of_doc(n) == "outer")
                start = next(own, item).start_byte
                yield from _doctests([node for node in before if node.start_byte < start], item)
                comma = item.next_sibling
                end = (comma if comma and comma.type == "," else item).end_byte
                alone = content[start:end] if parent == root else b""
                yield InlineTest(name_of(item) or "a test", start, end, alone=alone)
            else:
                yield from _doctests(before, item)
                waiting.append(item)


def included(grammar: Grammar, content: bytes) -> Iterator[str]:
    """The files in `#[doc = include_str!("...")]`."""
    for node in walk(parse(grammar, content)):
        if node.type == "attribute" and b"include_str" in map(text, parts := list(walk(node))):
            yield from (
                text(n).decode(errors="replace") for n in parts if n.type == "string_content"
            )


def _items(parent: Node) -> Iterator[tuple[list[Node], Node]]:
    """Each child, after its attributes and comments."""
    before: list[Node] = []
    for child in parent.children:
        if child.type == "attribute_item" or child.is_extra:
            before.append(child)
        else:
            yield before, child
            before = []
    if before:
        # A module may hold nothing but its own documentation.
        yield before, before[-1]


def _is_for_tests(node: Node) -> bool:
    attribute = next((each for each in node.named_children if each.type == "attribute"), None)
    if not attribute:
        return False
    path, arguments = text(attribute.children[0]), attribute.child_by_field_name("arguments")
    if path == b"cfg" and arguments:
        return _needs_test(arguments)
    return path.rpartition(b"::")[2] in _TEST_ATTRIBUTES


def _needs_test(conditions: Node) -> bool:
    """`any(test, feature = "x")` is also part of the product."""
    return any(
        text(part) in (b"test", b"doctest")
        or (text(part.prev_sibling) == b"all" and _needs_test(part))
        for part in conditions.named_children
    )


def _makes_tests(item: Node) -> bool:
    """As `proptest! { #[test] ... }` does."""
    return item.type == "macro_invocation" and any(text(node) == b"[test]" for node in walk(item))


def _doctests(before: list[Node], item: Node) -> Iterator[InlineTest]:
    for kind, run in groupby(before, key=_kind_of_doc):
        if not kind:
            continue
        first, *_ = comments = list(run)
        end = comments[-1].start_byte + len(text(comments[-1]).rstrip())
        words = "\n".join(map(_words, comments))
        outer = "".join(f"/// {line}\n" for line in words.split("\n")).encode()
        owner = name_of(item if kind == "outer" else first) or "the module"
        yield InlineTest(
            f"the doctest of {owner}",
            first.start_byte,
            end,
            examples=examples_in(textwrap.dedent(words)),
            blank=b"/** . */" if kind == "outer" else b"/*! . */",
            alone=outer + b"pub fn _test_%d() {}" % first.start_byte,
        )


def _kind_of_doc(node: Node) -> str:
    return next((kind for kind in ("outer", "inner") if node.child_by_field_name(kind)), "")


def _words(comment: Node) -> str:
    words = text(comment.child_by_field_name("doc")).decode(errors="replace").rstrip("\r\n")
    return re.sub(r"(?m)^[ \t]*\*", "", words) if comment.type == "block_comment" else words


def examples_in(markdown: str) -> tuple[Example, ...]:
    found = []
    for token in MarkdownIt().parse(markdown):
        tags = re.findall(r"[\w-]+", token.info)
        is_rust = "rust" in tags or all(map(_OF_RUSTDOC.fullmatch, tags))
        if token.type in ("fence", "code_block") and is_rust and "ignore" not in tags:
            found.append(Example(f"{sorted({*tags} - {'rust'})}\n{token.content}", is_apart=True))
    return tuple(found)
