"""What `install.sh` hands over to. It runs from the clone, before any package is installed.

So this, and all that it imports, uses the standard library alone.
"""

import argparse
import shutil
import sys
from contextlib import suppress
from pathlib import Path

CLONE = Path(__file__).resolve().parents[3]


def main() -> int:
    sys.path.insert(0, str(CLONE / "src"))
    from automaton.errors import AutomatonError
    from automaton.install.releases import Installation
    from automaton.install.updating import update

    options = _parser().parse_args()
    installation = Installation(CLONE)
    try:
        is_first = installation.current() is None
        release = update(
            installation, _say, options.repo, must_fetch=options.update, no_loop=options.no_loop
        ).release
        if options.skill:
            installation.run(release, "automaton", "--update", "--skill", say=_say)
        if options.update:
            return 0
        asking = is_first and not (options.agent or options.no_loop or options.tour)
        agent = _ask_for_agent() if asking else options.agent
        wanted = "no-loop" if options.no_loop else "loop"
        installation.run(release, "automaton.install.welcome", wanted, agent, say=_say)
        if options.tour:
            installation.run(release, "automaton", "--tour", say=_say)
    except (AutomatonError, OSError) as error:
        print(f"Error: {AutomatonError.of(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    from automaton.loops.agent_names import CODING_AGENTS

    parser = argparse.ArgumentParser(prog="install.sh")
    parser.add_argument("--repo", default="")
    parser.add_argument("--agent", default="", choices=("", "ruff", *CODING_AGENTS), metavar="NAME")
    for flag in ("--no-loop", "--skill", "--tour", "--update"):
        parser.add_argument(flag, action="store_true")
    return parser


def _say(text: str) -> None:
    print(text, flush=True)


def _ask_for_agent() -> str:
    """The script itself may be on stdin, so the answer comes from the terminal."""
    from automaton.loops.agent_names import CODING_AGENTS

    found = [name for name in CODING_AGENTS if shutil.which(name)]
    if found and sys.stdout.isatty():
        with (
            suppress(OSError),
            Path("CON" if sys.platform == "win32" else "/dev/tty").open() as terminal,
        ):
            _say(
                "Self-improvement starts with the free ruff agent. To let a coding agent work for "
                f"up to 5 USD a day, type its name ({', '.join(found)}). Enter keeps it free."
            )
            answer = terminal.readline().strip().lower()
            return answer if answer in found else ""
    return ""


if __name__ == "__main__":
    sys.exit(main())
