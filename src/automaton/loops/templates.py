"""Templates: folders with a `loop.json` and, if they wish, a prompt."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from automaton import paths
from automaton.errors import AutomatonError
from automaton.loops import discovery, schema
from automaton.loops.loop_json import Raw, read_raw
from automaton.loops.ruff_settings import SELECTION, ruff_settings
from automaton.system.git import Repo


class About(Struct, frozen=True, forbid_unknown_fields=True):
    """`about.json`: what a template says of itself."""

    needs: dict[str, str] = {}
    """The keys that the user has to set, each with an example."""
    gaming: list[str] = []
    """How its metric could be gamed, and what stands in the way."""


def about(folder: Path) -> About:
    path = folder / "about.json"
    raw = read_raw(path) if path.is_file() else {}
    return schema.convert(raw, About, str(path), "Correct the file.")


@dataclass(frozen=True)
class Template:
    folder: Path
    built_in: bool

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def about(self) -> About:
        return about(self.folder)

    def read(self) -> Raw:
        return read_raw(self.folder / "loop.json")


def built_in_templates() -> list[Template]:
    files = sorted((paths.templates_dir() / "loops").glob("*/loop.json"))
    return [Template(file.parent, built_in=True) for file in files]


def find_template(name: str) -> Template:
    known = {template.name: template for template in built_in_templates()}
    if name in known:
        return known[name]
    folder = Path(name).expanduser()
    if (folder / "loop.json").is_file():
        return Template(folder.resolve(), built_in=False)
    raise AutomatonError(
        f"{name} is neither a built-in template nor a folder with a loop.json.",
        f"Choose one of {', '.join(known)}; `automaton --list-templates` describes them.",
    )


def tailor(raw: Raw, repo: Repo, commit: str) -> Raw:
    """A built-in template, fitted to the project."""
    fitted = dict(raw)
    if "gates" not in raw and (command := discovery.test_command(repo, commit)):
        fitted["gates"] = [command]
    if "copy" not in raw and (patterns := discovery.files_to_copy(repo, commit)):
        fitted["copy"] = patterns
    if raw.get("agent", {}).get("name") == "ruff":
        settings = ruff_settings(lambda path: repo.read(commit, path))
        command = SELECTION.sub(
            lambda found: (
                found[1] + (",".join(filter(settings.allows, found[2].split(","))) or found[2])
            ),
            raw["metric"]["command"],
        )
        fitted["metric"] = raw["metric"] | {"command": command}
    return fitted


def complete(template: Template, raw: Raw, repo: Repo, commit: str) -> Raw:
    """The definition with the user's settings in, if it lacks nothing that the template needs."""
    for key, example in template.about.needs.items():
        if not _lookup(raw, key):
            raise AutomatonError(
                f"The template {template.name} needs a value for {key}. Nothing was created.",
                f"Add it, such as: --set {shlex.quote(f'{key}={example}')}",
            )
    return raw


def _lookup(raw: Raw, key: str) -> object:
    value: object = raw
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
