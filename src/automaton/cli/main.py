"""Finding the verb among the arguments and running it, with the one error handler."""

import importlib
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress

import click

from automaton.cli.output import emit, warn
from automaton.cli.verbs import VERBS
from automaton.errors import AutomatonError

_TAKE_A_NAME = (
    "--project",
    "--from-template",
    "--operation",
    "--output",
    "--check",
    "--goal",
    "--base",
    "--loop",
)


def verb_names() -> list[str]:
    return sorted(name for names in VERBS.values() for name in names.split())


def load_verb(name: str) -> click.Command:
    module = next(module for module, names in VERBS.items() if name in names.split())
    verbs = importlib.import_module(f"automaton.cli.verbs.{module}")
    command: click.Command = getattr(verbs, f"{name.replace('-', '_')}_verb")
    return command


def split_verb(arguments: list[str]) -> tuple[str, list[str]]:
    """The verb and the other arguments. A verb may be a flag or a word, and stand anywhere."""
    names = verb_names()
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    free = [i for i in range(len(own)) if i == 0 or own[i - 1] not in _TAKE_A_NAME]
    words = [i for i in free if own[i] in names]
    flags = [i for i in free if own[i].startswith("--") and own[i][2:].partition("=")[0] in names]
    if found := [i for i in words if i == 0] or flags or words:
        name, _, value = own[found[0]].removeprefix("--").partition("=")
        return name, [*arguments[: found[0]], *filter(None, [value]), *arguments[found[0] + 1 :]]
    if {"--help", "-h"} & set(own):
        return "help", []
    if strays := [own[i] for i in free if own[i].partition("=")[0] not in ("--json", "--project")]:
        raise click.UsageError(_no_such_verb(strays[0], names))
    return "status", arguments


def _no_such_verb(word: str, names: list[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(word.lstrip("-"), names, n=1)
    hint = f" Did you mean --{nearest[0]}?" if nearest else ""
    return f"{word} is not a verb.{hint} `automaton --help` lists them."


def _speak_utf_8() -> None:
    """On Windows, output that goes to a pipe or a file would else be in a legacy code page."""
    for stream in (sys.stdout, sys.stderr) if sys.platform == "win32" else ():
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def dispatch(arguments: list[str]) -> int:
    _speak_utf_8()

    def run() -> int:
        name, rest = split_verb(arguments)
        code = load_verb(name).main(
            rest,
            prog_name=f"automaton --{name}",
            standalone_mode=False,
            windows_expand_args=False,
            help_option_names=["-h", "--help"],
        )
        return int(code or 0)

    return guarded(run, as_json="--json" in arguments)


MUST_FIX = 1
USAGE = 2
BUG = 3
INTERRUPTED = 130


def exit_code(outcome: str) -> int:
    return {"failed": MUST_FIX, "interrupted": INTERRUPTED}.get(outcome, 0)


def guarded(run: Callable[[], int], as_json: bool) -> int:
    try:
        return run()
    except click.UsageError as error:
        error.show()
        return USAGE
    except (click.Abort, KeyboardInterrupt):
        warn("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (AutomatonError, OSError) as error:
        problem, code = AutomatonError.of(error), MUST_FIX
    except Exception as error:
        problem, code = _report_bug(error), BUG
    warn(f"Error: {problem}")
    if as_json:
        emit({"error": problem.cause, "remedy": problem.remedy})
    return code


def _report_bug(error: Exception) -> AutomatonError:
    import traceback

    from automaton import paths
    from automaton.system.files import write_atomic
    from automaton.system.secrets import redact

    text, path = redact("".join(traceback.format_exception(error))), paths.state_dir() / "crash.log"
    try:
        write_atomic(path, text.encode(errors="replace"))
        remedy = f"Please report it, with the traceback in {path}."
    except OSError as trouble:
        remedy = f"Its traceback could not be saved. {AutomatonError.of(trouble)}"
    # The bug may lie in the very code that queues it, and must still end as exit 3.
    with suppress(Exception):
        from automaton.healing.reporting import queue_crash

        if task := queue_crash(text):
            remedy += f" It is task {task.id} of the self-improvement loop."
    return AutomatonError(f"This is a bug in Automaton ({type(error).__name__}).", remedy)
