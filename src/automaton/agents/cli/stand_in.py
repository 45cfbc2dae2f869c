"""A model that costs nothing: a server on the loopback that asks for given tool calls in turn."""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from automaton.agents.cli.wire import Answer, Dialect, Tool, stream


class StandIn(ThreadingHTTPServer):
    dialect: Dialect
    tools: Sequence[Tool]
    turns = 0
    """How many times it has been asked what to do next."""

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def server_bind(self) -> None:
        """HTTPServer's own looks up the machine's name, which can take half a minute on a Mac."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, request: object, client_address: object) -> None:
        """A CLI that hangs up is judged by what it has done."""


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        dialect = self.server.dialect
        if not dialect.serves(self.path):
            return self.send_error(404)
        # A request without tools is for something on the side, such as a title.
        waiting = self.server.tools[dialect.turn(body) :] if body.get("tools") else ()
        self.server.turns += bool(body.get("tools"))
        events = dialect.events(Answer("Done."), next(iter(waiting), None), os.urandom(6).hex())
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(content := stream(events).encode())))
        self.end_headers()
        self.wfile.write(content)
        return None

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def standing_in() -> Iterator[StandIn]:
    with StandIn(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
