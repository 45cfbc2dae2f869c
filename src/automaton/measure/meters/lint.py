"""What the project's linters find, one line each, in the order in which the linters are named."""

from functools import partial

from automaton.errors import AutomatonError, CommandFailed
from automaton.languages.tools.counting import counted_findings
from automaton.languages.tools.protocol import Site
from automaton.measure.meters.project import NO_LIMIT, place, project_files
from automaton.system import process


def lint(*linters: str) -> list[str]:
    top, folder = place()
    files = {folder + name for name in project_files()}
    site = Site(partial(process.run, timeout=NO_LIMIT), top, top, files, folder)
    try:
        counted = counted_findings(site, linters)
    except ValueError as error:
        raise AutomatonError(f"That is no linter: {error}.", "Put each in quotes.") from None
    except CommandFailed as failure:
        remedy = "The linter has to be installed, and to check every file."
        raise AutomatonError(str(failure), remedy) from None
    return [str(finding).removeprefix(folder) for _, findings in counted for finding in findings]
