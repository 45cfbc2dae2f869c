"""Progress on a terminal: the step in hand, with a clock that runs."""

import atexit
import threading
import time

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from automaton.system.text import duration, one_line

_WORTH_TIMING = 2


class Steps:
    """Each step stays on the screen when the next begins. Candidates call from many threads."""

    def __init__(self, colour: bool) -> None:
        self._console = Console(stderr=True, color_system="auto" if colour else None)
        self._spinner = Spinner("line" if self._console.options.ascii_only else "dots")
        self._lock = threading.RLock()
        self._live: Live | None = None
        self._text, self._since = "", 0.0
        atexit.register(self.end)

    def begin(self, text: str) -> None:
        with self._lock:
            self.end()
            self._text, self._since = text, time.monotonic()
            self._live = Live(
                console=self._console,
                get_renderable=self._line,
                # Redrawing takes CPU time from whatever is being measured.
                refresh_per_second=2,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start(refresh=True)

    def end(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
                self._live = None
                seconds = time.monotonic() - self._since
                took = f" ({duration(seconds)})" if seconds >= _WORTH_TIMING else ""
                self._console.print(Text(self._text + took, style="dim"))

    def _line(self) -> RenderableType:
        now = time.monotonic()
        clock = duration(now - self._since)
        step = one_line(self._text, self._console.width - len(clock) - 4)
        row = Table.grid(padding=(0, 1))
        row.add_row(self._spinner.render(now), Text(step, no_wrap=True), Text(clock, style="dim"))
        return row
