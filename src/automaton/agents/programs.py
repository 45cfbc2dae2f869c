"""Finding an agent CLI, and the node that it needs, under a scheduler's bare PATH too."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_HOME_FOLDERS = """
    .local/bin .claude/local .opencode/bin .npm-global/bin .bun/bin .local/share/pnpm Library/pnpm
    .volta/bin .nvm/versions/node/*/bin .config/nvm/versions/node/*/bin
    .local/share/fnm/node-versions/*/installation/bin .local/share/mise/installs/node/*/bin
    .asdf/installs/nodejs/*/bin .nodenv/versions/*/bin
""".split()
VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")


@dataclass(frozen=True)
class Program:
    path: Path
    node: Path | None = None
    """The interpreter, if it is a node script."""

    @property
    def argv(self) -> list[str]:
        return [str(self.node), str(self.path.resolve())] if self.node else [str(self.path)]

    @property
    def folders(self) -> list[Path]:
        """What the sandbox has to show: an installer may use the CLI's own, hidden, folder."""
        real = self.path.resolve()
        modules = [folder for folder in real.parents if folder.name == "node_modules"]
        own = {self.path.parent, modules[-1] if modules else real.parent}
        return sorted(folder for folder in own if not Path.home().is_relative_to(folder))

    @property
    def version(self) -> str | None:
        """Read from the files, since a program that hangs cannot be asked."""
        real = self.path.resolve()
        for folder in real.parents[:3]:
            with suppress(OSError, ValueError, KeyError, TypeError):
                if "node_modules" in folder.parts:
                    return str(json.loads((folder / "package.json").read_bytes())["version"])
        named = (VERSION.match(part) for part in reversed(real.parts[-3:]))
        return next((found[0] for found in named if found), None)


def find_program(name: str) -> Program | None:
    if not (path := find(name)):
        return None
    with path.open("rb") as file:
        script = re.match(rb"#! ?/usr/bin/env (-S )?node\b", file.read(40))
    # A version manager keeps each node's packages beside it, and those need that node.
    beside = shutil.which("node", path=path.parent)
    return Program(path, (Path(beside) if beside else find("node")) if script else None)


def find(name: str) -> Path | None:
    """On PATH, else where installers and version managers put it, the newest version first."""
    on_path = (folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    found = shutil.which(name, path=os.pathsep.join(on_path))
    if not found:
        groups = (sorted(Path.home().glob(f), key=_numbers, reverse=True) for f in _HOME_FOLDERS)
        found = shutil.which(name, path=os.pathsep.join(str(f) for group in groups for f in group))
    return Path(found) if found else None


def _numbers(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]
