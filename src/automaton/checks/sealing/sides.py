"""Each side's code with the other side's tests, as commits on no branch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from automaton.checks.sealing.revisions import Inline, compare_document, compare_inline, only_gains
from automaton.languages import grammar_of
from automaton.languages.protocol import ReadExamples
from automaton.system.git.repo import Change, Repo
from automaton.system.git.running import join_paths, split_paths

_PLAIN = ("100644", "100755")


@dataclass
class Sides:
    """What a candidate does to the tests, wherever they stand."""

    altered: list[str] = field(default_factory=list)
    """The existing tests that it changes or removes, by name."""
    added: list[str] = field(default_factory=list)
    """Its new test files."""
    old: list[Change] = field(default_factory=list)
    """What gives the candidate's other files the baseline's tests again."""
    new: list[Change] = field(default_factory=list)
    """What gives the baseline the candidate's tests."""

    @classmethod
    def of(
        cls,
        repo: Repo,
        baseline: str,
        changes: Sequence[Change],
        is_test: Callable[[str], bool],
        doctests_of: Callable[[str], ReadExamples | None],
    ) -> "Sides":
        sides = cls()
        read = [c for c in changes if c.status != "A" or not is_test(c.path)]
        documents = {c.path: way for c in read if (way := doctests_of(c.path))}
        read = [c for c in read if is_test(c.path) or grammar_of(c.path) or c.path in documents]
        names = [name for c in read for name in (f"{baseline}:{c.path}", c.blob)]
        contents = _contents(repo, names)
        for change, before, after in zip(read, contents[::2], contents[1::2], strict=True):
            after = after if change.mode in _PLAIN else b""
            if way := documents.get(change.path):
                sides._source(repo, change, compare_document(way, before, after))
            elif is_test(change.path):
                sides._test_file(change, _entry(repo, baseline, change.path), before, after)
            else:
                sides._source(repo, change, compare_inline(change.path, before, after))
        files = [change for change in changes if change.status == "A" and is_test(change.path)]
        sides.added += (change.path for change in files)
        sides.new += files
        return sides

    def _test_file(self, change: Change, old: Change, before: bytes, after: bytes) -> None:
        is_edit = change.mode == old.mode and old.mode in _PLAIN
        if not (is_edit and only_gains(change.path, before, after)):
            self.altered.append(change.path)
        self.old.append(old)
        if change.status != "D":
            self.new.append(change)

    def _source(self, repo: Repo, change: Change, inline: Inline | None) -> None:
        if not inline:
            return
        self.altered += (f"{change.path} ({name})" for name in inline.altered)
        if change.mode in _PLAIN:
            self.old.append(_stored(repo, change, inline.with_old_tests))
        if change.status == "M":
            self.new.append(_stored(repo, change, inline.with_new_tests))


def _contents(repo: Repo, names: Iterable[str]) -> list[bytes]:
    """Of these objects, from one call of git. What is missing is empty."""
    if not (names := list(names)):
        return []
    output = repo.git("cat-file", "--batch=%(objectsize)", "-z", stdin=join_paths(names)).stdout
    contents, place = [], 0
    for name in names:
        missing = join_paths([name]).rstrip(b"\0") + b" missing\n"
        if output.startswith(missing, place):
            contents.append(b"")
            place += len(missing)
        else:
            start = output.index(b"\n", place) + 1
            end = start + int(output[place:start])
            contents.append(output[start:end])
            place = end + 1
    return contents


def _entry(repo: Repo, commit: str, path: str) -> Change:
    listed = repo.git("ls-tree", "-z", commit, "--", path, env={"GIT_LITERAL_PATHSPECS": "1"})
    mode, _, blob = split_paths(listed.stdout)[0].partition("\t")[0].split()
    return Change(path, "M", mode, blob)


def _stored(repo: Repo, change: Change, content: bytes) -> Change:
    blob = repo.git("hash-object", "-w", "--stdin", stdin=content).out.strip()
    return Change(change.path, "M", change.mode, blob)
