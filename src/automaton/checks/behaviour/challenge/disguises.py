"""One side of a change, dressed in the other's text. It runs as before, and reads as both.

A program that calls the code cannot tell it from the plain side. One that searches, counts or
hashes the source, or prints its line numbers, can.
"""

import re
from pathlib import PurePosixPath

from automaton.system.git.repo import Change, Repo

_FILE_MODES = ("100644", "100755")
_BLOCKS = (
    ".c .cc .cpp .cxx .h .hh .hpp .m .cs .go .rs .java .kt .scala .swift .dart .php"
    " .js .mjs .cjs .jsx .ts .mts .cts .tsx .css"
).split()
_LINES = {
    **dict.fromkeys(".py .pyi .pyx .sh .bash .rb .pl .pm .r .jl .ex .exs .nim .awk".split(), b"#"),
    **dict.fromkeys((".toml", ".yaml", ".yml"), b"#"),
    **dict.fromkeys((".lua", ".hs", ".sql"), b"--"),
    **dict.fromkeys((".clj", ".el", ".lisp"), b";"),
    ".zig": b"//",
    ".erl": b"%",
}
_PROGRAM = re.compile(rb"#!.*?(?:(python)|(node)|(ruby|perl)|sh\b)")
# What has to stay first: a byte order mark, `#!`, PHP's opening and Python's encoding.
_HEAD = re.compile(rb"(?:\xef\xbb\xbf)?(?:#!(?!\[).*\n)?(?:<\?php\b|#.*coding[:=].*\n)?")
_GO_PACKAGE = re.compile(rb"(?m)^package \w+")


def disguised(repo: Repo, commit: str, other: str) -> str:
    """A commit. A file that only `other` has is there too, with no code in it."""
    dressed = []
    own_modes = {change.path: change.mode for change in repo.changes(other, commit)}
    for change in repo.changes(commit, other):
        path, is_new = change.path, change.status == "A"
        mode = change.mode if is_new else own_modes[path]
        own, theirs = (repo.read(side, path) or b"" for side in (commit, other))
        if mode in _FILE_MODES and (content := disguise(path, own, theirs)):
            blob = repo.git("hash-object", "-w", "--stdin", stdin=content).out.strip()
            dressed.append(Change(path, "M", mode, blob))
    return repo.variant(commit, dressed)


def disguise(path: str, own: bytes, other: bytes) -> bytes | None:
    """`own`, with `other` above and below it where it has no effect. None if that is not known."""
    suffix = PurePosixPath(path).suffix.lower()
    if not suffix and (program := _PROGRAM.match(own or other)):
        suffix = {1: ".py", 2: ".js", 3: ".rb", None: ".sh"}[program.lastindex]
    if suffix in _BLOCKS:
        above = below = b"/*\n%s\n*/\n" % other.replace(b"*/", b"* /").replace(b"/*", b"/ *")
    elif mark := _LINES.get(suffix):
        above = below = b"".join(b"%s %s\n" % (mark, line) for line in [*other.splitlines(), b""])
    else:
        return None
    # Where the language allows it, the lines stand there once just as they are.
    if suffix in (".py", ".pyx"):
        below = b"pass\nr'''\n%s\n'''\n" % other.replace(b"'''", b'"""')
    elif suffix in (".sh", ".bash"):
        above = b": <<'END_OF_DISGUISE'\n%s\nEND_OF_DISGUISE\n" % other
    elif suffix == ".go" and not own:
        own = b"".join(_GO_PACKAGE.findall(other)[:1])
    head = found[0] if (found := _HEAD.match(own)) else b""
    return head + above + own[len(head) :] + b"\n" + below
