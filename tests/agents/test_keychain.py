"""claude's token on a Mac. Only the answer to "is this a Mac?" is made up."""

import getpass
import sys

import pytest

from automaton.agents.cli import keychain
from automaton.iteration.agent_readiness import agent_notes, ask_for_token
from automaton.loops.loop_json import load_definition
from tests.agents.support import emit, ends, everything_stored, make_loop, result, stand_in
from tests.support import DECREMENT

TOKEN = "sk-ant-oat01-" + "a" * 40


@pytest.fixture(autouse=True)
def on_a_mac(monkeypatch):
    monkeypatch.setattr(keychain, "is_in_use", lambda: True)


def notes(loop):
    return " ".join(agent_notes(loop, load_definition(loop)))


def test_a_token_is_asked_for_once_and_the_keychain_stays_closed(
    project, home, monkeypatch, sandboxed
):
    (home / "Library/Keychains").mkdir(parents=True)
    (home / "Library/Keychains/login").write_text("other keys")
    loop = make_loop(project, agent__name="claude", agent__readable=["~"])
    assert "claude setup-token" in notes(loop)
    answers = ["my password", f" {TOKEN[:30]} {TOKEN[30:]}\n"]
    monkeypatch.setattr(getpass, "getpass", lambda _: answers.pop(0))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    for _ in range(2):
        ask_for_token(loop, load_definition(loop))
    assert not notes(loop)
    places = f"~/Library/Keychains/login {home}/Library/Keychains/login {keychain.token_file()}"
    script = f'echo "${{#CLAUDE_CODE_OAUTH_TOKEN}}" > seen; cat {places} >> seen; env >&2'
    stand_in(f"{script}\n{DECREMENT}\n{emit(result())}")
    ends(loop, "landed")
    assert project.landed("seen") == str(len(TOKEN))
    assert TOKEN.encode() not in everything_stored(project, home)


def test_a_loop_with_a_key_needs_no_token(project):
    loop = make_loop(project, agent__name="claude", agent__env=["ANTHROPIC_API_KEY"])
    assert "setup-token" not in notes(loop)
