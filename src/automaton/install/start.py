"""What the launcher runs. Each release has a copy, which works when the package does not."""

import os
import sys

_BUG = 3


def _go_back(*arguments: str) -> int:
    """Have the launcher leave this release, and run `arguments` on the previous one."""
    import subprocess

    broken = {"AUTOMATON_BROKEN": os.path.basename(sys.prefix)}
    return subprocess.call([os.environ["AUTOMATON_LAUNCHER"], *arguments], env=os.environ | broken)


def _only_the_previous_works() -> bool:
    """A crash may be one odd case, or the machine's fault. Then going back would mend nothing."""
    import subprocess
    from pathlib import Path

    def works(python: str) -> bool:
        argv = [python, "-I", "-m", "automaton.install.smoke"]
        return subprocess.run(argv, capture_output=True, timeout=300, check=False).returncode == 0

    pointer = Path(sys.prefix).with_name("previous")
    if not pointer.exists() or works(sys.executable):
        return False
    previous = pointer.with_name(pointer.read_text().strip())
    return works(sys.executable.replace(sys.prefix, str(previous)))


def main() -> int:
    if sys.platform != "win32":
        import fcntl

        # Held until this process ends, and keeps the release from being pruned.
        fcntl.flock(os.open(__file__, os.O_RDONLY), fcntl.LOCK_SH)
    try:
        from automaton.__main__ import main as automaton

        code = automaton()
    except Exception:
        # The command reports its own errors, so this is one in loading it, before it did anything.
        return _go_back(*sys.argv[1:])
    if code == _BUG and _only_the_previous_works():
        sys.stdout.flush()
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        _go_back("--version")
    return code


if __name__ == "__main__":
    sys.exit(main())
