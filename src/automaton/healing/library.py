"""`automaton.report_failure` and `automaton.report_success`, for use inside a running program.

They are called where something has already gone wrong, so they log their own troubles.
"""

import logging
import os
import sys
import traceback
from pathlib import Path

from automaton.healing import reporting
from automaton.healing.reporting import Reported
from automaton.store.healing import PROJECT_VARIABLE
from automaton.store.loop import Loop
from automaton.store.register import find_loop

_LOG = logging.getLogger("automaton")


def report_failure(
    loop: str,
    error: BaseException | str | None = None,
    *,
    operation: str = "",
    project: str | os.PathLike[str] | None = None,
) -> Reported | None:
    """Report `error`, or the exception being handled, to the loop. None if that did not work."""
    try:
        error = sys.exception() if error is None else error
        if isinstance(error, BaseException):
            error = "".join(traceback.format_exception(error))
        return reporting.report_failure(_find(loop, project), error or "", operation or "")
    except Exception as trouble:
        _LOG.warning("The failure was not reported to %s. %s", loop, trouble)
        return None


def report_success(
    loop: str, *, operation: str = "", project: str | os.PathLike[str] | None = None
) -> None:
    """Report that `operation` went well, which resets the count of its failures."""
    try:
        reporting.report_success(_find(loop, project), operation or "")
    except Exception as trouble:
        _LOG.warning("The success was not reported to %s. %s", loop, trouble)


def _find(name: str, project: str | os.PathLike[str] | None) -> Loop:
    place = project or os.environ.get(PROJECT_VARIABLE)
    return find_loop(name, Path(place) if place else None)
