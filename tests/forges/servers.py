"""Loopback servers: one that takes notifications, and one that stands in for GitHub's API."""

import copy
import json
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "dummy-token-of-the-test"


@contextmanager
def serving(service, certificate=None):
    """`service.answer` gives a status, a body and perhaps headers, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            content = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            answer = service.answer(self, json.loads(content) if content else None)
            if answer:
                is_text = isinstance(answer[1], str)
                body = (answer[1] if is_text else json.dumps(answer[1])).encode()
                self.send_response(answer[0])
                self.send_header("Content-Type", "text/plain" if is_text else "application/json")
                for name, value in answer[2].items() if answer[2:] else ():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PATCH = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        service.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()


def make_certificate(folder):
    """A file with a new key and its certificate for 127.0.0.1. gh speaks only HTTPS."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    both = folder / "both.pem"
    both.write_text((folder / "key.pem").read_text() + (folder / "cert.pem").read_text())
    return both


class Inbox:
    def __init__(self):
        self.messages, self.down = [], False

    @property
    def url(self):
        return f"json://{self.host}/secret-path"

    @property
    def titles(self):
        return [message["title"] for message in self.messages]

    def answer(self, request, body):
        if self.down:
            return 503, {}
        self.messages.append(body)
        return 200, {}


class Hub:
    """One repository, `owner/name`, whose branches are those of the bare repository `remote`."""

    def __init__(self, remote):
        self.remote = remote
        self.items, self.requests, self.exchanges = [], [], []
        self.reviews, self.comments, self.checks, self.statuses = [], [], [], []
        self.events, self.annotations, self.edits, self.log = [], [], [], ""
        self.permissions, self.posted = {}, {}
        self.down = False
        self.retry_after = None
        self.loses_answers = False
        """It makes what a POST asks for, and the answer never arrives."""

    @property
    def pulls(self):
        return [item for item in self.items if "head" in item]

    @property
    def issues(self):
        return [item for item in self.items if "head" not in item]

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    def answer(self, request, body):
        if self.down:
            return None
        if request.headers["Authorization"] != f"token {TOKEN}":
            return 401, {"message": "Bad credentials"}
        address = urlsplit(request.path)
        path, query = address.path.removeprefix("/api/v3"), dict(parse_qsl(address.query))
        inside = path.removeprefix("/repos/owner/name/")
        self.requests.append(f"{request.command} {inside}")
        if self.retry_after:
            return 403, {"message": "Slow down"}, {"Retry-After": str(self.retry_after)}
        if path.endswith("/graphql"):
            edits = {"totalCount": len(self.edits), "nodes": self.edits}
            return 200, {"data": {"repository": {"issue": {"userContentEdits": edits}}}}
        answer = self._reply(request.command, inside, query, body)
        self.exchanges.append((request.command, path, query, body, *copy.deepcopy(answer)))
        return None if self.loses_answers and request.command == "POST" else answer

    def _reply(self, method, path, query, body):
        if method == "POST":
            return self._create(path, body)
        if (found := self._find(path, query)) is None:
            return 404, {"message": "Not Found"}
        if method == "PATCH":
            found.update(body)
        return 200, found

    def _create(self, path, body):
        if path not in ("pulls", "issues"):
            self.posted[path] = body
            return (200, []) if path.endswith("labels") else (201, {"id": 1})
        if len(body["body"]) > 65536 or len(body["title"]) > 256:
            return 422, {"message": "Validation Failed"}
        item = body | {"number": len(self.items) + 1, "state": "open"}
        if path == "pulls":
            owner, _, branch = body["head"].rpartition(":")
            label = f"{owner or 'owner'}:{branch}"
            item["head"] = {"ref": branch, "label": label, "sha": self._tip(branch)}
            item["base"] = {"ref": body["base"]}
            if not item["head"]["sha"] or self._pulls(label, "open"):
                return 422, {"message": "Validation Failed"}
        self.items.append(item)
        return 201, item

    def _tip(self, branch):
        command = ["git", "rev-parse", "-q", "--verify", f"refs/heads/{branch}"]
        return subprocess.run(
            command, cwd=self.remote, capture_output=True, text=True
        ).stdout.strip()

    def _pulls(self, label, state):
        return [
            p for p in self.pulls if p["head"]["label"] == label and state in (p["state"], "all")
        ]

    def _find(self, path, query):
        size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
        window = slice((page - 1) * size, page * size)
        if match := re.fullmatch(r"(?:issues|pulls)/(\d+)", path):
            item = self.items[int(match[1]) - 1]
            if "head" in item:
                item["head"]["sha"] = self._tip(item["head"]["ref"])
            return item
        if match := re.fullmatch(r"collaborators/(.+)/permission", path):
            return (
                {"permission": self.permissions[match[1]]} if match[1] in self.permissions else None
            )
        issues = [item for item in self.issues if query.get("state") in (item["state"], "all")]
        lists = {
            "issues": issues[::-1][window],
            "pulls": self._pulls(query.get("head"), query.get("state"))[window],
            "reviews": self.reviews[window],
            "comments": self.comments[window],
            "check-runs": {"check_runs": self.checks[window]},
            "status": {"statuses": self.statuses[window]},
            "events": self.events[window],
            "annotations": self.annotations[window],
            "logs": self.log,
        }
        return lists.get(path.rpartition("/")[2])
