"""Automaton's own repository for a project, from which workspaces are made.

It copies the history of the branches that it is asked for, and their tags. It has no stash, no
other branch, and none of the user's settings that name a program. Nothing in it is ever pruned, so
a candidate needs no ref. The project gets a commit only together with a ref to it.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from automaton.system import files
from automaton.system.git.filters import Confine
from automaton.system.git.project import Head, Project
from automaton.system.git.repo import Author, Commit, Repo
from automaton.system.git.running import explained, run_git
from automaton.system.process import Result
from automaton.system.text import fingerprint

# They decide what a checkout holds and what counts as a change.
_CARRIED = re.compile(
    r"core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|quotepath"
    r"|excludesfile|attributesfile|checkroundtripencoding)"
)
_OWN_TAGS = "refs/tags/automaton/"
_MOST_PACKS = 30


class PrivateRepo(Repo):
    """The branches live in the project. `tip` reads them there, and `swap` moves them there."""

    def __init__(self, project: Project, folder: Path, confine: Confine | None = None) -> None:
        super().__init__(project.root, folder)
        self.project, self.confine, self.objects = project, confine, folder / "objects"
        self.published: dict[str, str] = {}
        config = {key: value for key, value in project.config.items() if _CARRIED.fullmatch(key)}
        self._config = config | {"core.longpaths": "true"}
        for name in ("objects/pack", "refs"):
            (folder / name).mkdir(parents=True, exist_ok=True, mode=0o700)
        for name, content in self.skeleton("[gc]\npruneExpire = never\n").items():
            files.put_file(folder / name, content)
        for name in ("info/exclude", "info/attributes"):
            files.put_file(folder / name, _content(project.git_dir / name))

    def skeleton(self, settings: str) -> dict[str, bytes]:
        """The files that make a folder a repository for objects of this project's kind."""
        if object_format := self.project.config.get("extensions.objectformat"):
            settings += "[core]\nrepositoryformatversion = 1\n"
            settings += f"[extensions]\nobjectformat = {object_format}\n"
        return {"HEAD": b"ref: refs/heads/work\n", "config": settings.encode()}

    def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        check: bool = True,
        env: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
        tree: Path | None = None,
    ) -> Result:
        """Without a `tree`, the user's checkout lends its `.gitattributes` to diffs and merges."""
        place = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(tree or self.root)}
        alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return run_git(
            tree or self.root,
            *arguments,
            stdin=stdin,
            check=check,
            env={**place, **alone, **(env or {})},
            config={**self._config, **(config or {})},
        )

    def commit(
        self,
        tree: str,
        parents: Iterable[str],
        message: str,
        sign: bool = True,
        author: Author | None = None,
    ) -> Commit:
        made = self.project.commit(tree, parents, message, sign, author, self.objects)
        self._trees[made.id] = tree
        return made

    def module(self, path: str) -> "PrivateRepo":
        """The same for a submodule, from the user's own copy of it."""
        folder = self.git_dir / "modules" / fingerprint(path)
        return PrivateRepo(Project.containing(self.root / path), folder, self.confine)

    # From the project

    def heads(self, *branches: str) -> dict[str, Head]:
        """The project's refs for these branches, whose history and tags are then here too."""
        names = [self.project.ref(branch) for branch in branches]
        found = self.project.refs(*names, "refs/tags")
        heads = {name: found.pop(name) for name in names if name in found}
        self.take({name: head.id for name, head in heads.items()})
        tags = {n: h for n, h in found.items() if re.match(rf"(?!{_OWN_TAGS})refs/tags/", n)}
        known = self._known()
        if new := {name: tag for name, tag in tags.items() if known.get(name) != tag.id}:
            # A tag on another branch would bring that branch's history with it.
            foreign = set(self.absent(tag.commit for tag in new.values()))
            self.take({name: tag.id for name, tag in new.items() if tag.commit not in foreign})
        if gone := [name for name in known if name.startswith("refs/tags/") and name not in tags]:
            self._note({}, gone)
        return heads

    def tip(self, branch: str) -> str | None:
        head = self.heads(branch).get(self.project.ref(branch))
        return head.id if head else None

    def take(self, refs: Mapping[str, str]) -> None:
        """Copy from the project all that these refs lead to. None of its settings has a say."""
        if (shallow := _content(self.project.git_dir / "shallow")) != self.shallow:
            self._note({}, self._known())
            files.write_atomic(self.git_dir / "shallow", shallow)
        known = self._known()
        if wanted := set(refs.values()) - set(known.values()):
            self._copy([*wanted, *(f"^{commit}" for commit in known.values())], "--revs")
            self._fill_holes(wanted)
            if len(list(self.objects.glob("pack/*.pack"))) > _MOST_PACKS:
                self.repack()
        if refs.items() - known.items():
            self._note(refs)

    def _copy(self, names: Iterable[str], *options: str) -> None:
        source = re.sub(r'["\\]', r"\\\g<0>", str(self.project.git_dir / "objects"))
        holes = ["--missing=allow-any"] if self._is_partial else []
        arguments = ("-q", "--non-empty", "--delta-base-offset", *holes, *options)
        self.project.await_gc()
        self.git(
            *("pack-objects", *arguments, str(self.objects / "pack" / "pack")),
            stdin=_lines(names),
            env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{source}"'},
        )
        files.flush(self.objects / "pack")

    @property
    def _is_partial(self) -> bool:
        return any(self.project.git_dir.glob("objects/pack/*.promisor"))

    def _fill_holes(self, commits: Iterable[str]) -> None:
        """A partial clone fetches a commit's files when they are first asked for."""
        query = ("rev-list", "--objects", "--no-walk", "--missing=print", "--stdin")
        while self._is_partial and (listed := self.git(*query, stdin=_lines(commits)).out):
            if not (holes := re.findall(r"(?m)^\?(\w+)$", listed)):
                return
            self.project.git("pack-objects", "-q", "--stdout", stdin=_lines(holes))
            self._copy(holes)

    @property
    def shallow(self) -> bytes:
        return _content(self.git_dir / "shallow")

    @property
    def tags(self) -> bytes:
        """As the lines of a packed-refs file."""
        known = self._known().items()
        return _lines(f"{tag} {name}" for name, tag in known if name.startswith("refs/tags/"))

    def _known(self) -> dict[str, str]:
        """The refs whose history is here, whole."""
        lines = os.fsdecode(_content(self.git_dir / "packed-refs")).split("\n")
        return {name: commit for commit, _, name in (line.partition(" ") for line in lines) if name}

    def _note(self, refs: Mapping[str, str], gone: Collection[str] = ()) -> None:
        with files.locked(self.git_dir / "refs.lock"):
            kept = {**self._known(), **refs}.items()
            lines = _lines(f"{commit} {name}" for name, commit in sorted(kept) if name not in gone)
            files.write_atomic(self.git_dir / "packed-refs", lines)

    def repack(self) -> None:
        """This merges only packs of like size, and drops no object."""
        with suppress(files.Busy), files.locked(self.git_dir / "repack.lock", wait=0):
            self.git("repack", "-dlnq", "--geometric=2", "--no-write-bitmap-index", check=False)

    # To the project

    def pack(self, objects: Iterable[str], known: Iterable[str]) -> bytes:
        """All that `objects` need, for whoever has `known`."""
        names = _lines([*objects, *(f"^{name}" for name in known)])
        holes = ["--missing=allow-any"] if self._is_partial else []
        return self.git("pack-objects", "-q", "--revs", "--stdout", *holes, stdin=names).stdout

    def send(self, commits: Iterable[str], known: str) -> None:
        """`known` has to be on a ref of the project's, so that no gc takes it meanwhile."""
        self.project.git("unpack-objects", "-q", stdin=self.pack(commits, [known]))

    def publish(self, refs: Mapping[str, str], known: str | None) -> None:
        """Overwrite these refs of the project's. With no `known`, nothing is sent."""
        if not (result := self._update(refs, known, "keep", "")).ok:
            raise explained(self.root, result)

    def withdraw(self, refs: Collection[str]) -> None:
        """Delete these refs of the project's."""
        if refs:
            self.project.git("update-ref", "--stdin", stdin=_lines(f"delete {ref}" for ref in refs))
            self.project.flush_refs()

    def swap(
        self,
        branch: str,
        old: str | None,
        new: str,
        why: str,
        also: Mapping[str, str] | None = None,
    ) -> bool:
        """Move `branch` to `new` only if it is still at `old` (None: if it does not exist)."""
        ref = self.project.ref(branch)
        result = self._update({**(also or {}), ref: new}, old, why, ref)
        if result.ok:
            self._note({ref: new})
        elif self.project.tip(branch) == old:
            raise explained(self.root, result)
        return result.ok

    def _update(self, refs: Mapping[str, str], known: str | None, why: str, guarded: str) -> Result:
        """In one transaction, in which the ref `guarded` has to be at `known`."""
        project, old = self.project, {guarded: " " + (known or '""')}
        lines = _lines(f"update {ref} {new}{old.get(ref, '')}" for ref, new in refs.items())
        project.await_gc()
        if known:
            self.send(refs.values(), known)
        met_gc = project.is_collecting()
        options = ("-m", f"automaton: {why}", "--stdin")
        result = project.git("update-ref", *options, stdin=lines, check=False)
        project.flush_refs(*refs)
        if result.ok:
            self.published |= refs
        if result.ok and known and (met_gc or project.is_collecting()):
            # It may have listed the refs before these were written, and so prune what they need.
            project.await_gc()
            self.send(refs.values(), known)
        return result


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _lines(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))
