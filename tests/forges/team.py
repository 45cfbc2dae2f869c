"""A team around one remote: throwaway runners, and a real Gitea server on loopback."""

import itertools
import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

from automaton.errors import AutomatonError
from automaton.forges.gitea import ask
from tests.support import AUTOMATON, ROOT, Project, unavailable, wait_for

TOOLS = ROOT / ".tools" / "forges"
_NUMBERS = itertools.count()


def tool(name):
    if not (TOOLS / name).exists():
        unavailable(f"{name} is not installed: run scripts/install_forges.sh")
    return TOOLS / name


class Runner(Project):
    """A new shallow clone, with an empty home."""

    def __init__(self, folder, url, approve=True):
        place = folder / f"runner-{next(_NUMBERS)}"
        self.path, self.home = place / "clone", place / "home"
        self.home.mkdir(parents=True)
        address = url if "://" in str(url) else f"file://{url}"
        subprocess.run(["git", "clone", "-q", "--depth=1", address, self.path], check=True)
        if approve:
            self.run("--trust-loop", "demo", "--yes", "--skip-checks")

    def run(self, *arguments, **options):
        before, os.environ["HOME"] = os.environ["HOME"], str(self.home)
        try:
            return super().run(*arguments, **options)
        finally:
            os.environ["HOME"] = before

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = os.environ | {"HOME": str(self.home)}
        return subprocess.Popen([*AUTOMATON, *arguments], cwd=self.path, env=env, **pipes)


def share(project, *options):
    """Share the loop `demo`, and commit and push what that asks for."""
    project.git("add", *project.json("--share-loop", "demo", *options, code=0)["files"])
    project.git("commit", "-qm", "Share the loop")
    project.git("push", "-q", "origin", "main")


class Gitea:
    """`owner` has each repository. `bot` and `writer` may write to it, and `reader` may read."""

    USERS = ("owner", "bot", "writer", "reader")

    def __init__(self, site, tokens):
        self.site, self.tokens = site, tokens

    def repository(self, project):
        self.name = f"project-{next(_NUMBERS)}"
        self.api("POST", "/user/repos", {"name": self.name, "default_branch": "main"})
        for user, right in (("bot", "write"), ("writer", "write"), ("reader", "read")):
            self.api("PUT", f"collaborators/{user}", {"permission": right})
        project.git("remote", "add", "origin", self.url("owner"))
        project.git("push", "-q", "origin", "main")

    def url(self, user="bot"):
        return f"{self.site.replace('//', f'//{user}:{self.tokens[user]}@')}/owner/{self.name}.git"

    def ask(self, method, path, body=None, by="owner"):
        path = path if path.startswith("/") else f"/repos/owner/{self.name}/{path}"
        return ask(f"{self.site}/api/v1{path}", method, body, self.tokens[by])

    def api(self, *request, **options):
        answer = self.ask(*request, **options)
        assert answer.status < 300, answer
        return answer.body

    def pulls(self, state="open"):
        return {p["head"]["label"]: p for p in self.api("GET", f"pulls?state={state}")}

    def merge(self, number, way="squash"):
        """Gitea first has to find out that it can be merged."""
        wait_for(lambda: self.ask("POST", f"pulls/{number}/merge", {"Do": way}).status == 200)


@contextmanager
def running_gitea(folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = {
        "server": {"HTTP_ADDR": "127.0.0.1", "HTTP_PORT": port, "DISABLE_SSH": True},
        "database": {"DB_TYPE": "sqlite3", "SQLITE_JOURNAL_MODE": "WAL"},
        "security": {"INSTALL_LOCK": True, "PASSWORD_HASH_ALGO": "pbkdf2_v1"},
        "cron.update_checker": {"ENABLED": False},
        "log": {"LEVEL": "Warn"},
    }
    settings["server"]["ROOT_URL"] = site = f"http://127.0.0.1:{port}"
    lines = ["I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true"]
    for section, values in settings.items():
        lines += [
            f"[{section}]",
            *(f"{k} = {json.dumps(v).strip(chr(34))}" for k, v in values.items()),
        ]
    (folder / "app.ini").write_text("\n".join(lines))
    program = [tool("bin/gitea"), "--work-path", folder, "--config", folder / "app.ini"]
    options = {"env": {"HOME": str(folder), "PATH": os.environ["PATH"]}, "cwd": folder}

    def run(*words):
        return subprocess.run([*program, *words], check=True, capture_output=True, **options).stdout

    run("migrate")
    tokens = {}
    for user in Gitea.USERS:
        account = ("--username", user, "--email", f"{user}@example.com", "--random-password")
        said = run(
            "admin", "user", "create", *account, "--must-change-password=false", "--access-token"
        )
        tokens[user] = said.split()[-1].decode()

    def answers():
        with suppress(AutomatonError):
            return ask(f"{site}/api/v1/version").status == 200

    with (folder / "log.txt").open("w") as log:
        server = subprocess.Popen([*program, "web"], stdout=log, stderr=log, **options)
    try:
        wait_for(answers)
        yield Gitea(site, tokens)
    finally:
        server.kill()
        server.wait()
