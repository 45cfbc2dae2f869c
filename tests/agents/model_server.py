"""A scripted stand-in for hosted models, for the real agent CLIs to talk to.

    with ModelServer("claude", [Run("echo 9 > value"), Say("Lower the value")]) as server:
        project.create(**server.settings, metric__command="cat value", metric__exact=True)
        record = server.tick(project)

A script is a list with one step for each turn of a conversation, whose last step repeats, or a
function from a `Request` to a step. The command runs in a network namespace that has only
loopback, with a dummy key and the test's scratch home. Keep a step's tokens under 100,000, or
the CLI compacts its conversation and the script starts again.
"""

import json
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from automaton.agents import clis
from automaton.agents.cli import wire
from tests.support import AUTOMATON, ROOT, require

PORT = 8642
ADDRESS = f"http://127.0.0.1:{PORT}"
REMOTE = "192.0.2.1"
"""Another address of the test's own namespace, which no program takes for loopback."""
KEY = "dummy-key-that-opens-nothing"
INSTALLED = Path(os.environ.get("TEST_AGENTS") or ROOT / ".agents").resolve()


@dataclass(kw_only=True)
class Step:
    input: int = 100
    output: int = 20
    cached: int = 0
    headers: dict = field(default_factory=dict)


@dataclass
class Say(Step):
    text: str


@dataclass
class Run(Step):
    """Call the CLI's shell tool."""

    command: str


@dataclass
class Write(Step):
    """Call the CLI's own tool for writing a file. claude wants `Read` first if it exists."""

    path: str
    content: str


@dataclass
class Tool(Step):
    name: str
    arguments: dict


@dataclass
class Refuse(Step):
    status: int
    message: str
    details: dict = field(default_factory=dict)


