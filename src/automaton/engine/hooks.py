"""The project's commit hooks, run in the sandbox on a clean checkout of the candidate."""

import os
import shutil
from pathlib import Path

from automaton.judge.station import checkout
from automaton.loops.context import Context
from automaton.loops.records import Rejection
from automaton.system.files import is_inside, read_untrusted
from automaton.system.process import Result
from automaton.system.shell import Shell

_SECONDS = 900
_MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")


def run_pre_commit(context: Context, baseline: str, commit: str) -> Shell | None:
    """The workspace as the hook left it, or None where the project has no such hook."""
    if not _has(context, "pre-commit"):
        return None
    shell = _staged(context, baseline, commit)
    result = _run(context, shell, "pre-commit")
    if not result.ok and shell.workspace.modified():
        # A formatter's hook fails in order to say that it rewrote a file. People stage and retry.
        shell.run(["git", "add", "--update"], timeout=_SECONDS)
        result = _run(context, shell, "pre-commit")
    if not result.ok:
        raise Rejection("gate", f"The pre-commit hook {result.explain()}")
    return shell


def run_message_hooks(context: Context, baseline: str, commit: str, message: str) -> str:
    """The message as the hooks leave it."""
    if not (hooks := [name for name in _MESSAGE_HOOKS if _has(context, name)]):
        return message
    shell = _staged(context, baseline, commit)
    file = shell.workspace.exchange / "COMMIT_EDITMSG"
    file.write_bytes(message.encode(errors="replace"))
    for name in hooks:
        source = ["message"] if name == "prepare-commit-msg" else []
        if not (result := _run(context, shell, name, str(file), *source)).ok:
            raise Rejection("gate", f"The {name} hook {result.explain()}")
    rewritten = read_untrusted(file.parent, file.name, 2**16) or b""
    return rewritten.decode(errors="replace") or message


def _has(context: Context, name: str) -> bool:
    hook = context.repo.hooks / name
    return hook.is_file() and os.access(hook, os.X_OK)


def _place(context: Context) -> str:
    """Where the hooks are in a workspace: where the project has them, so relative paths hold."""
    return context.repo.hooks_in_tree or ".git/hooks"


def _staged(context: Context, baseline: str, commit: str) -> Shell:
    """The candidate as a staged change. The hooks are the user's own, whatever it did to them."""
    shell = checkout(context, commit, head=baseline)
    tree, place = shell.workspace.tree, _place(context)
    touched = [change.path for change in context.repo.changes(baseline, commit)]
    edited = any(Path(path).is_relative_to(place) for path in touched)
    if edited or not is_inside(tree, f"{place}/x"):
        raise Rejection("sealed", f"It changes the commit hooks in {place}.")
    if not (tree / place).exists():
        shutil.copytree(context.repo.hooks, tree / place, ignore=_dangling)
    return shell


def _dangling(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


def _run(context: Context, shell: Shell, name: str, *arguments: str) -> Result:
    context.say(f"Running the {name} hook")
    argv = ["git", "-c", f"core.hooksPath={_place(context)}", "hook", "run", name, "--", *arguments]
    result = shell.run(argv, timeout=_SECONDS, env=context.repo.identity)
    context.log_command("hooks.log", name, result)
    return result
