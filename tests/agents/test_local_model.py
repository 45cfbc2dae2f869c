"""The route of the manual, with the real pi, a real llama-server and a real, tiny, model."""

import re
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

import pytest

from tests.agents.model_server import INSTALLED, installed
from tests.agents.support import make_loop
from tests.support import ROOT, require, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandboxed")]


@pytest.fixture(scope="module")
def model():
    require("llama-server")
    if not (path := INSTALLED / "small.gguf").exists():
        script = ROOT / "tests/agents/small_model.py"
        subprocess.run([sys.executable, "-m", "uv", "run", "--script", script, path], check=True)
    return path


@contextmanager
def serving(model, home, context):
    """Gives the server's counts of the tokens that it has read afresh and has written."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    documented = re.search(
        r'```json\n(\{"providers.*?)```',
        (ROOT / "docs/guides/use-a-coding-agent.md").read_text(),
        re.DOTALL,
    )
    (home / ".pi/agent").mkdir(parents=True)
    (home / ".pi/agent/models.json").write_text(documented[1].replace("8080", str(port)))
    (home / "bin/pi").unlink()
    (home / "bin/pi").symlink_to(installed("pi"))

    def get(path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with suppress(OSError):
            return direct.open(f"http://127.0.0.1:{port}/{path}").read().decode()

    def tokens():
        return sum(
            map(
                int,
                re.findall(
                    r"(?m)^llamacpp:(?:prompt_tokens|tokens_predicted)_total (\d+)", get("metrics")
                ),
            )
        )

    argv = ["llama-server", "--model", model, "--alias", "local", "--jinja", "--metrics"]
    argv += ["--ctx-size", context, "--port", port, "--temp", 0, "--threads", 1]
    with subprocess.Popen(map(str, argv), stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: get("health"))
            yield tokens
        finally:
            server.kill()


def tick(project):
    values = {"agent__model": "local/local", "agent__prices": {"input": 0, "output": 0}}
    make_loop(project, agent__name="pi", agent__timeout_seconds=500, **values)
    record = project.tick()
    assert project.tip() == project.git("rev-parse", "main")
    return record


def test_a_streamed_answer_of_nonsense_changes_nothing_and_its_tokens_count(model, project, home):
    with serving(model, home, 8192) as tokens:
        record = tick(project)
        assert (record["outcome"], record["cost"]) == ("no-change", {"usd": 0, "tokens": tokens()})
    assert len(record["summary"]) > 10


def test_a_prompt_that_does_not_fit_the_context_fails_in_the_servers_words(model, project, home):
    with serving(model, home, 256):
        record = tick(project)
    assert (record["outcome"], record["reason"]) == ("failed", "agent")
    assert "context size" in record["detail"]