class Hang(Step):
    """Never answer."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    turn: int
    """How many tool calls the conversation has had answered."""

    @property
    def text(self):
        """All that the model is told."""
        return "\n".join(_strings(self.body))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _tool(rehearsal, step):
    if isinstance(step, Run):
        return rehearsal.run(step.command)
    if isinstance(step, Write):
        return rehearsal.write(step.path, step.content)
    return (step.name, step.arguments) if isinstance(step, Tool) else None


_KINDS = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


def _error(step):
    kind = _KINDS.get(step.status, "api_error")
    facts = {"type": kind, "code": step.status, "message": step.message}
    return {"type": "error", "error": facts | step.details}


_CODEX = f"""
model = "stand-in"
model_provider = "loopback"
[analytics]
enabled = false
[model_providers.loopback]
name = "Loopback"
base_url = "{ADDRESS}/v1"
wire_api = "responses"
env_key = "MODEL_API_KEY"
request_max_retries = 0
stream_max_retries = 1
"""
_PI = {"baseUrl": f"{ADDRESS}/v1", "api": "openai-completions", "apiKey": KEY}
_OPENCODE = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{ADDRESS}/v1", "apiKey": "{env:MODEL_API_KEY}"},
    "models": {"stand-in": {}},
}
# Qwen Code has gemini's tools, and speaks the API that pi does.
_QWEN = clis()["gemini"].rehearsal(ADDRESS)._replace(dialect=wire.COMPLETIONS)
# For each CLI: the files that its user would have, and the variables that they would name.
_SETUPS = {
    "qwen": (
        {".qwen/settings.json": {"security": {"auth": {"selectedType": "openai"}}}},
        {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{ADDRESS}/v1", "OPENAI_MODEL": "stand-in"},
    ),
    "claude": (
        {".claude/settings.json": {"env": {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}},
        {"ANTHROPIC_BASE_URL": ADDRESS, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_MAX_RETRIES": "1"},
    ),
    "codex": ({".codex/config.toml": _CODEX}, {"MODEL_API_KEY": KEY}),
    "pi": (
        {
            ".pi/agent/models.json": {
                "providers": {"loopback": _PI | {"models": [{"id": "stand-in"}]}}
            },
            ".pi/agent/settings.json": {
                "defaultProvider": "loopback",
                "defaultModel": "stand-in",
                "retry": {"baseDelayMs": 10},
            },
        },
        {"PI_OFFLINE": "1"},
    ),
    "opencode": (
        {
            ".config/opencode/opencode.json": {
                "model": "loopback/stand-in",
                "provider": {"loopback": _OPENCODE},
            }
        },
        {
            "MODEL_API_KEY": KEY,
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        },
    ),
    "gemini": (
        {
            ".gemini/settings.json": {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "model": {"name": "gemini-2.5-pro"},
            }
        },
        {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": ADDRESS,
            "METADATA_SERVER_DETECTION": "none",
        },
    ),
}


def installed(agent):
    """The pinned copy of a CLI. CI has to have it."""
    program = INSTALLED / agent / "node_modules" / ".bin" / agent
    if not program.exists():
        how = f"{agent} is not installed: run `sh scripts/install_agents.sh {agent}`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how)
    return program


def _certified(folder):
    require("openssl")
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
    authority = "-subj /CN=Authority -keyout ca.key -out ca.pem"
    server = f"""-subj /CN=Server -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key
        -addext subjectAltName=IP:{REMOTE} -addext basicConstraints=CA:FALSE"""
    for words in (authority, server):
        subprocess.run([*new, *words.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.pem", folder / "tls.key")
    return context, str(folder / "ca.pem")


class ModelServer:
    """`script` may be replaced between ticks. With None, nothing listens."""

    def __init__(self, agent, script, remote=False):
        """A `remote` one speaks TLS at an address that is not loopback, as a hosted one does."""
        self.agent, self.script = agent, script
        self.requests, self.connections = [], set()
        self.files, self.variables = _SETUPS[agent]
        self._tls = None
        if remote:
            moved = json.dumps(_SETUPS[agent]).replace(ADDRESS, f"https://{REMOTE}:{PORT}")
            self.files, self.variables = json.loads(moved)
            self._tls, authority = _certified(Path.home())
            self.variables |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), authority)
        self.settings = {"agent__name": agent, "agent__env": list(self.variables)}
        self.settings["agent__timeout_seconds"] = 150
        self._closed = threading.Event()
        self._sockets = []

    def __enter__(self):
        require("unshare")
        require("ip")
        home, program = Path.home(), installed(self.agent)
        (home / "bin" / self.agent).unlink(missing_ok=True)
        (home / "bin" / self.agent).symlink_to(program)
        for name, content in self.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
        self._folder = tempfile.TemporaryDirectory()
        self._door = socket.socket(socket.AF_UNIX)
        self._door.bind(f"{self._folder.name}/door")
        self._door.listen()
        self._accept(self._door, self._take_listener)
        return self

    def __exit__(self, *_):
        self._closed.set()
        for listener in self._sockets:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()
        self._folder.cleanup()

    def isolated(self, argv):
        """The command line that runs `argv` where this server is all the network there is."""
        namespace = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
        enter = [sys.executable, "-IS", str(Path(__file__).with_name("loopback.py"))]
        return [*namespace, *enter, self._door.getsockname(), str(PORT), *map(str, argv)]

    def run(self, project, *arguments, env=None):
        """Run Automaton's command, and return the finished process."""
        result = subprocess.run(
            self.isolated([*AUTOMATON, *arguments]),
            cwd=project.path,
            env=self.environment() | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        crash = Path.home() / ".local/state/automaton/crash.log"
        assert not crash.exists(), crash.read_text()
        return result

    def environment(self):
        return {name: os.environ[name] for name in ("HOME", "PATH")} | self.variables

    def tick(self, project, name="demo", **options):
        result = self.run(project, "--tick", name, "--json", **options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def _accept(self, listener, handle):
        def serve():
            with suppress(OSError):
                while True:
                    connection, _ = listener.accept()
                    threading.Thread(target=handle, args=(connection,), daemon=True).start()

        self._sockets.append(listener)
        threading.Thread(target=serve, daemon=True).start()

    def _take_listener(self, connection):
        """A socket belongs to the namespace that made it, whichever process then holds it."""
        with connection:
            listener = socket.socket(fileno=socket.recv_fds(connection, 1, 1)[1][0])
            if self.script is None:
                listener.close()
            else:
                self._accept(listener, self._converse)

    def _converse(self, connection):
        with suppress(OSError), connection:
            self.connections.add(connection.getsockname()[0])
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            _Handler(connection, ("127.0.0.1", 0), self)

    def answer(self, path, headers, body):
        """The status, headers and body for one request."""
        rehearsal = _QWEN if self.agent == "qwen" else clis()[self.agent].rehearsal(ADDRESS)
        dialect = rehearsal.dialect
        if path == "/oauth/token":
            return 200, {}, json.dumps(self.renew(body))
        if not dialect.serves(path):
            return 404, {}, "{}"
        request = Request(path, headers, body, dialect.turn(body))
        if not body.get("tools"):
            step = Say("{}", input=0, output=0)  # A side delivery, such as a title.
        else:
            self.requests.append(request)
            script = self.script
            step = script(request) if callable(script) else [*script[: request.turn + 1]][-1]
        if isinstance(step, Hang):
            self._closed.wait()
            raise ConnectionAbortedError
        if isinstance(step, Refuse):
            return step.status, step.headers, json.dumps(_error(step))
        events = dialect.events(step, _tool(rehearsal, step), os.urandom(6).hex())
        return 200, step.headers | {"Content-Type": "text/event-stream"}, wire.stream(events)

    def renew(self, body):
        """What a login's renewal is answered with. A test of renewals replaces it."""
        raise AssertionError(f"an unexpected renewal: {body}")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        status, headers, text = self.server.answer(self.path, dict(self.headers), body)
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(text.encode())}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
