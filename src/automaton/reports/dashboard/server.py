"""Who may see the dashboard.

Any page in the user's browser, and any other user of the machine, can reach a loopback port. The
token is in each address and not in a cookie, which a browser would hand to every local port.
"""

import hmac
import logging
import secrets
import socket
from pathlib import Path

from flask import Flask, Response, request
from werkzeug.serving import BaseWSGIServer, make_server

from automaton.errors import AutomatonError
from automaton.reports.dashboard.actions import Actions
from automaton.reports.dashboard.views import views
from automaton.reports.pages import policy

_LOOPBACK = "127.0.0.1"


def open_dashboard(project: Path | None, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that is listening, and the address that opens it."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise AutomatonError(
            f"Port {port} cannot be used: {error.strerror}.",
            "Name another with --port, or leave that out to get a free one.",
        ) from None
    with listener:
        token = secrets.token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        port = listener.getsockname()[1]
        app = make_app(project, token, port)
        server = make_server(_LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    return server, f"http://{_LOOPBACK}:{port}/?token={token}"


def make_app(project: Path | None, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config.update(PROJECT=project, TOKEN=token, ACTIONS=Actions(), MAX_CONTENT_LENGTH=2**18)
    app.register_blueprint(views)

    @app.before_request
    def guard() -> Response | None:
        refusal = _refusal(token, port)
        return Response(f"{refusal}\n", 403, mimetype="text/plain") if refusal else None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy(live=True)
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    return app


def _refusal(token: str, port: int) -> str | None:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    names = (_LOOPBACK, "localhost")
    if host not in [f"{name}:{port}" for name in names] + [*names] * (port == 80):
        return f"The dashboard answers only to {_LOOPBACK}:{port} and localhost:{port}."
    if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
        return "The request did not come from one of the dashboard's own pages."
    if not hmac.compare_digest(request.args.get("token", "").encode(), token.encode()):
        return (
            "Open the whole address that `automaton --dashboard` printed, with its token. "
            "If the dashboard was restarted, its address is a new one."
        )
    return None
