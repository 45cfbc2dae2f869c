"""Run by a release once it is live: rewrites what earlier releases wrote, where that differs."""

from automaton import paths
from automaton.errors import AutomatonError
from automaton.install.launcher import write_launcher
from automaton.install.releases import Installation
from automaton.loops.register import registered
from automaton.schedulers.schedule import mend_schedule


def main() -> None:
    write_launcher(Installation(paths.installation()))
    for loop in registered():
        try:
            mend_schedule(loop)
        except (AutomatonError, OSError) as error:
            print(f"Warning: the schedule of {loop.name} was left as it is. {error}")


if __name__ == "__main__":
    main()
