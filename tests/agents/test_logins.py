import base64
import json
import os
import time

import pytest

from automaton.agents.cli.logins import Loan, renewed
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from tests.agents.model_server import ADDRESS, ModelServer, Refuse, Run, Say
from tests.agents.support import everything_stored, make_loop


def jwt(seconds):
    account = {"chatgpt_account_id": "account", "chatgpt_plan_type": "plus"}
    claims = {"exp": int(time.time()) + seconds, "https://api.openai.com/auth": account}
    body = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"e30.{body}.{os.urandom(6).hex()}"


def tokens(seconds):
    both = {"id_token": jwt(seconds), "access_token": jwt(seconds)}
    return both | {"refresh_token": os.urandom(16).hex()}


def test_parallel_candidates_renew_one_login_once_and_the_user_keeps_it(project, home, sandboxed):
    """The real codex, and a provider that takes each refresh token once."""
    issued, presented = [tokens(-60)], []

    def renew(body):
        presented.append(body["refresh_token"])
        if body["refresh_token"] == issued[-1]["refresh_token"]:
            issued.append(tokens(86400))
            return issued[-1]
        return {}

    def script(request):
        if f"Bearer {issued[-1]['access_token']}" not in request.headers.values():
            return Refuse(401, "That token is retired")
        edit = Run("cat ~/.codex/auth.json; echo $((10 - AUTOMATON_CANDIDATE)) > value")
        return Say("Lower the value") if request.turn else edit

    with ModelServer("codex", script) as server:
        server.renew = renew
        settings, login = home / ".codex/config.toml", home / ".codex/auth.json"
        text = settings.read_text().replace(
            'env_key = "MODEL_API_KEY"', "requires_openai_auth = true"
        )
        settings.write_text(f'chatgpt_base_url = "{ADDRESS}"\n{text}')
        stored = {"tokens": issued[0] | {"account_id": "account"}}
        login.write_text(json.dumps(stored | {"last_refresh": "2020-01-01T00:00:00Z"}))
        address = {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{ADDRESS}/oauth/token"}
        make_loop(project, **server.settings | {"agent__env": list(address)}, candidates=3)
        record = server.tick(project, env=address)
    assert (record["outcome"], project.landed("value")) == ("landed", "7"), record
    assert all(candidate["commit"] for candidate in record["candidates"])
    assert presented == [issued[0]["refresh_token"]]
    assert issued[1].items() <= json.loads(login.read_text())["tokens"].items()
    assert issued[1]["refresh_token"].encode() not in everything_stored(project, home)


LOGIN = {"a": {"access": "old", "expires": 1, "key": "plain"}}


@pytest.mark.parametrize(
    ("after", "kept"),
    [
        ({"a": {"access": "new", "expires": 2}}, {"access": "new", "expires": 2}),
        ({"a": {"access": "", "expires": None}}, {}),
        ({"a": {"access": {"more": 1}, "key": "!run this"}, "b": {"access": "planted"}}, {}),
        ({}, {}),
        ([], {}),
    ],
)
def test_only_renewed_tokens_come_back(after, kept):
    assert renewed(LOGIN, LOGIN, after) == {"a": LOGIN["a"] | kept}


def test_a_new_login_of_the_users_beats_a_renewal_of_the_old_one():
    users = {"a": {"access": "theirs"}}
    assert renewed(users, LOGIN, {"a": {"access": "new"}}) == users


@pytest.fixture
def lent(tmp_path):
    source, copy = tmp_path / "auth.json", tmp_path / "private/auth.json"
    source.write_text(json.dumps({"refresh": "first"}))
    loan = Loan(source, copy.parent, copy.name, 60, Scope(tmp_path))
    yield source, copy, loan
    loan.close()


def test_the_users_own_renewal_reaches_a_running_call(lent):
    source, copy, loan = lent
    source.write_text(json.dumps({"refresh": (token := os.urandom(12).hex())}))
    loan.settle(answered=True)
    assert (copy.read_text(), redact(token)) == (source.read_text(), "[secret]")


def test_a_torn_copy_or_a_link_in_its_place_changes_nothing(lent, tmp_path):
    source, copy, loan = lent
    copy.write_text('{"refresh": "sec')
    loan.settle(answered=True)
    assert json.loads(source.read_text()) == {"refresh": "first"}
    copy.unlink()
    copy.symlink_to(tmp_path / "elsewhere")
    source.write_text(json.dumps({"refresh": "second"}))
    loan.settle(answered=True)
    assert not (tmp_path / "elsewhere").exists()
