"""The coordinator's line to the Dask scheduler."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from automaton import __version__
from automaton.errors import AutomatonError, OutOfTime
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.system.text import counted, duration, one_line
from automaton.workspaces.context import Context

_LOOK_SECONDS = 1
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class Connection:
    def __init__(self, context: Context, client: Any) -> None:
        self.context, self.client = context, client

    def workers(self) -> int:
        return len(
            self.client.nthreads(callback_timeout=self.context.definition.cluster.wait_seconds)
        )

    def send(self, message: bytes, preferred: str | None) -> bytes:
        """Have a worker answer `message`. If that worker dies, Dask hands it to another."""
        from automaton.search.cluster.worker import work

        place = {"workers": [preferred], "allow_other_workers": True} if preferred else {}
        future = None
        try:
            future = self.client.submit(work, __version__, message, pure=False, **place)
            self.wait_until(future.done)
            answer: bytes = future.result()
        except (Failure, OutOfTime):
            raise
        # Whatever a worker or the scheduler raises arrives here, and spoils only this job.
        except Exception as error:
            raise Failure(
                "setup",
                f"The cluster failed a job: {type(error).__name__}: {one_line(str(error), 400)}\n"
                "See its logs. The scheduler and each worker need automaton-loops[dask].",
            ) from None
        finally:
            if future is not None:
                future.release()
        return answer

    def wait_until(self, done: Callable[[], bool]) -> None:
        patience = self.context.definition.cluster.wait_seconds
        staffed = looked = time.monotonic()
        while not done():
            self.context.scope.sleep(0.02)
            if (now := time.monotonic()) - looked < _LOOK_SECONDS:
                continue
            looked, staffed = now, now if self.workers() else staffed
            if now - staffed > patience:
                address = self.context.definition.cluster.address
                raise Failure(
                    "setup",
                    f"The cluster has had no worker for {duration(patience)}.\n"
                    f"Start one: `dask worker {address}`.",
                )


@contextmanager
def connect(context: Context) -> Iterator[Connection]:
    """A connection to a cluster that has a worker."""
    cluster = context.definition.cluster
    if not find_spec("distributed"):
        raise AutomatonError(
            "The loop names a cluster, and this installation lacks Dask.",
            "Run `automaton --update --extra dask`, or `pip install 'automaton-loops[dask]'`.",
        )
    import distributed

    context.log.say(f"Connecting to {cluster.address}")
    # A job carries a pack of objects, and is as large as that.
    warnings.filterwarnings("ignore", "Sending large graph")
    make: Any = distributed.Client
    try:
        client = make(
            cluster.address,
            timeout=cluster.wait_seconds,
            security=_security(context.loop, context.definition),
            set_as_default=False,
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise AutomatonError(
            f"Cannot connect to the Dask scheduler at {cluster.address}: {one_line(str(error))}",
            "Start it with `dask scheduler`, and check cluster.address and the certificates. "
            f"To work here: {context.loop.command('configure-loop', '--set', 'cluster=null')}.",
        ) from None
    with client:
        connection = Connection(context, client)
        connection.wait_until(lambda: connection.workers() > 0)
        yield connection


def _security(loop: Loop, definition: Definition) -> Any:
    """None leaves it to Dask's own configuration."""
    import distributed

    cluster, make = definition.cluster, cast(Any, distributed.Security)
    names = {
        "ca_file": cluster.ca_file,
        "client_cert": cluster.cert_file,
        "client_key": cluster.key_file,
    }
    given = {
        f"tls_{key}": loop.project / Path(name).expanduser() for key, name in names.items() if name
    }
    for path in given.values():
        if not path.is_file():
            raise AutomatonError(f"{path} does not exist.", "Correct that path under `cluster`.")
    options = {key: str(path) for key, path in given.items()}
    return make(require_encryption=True, **options) if options else None


def check_cluster(context: Context) -> list[str]:
    """For a pre-flight: raises unless the cluster has a worker, and returns warnings."""
    address = context.definition.cluster.address or ""
    with connect(context) as connection:
        context.log.say(f"The cluster has {counted(connection.workers(), 'worker')}")
    host = address.rpartition("://")[2].rpartition(":")[0]
    if address.startswith("tls://") or host in _LOOPBACK:
        return []
    return [f"The code and the holdout travel to {address} unencrypted. Use a tls:// address."]
