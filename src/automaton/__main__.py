"""The `automaton` command."""

import sys


def main() -> int:
    """Answer an idle scheduled tick before the costly imports, and hand all else to the verbs."""
    arguments = sys.argv[1:]
    if "--scheduled" in arguments:
        from automaton.loops.idle import is_idle

        if is_idle(arguments):
            return 0
    from automaton.cli.main import dispatch

    return dispatch(arguments)


if __name__ == "__main__":
    sys.exit(main())
