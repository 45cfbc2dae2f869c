"""The `automaton` command."""

import gc
import sys


def main() -> int:
    """Answer an idle scheduled tick before the costly imports, and hand all else to the verbs."""
    # Most of what a verb allocates is its imports, which no collection would free.
    gc.set_threshold(100_000)
    arguments = sys.argv[1:]
    if "--scheduled" in arguments:
        from automaton.store.idle import is_idle

        if is_idle(arguments):
            return 0
    from automaton.cli.main import dispatch

    code = dispatch(arguments)
    gc.freeze()
    return code


if __name__ == "__main__":
    sys.exit(main())
