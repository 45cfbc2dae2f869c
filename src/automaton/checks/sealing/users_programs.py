"""What runs outside the sandbox when the user opens the project, commits or merges."""

import os
import re
from pathlib import Path

from automaton.checks.sealing.harness_files import with_helpers
from automaton.checks.sealing.scripts import SHELL_SCRIPT, Scripts
from automaton.checks.sealing.shell_words import OWN_FOLDER
from automaton.system.git.project import Project

RUN_BY_TOOLS = """
    .pre-commit-config.y*ml .husky/ .huskyrc* .githooks/ .git-hooks/ lefthook*.* .lefthook*
    .lintstagedrc* .simple-git-hooks* .overcommit.yml .commitlintrc* .czrc .cz.* .gitconfig
    .vscode/ *.code-workspace .devcontainer/ .devcontainer.json .idea/ .zed/ .helix/ .dir-locals*.el
    .exrc .nvimrc .nvim.lua .lazy.lua .vimrc .lvimrc .gitpod.yml .replit .Rprofile
    mise.toml mise.*.toml .mise* .rtx.toml .tool-versions .direnv/ .envrc.* .autoenv* devbox.json
    flake.nix shell.nix default.nix devenv.nix
""".split()
_IN_FOLDERS = (".config/mise", ".config/mise.toml", ".config/lefthook.yml", "mise/config.toml")
_NAMES_A_PROGRAM = re.compile(
    r"""filter\..+\.(clean|smudge|process) | diff\.(external|.+\.(command|textconv))
      | merge\..+\.driver | (diff|merge)tool\..+\.(cmd|path) | interactive\.difffilter
      | core\.(fsmonitor|pager|editor|sshcommand|askpass|gitproxy|alternaterefscommand)
      | pager\..+ | sequence\.editor | gpg\.(.+\.)?(program|defaultkeycommand)
      | credential\.(.+\.)?helper | alias\..+ | submodule\..+\.update | hook\..+\.command
      | remote\..+\.(uploadpack|receivepack) | uploadpack\.packobjectshook | gc\.recentobjectshook
      | (trailer|tar|browser|man|guitool)\..+\.(cmd|command|path) | sendemail\..*(cmd|smtpserver)
      | lfs\.(customtransfer|extension)\..+\.(path|clean|smudge)""",
    re.VERBOSE,
)
_INCLUDES = re.compile(r"include(if\..+)?\.path")
_HOOK_NAMES = """
    applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
    commit-msg post-commit pre-rebase post-checkout post-merge pre-push reference-transaction
    pre-auto-gc post-rewrite post-index-change sendemail-validate
""".split()
_IN_YAML = r"""(?m)^[ -]*(?:entry|run): *["']?(.*?)["']?\s*$"""
_IN_JSON = r'"\w*[cC]ommand"\s*:\s*"((?:[^"\\]|\\.)*)"'
# These files are sealed, and the expression finds the commands in each.
_COMMANDS_IN = {
    **dict.fromkeys((".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml"), _IN_YAML),
    **dict.fromkeys((".devcontainer/devcontainer.json", ".devcontainer.json"), _IN_JSON),
    **dict.fromkeys((".envrc", *(f".husky/{name}" for name in _HOOK_NAMES)), r"(?s).+"),
    ".vscode/tasks.json": _IN_JSON + r'(?=[^{}]*\{[^{}]*"folderOpen")',
}
_LONGEST_HOOK = 2**16


def users_programs(project: Project, run: Scripts) -> list[str]:
    """The paths that git's config, its hooks and such tools name. A folder stands for all in it."""
    commands = [v.removeprefix("!") for k, v in project.settings if _NAMES_A_PROGRAM.fullmatch(k)]
    commands += [c for name, each in _COMMANDS_IN.items() for c in re.findall(each, run.read(name))]
    places = _included(project)
    hooks = [project.hooks / name for name in _HOOK_NAMES]
    present = list(filter(os.path.lexists, hooks))
    places += [project.hooks, *present] if project.hooks.resolve() != project.root else hooks
    for hook in filter(Path.is_file, present):
        with hook.open("rb") as file:
            text = file.read(_LONGEST_HOOK).decode(errors="replace")
        if not text.startswith("#!") or SHELL_SCRIPT.match(text):
            folder = Path(os.path.relpath(hook.parent, project.root)).as_posix()
            commands.append(folder.join(OWN_FOLDER.split(text)))
    for command in commands:
        run.follow(command.replace(f"{project.root.as_posix()}/", "./"))
    ways = (Path(way(place)) for place in places for way in (os.path.normpath, os.path.realpath))
    own = {
        way.relative_to(project.root).as_posix() for way in ways if way.is_relative_to(project.root)
    }
    paths = {*own, *with_helpers(run), *run.stand_ins, *_IN_FOLDERS}
    return sorted(path for path in paths if path.split("/")[0] not in ("", ".", "..", ".git"))


def _included(project: Project) -> list[Path]:
    """A relative path starts at the file that names it, which may be any of those before."""
    found: list[Path] = []
    for value in (value for key, value in project.settings if _INCLUDES.fullmatch(key)):
        folders = {project.git_dir, *(file.parent for file in filter(Path.is_file, found))}
        found += (folder / Path(value).expanduser() for folder in folders)
    return found
