"""A change as people read it: its files, their counts, and their lines with numbers."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from automaton.system.git.private import PrivateRepo
from automaton.system.secrets import redact

_SHOWN_AROUND = 3
_READ_AROUND = 40
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_OPENER = re.compile(r"[A-Za-z_]\w*.*[({:]|\s*(?:async |pub )?(?:def|class|fn|func|function) ")
_UNSEEN = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")
_KINDS = {"A": "new", "D": "deleted", "R": "renamed", "T": "type changed"}
_MODES = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}


class Row(NamedTuple):
    sign: str
    """`+`, `-`, a space, or a backslash for git's remark on the line before."""
    old: int
    new: int
    text: str


class Hunk(NamedTuple):
    lead_in: list[Row]
    """The lines from the start of its function. They are not shown, but say how it is coloured."""
    rows: list[Row]

    @property
    def place(self) -> str:
        """The line that opens the function in which it begins to change, if that is not shown."""
        before = [*takewhile(lambda row: row.sign == " ", self.rows)]
        is_shown = any(_OPENER.match(row.text) for row in self.rows[: len(before) + 1])
        opener = self.lead_in[0].text if self.lead_in and not is_shown else ""
        return visible(opener.strip()[:100]) if _OPENER.match(opener) else ""


class File(Struct, frozen=True):
    path: str
    old_path: str | None
    notes: list[str]
    added: int
    removed: int
    body: str

    @property
    def title(self) -> str:
        return visible(f"{self.old_path} -> {self.path}" if self.old_path else self.path)

    @property
    def summary(self) -> str:
        return ", ".join([f"+{self.added:,} -{self.removed:,}", *self.notes])


def patch_of(repo: PrivateRepo, before: str, after: str, *options: str) -> str:
    """Empty if the repository no longer has both."""
    usual = ("-r", "-p", "-M", "--no-ext-diff", "--no-textconv", *options, "--end-of-options")
    config = {"core.quotepath": "false"}
    return repo.git("diff-tree", *usual, before, after, check=False, config=config).out


def files_of(repo: PrivateRepo, before: str, after: str) -> list[File]:
    whole = patch_of(repo, before, after, "-z", "--raw", f"-U{_READ_AROUND}")
    listed, _, patch = whole.partition("\0\0")
    fields, parts = iter(listed.split("\0") if listed else ()), iter(patch.split("\ndiff --git "))
    files = []
    for header in fields:
        old_mode, mode, _, _, kind = header[1:].split()
        status = kind[0]
        old_path, path = next(fields) if status == "R" else None, next(fields)
        # git writes a change of type as a deletion and an addition.
        pieces = [next(parts, "").partition("\n@@") for _ in range(1 + (status == "T"))]
        body = "".join(mark + lines for _, mark, lines in pieces).removesuffix("\n")
        notes = [_KINDS.get(status), "binary" if "\nBinary files " in pieces[-1][0] else None]
        if mode != old_mode and status != "D":
            notes.append(_MODES.get(mode, "no longer executable" * (old_mode == "100755")))
        if _is_all_crlf(body):
            body, notes = f"{body}\n".replace("\r\n", "\n")[:-1], [*notes, "CRLF line ends"]
        counts = body.count("\n+"), body.count("\n-")
        files.append(File(path, old_path, [*filter(None, notes)], *counts, redact(body)))
    return files


def _is_all_crlf(body: str) -> bool:
    return "\r" in body and not re.search(r"(?m)^[ +-](?!.*\r$).*$(?!\n\\)", body)


def hunks_of(file: File) -> Iterator[Hunk]:
    for rows in _blocks(file.body):
        start = end = None
        for index, row in enumerate(rows):
            if row.sign == " ":
                continue
            if start is not None and end is not None and index - end > 2 * _SHOWN_AROUND + 1:
                yield _hunk(rows, start, end)
                start = None
            start, end = index if start is None else start, index
        if start is not None and end is not None:
            yield _hunk(rows, start, end)


def _hunk(rows: list[Row], first_change: int, last_change: int) -> Hunk:
    start = max(first_change - _SHOWN_AROUND, 0)
    earlier = range(start, max(start - _READ_AROUND, -1), -1)
    openers = (at for at in earlier if rows[at].new == 1 or _OPENER.match(rows[at].text))
    return Hunk(rows[next(openers, start) : start], rows[start : last_change + _SHOWN_AROUND + 1])


def _blocks(body: str) -> Iterator[list[Row]]:
    rows, old, new = list[Row](), 0, 0
    for line in body.split("\n")[1:]:
        if numbers := _HUNK.match(line):
            yield rows
            rows, old, new = [], int(numbers[1]), int(numbers[2])
            continue
        sign = line[:1] or " "
        rows.append(Row(sign, old * (sign in " -"), new * (sign in " +"), line[1:]))
        old, new = old + (sign in " -"), new + (sign in " +")
    yield rows


def visible(text: str) -> str:
    """A character that shows nothing or reorders its line could hide a change, and is named."""
    return _UNSEEN.sub(lambda it: "<CR>" if it[0] == "\r" else f"<U+{ord(it[0]):04X}>", text)


def styled_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its style. In a hunk, `--- x` is a removed line and not a file's header."""
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        style = {"+": "good", "-": "bad", "@": "command"}.get(line[:1], "") if in_hunk else "bold"
        yield visible(line if style else line.removesuffix("\r")), style
