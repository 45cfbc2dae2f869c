"""The proxy, between clients and servers that are all the test's own."""

import base64
import os
import socket
import threading

import pytest

from automaton.agents.cli.providers import provider_hosts
from automaton.system.network.hosts import Host, parse_host, parse_hosts
from automaton.system.network.proxy import Proxy
from tests.support import DECREMENT


@pytest.fixture(autouse=True)
def no_proxy_of_the_machines(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def users_proxy(monkeypatch):
    """It answers one connection, and gives all that it was sent."""
    heard = []

    def serve():
        with listener.accept()[0] as connection:
            heard.append(connection.recv(2**16))
            connection.sendall(b"HTTP/1.1 200 Fine\r\n\r\nhello")
            connection.shutdown(socket.SHUT_WR)
            heard.append(connection.makefile("rb").read())

    def all_heard():
        thread.join(60)
        return b"".join(heard)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        monkeypatch.setenv("ALL_PROXY", f"http://me:p%40ss@127.0.0.1:{listener.getsockname()[1]}")
        yield all_heard


def ask(proxy, request):
    with proxy.serving() as passage, socket.create_connection(("127.0.0.1", passage.proxy)) as own:
        own.sendall(request)
        return own.makefile("rb").read()


@pytest.mark.parametrize(
    ("listed", "asked", "is_covered"),
    [
        (" https://PyPI.org/simple ", "pypi.org.:443", True),
        ("pypi.org", "pypi.org:8443", True),
        ("pypi.org:443", "pypi.org:22", False),
        ("pypi.org", "notpypi.org:443", False),
        ("pypi.org", "files.pypi.org:443", False),
        ("*.example.com", "a.b.example.com:443", True),
        (".example.com", "example.com.invalid:443", False),
        ("a.*.example.com", "a.b.c.example.com:443", False),
        ("pypi.org", "http://pypi.org@other.invalid/", False),
        ("localhost:80", "[::1]:80", True),
    ],
)
def test_what_an_entry_covers(listed, asked, is_covered):
    assert parse_host(listed).covers(parse_host(asked)) == is_covered


def test_the_provider_is_where_the_users_settings_point():
    settings = ['{"baseUrl": "http://gpu.lan:8080/v1", "$schema": "https://a.invalid/"}', "--oss"]
    found = map(str, provider_hosts("maker.invalid", settings))
    assert [*found] == ["maker.invalid", "localhost:11434", "localhost:1234", "gpu.lan:8080"]


def test_a_tunnel_goes_through_the_users_proxy_with_its_password(users_proxy):
    answer = ask(
        Proxy(parse_hosts(["model.invalid"])), b"CONNECT model.invalid:443 HTTP/1.1\r\n\r\n"
    )
    assert answer.startswith(b"HTTP/1.1 200") and answer.endswith(b"hello")
    heard = users_proxy()
    assert b"CONNECT model.invalid:443" in heard and base64.b64encode(b"me:p@ss") in heard


def test_no_second_request_follows_a_listed_one_to_the_users_proxy(users_proxy):
    first = b"POST http://model.invalid/v1 HTTP/1.1\r\nContent-Length: 4\r\n\r\nbody"
    second = b"GET http://other.invalid/ HTTP/1.1\r\n\r\n"
    assert ask(Proxy(parse_hosts(["model.invalid"])), first + second).endswith(b"hello")
    assert users_proxy().endswith(b"\r\n\r\nbody")


def test_a_refused_host_and_a_listed_one_that_is_down_are_told_apart():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        proxy = Proxy([down := Host(*unheard.getsockname())])
        assert b" 403 " in ask(proxy, b"CONNECT other.invalid:443 HTTP/1.1\r\n\r\n")
        assert b" 502 " in ask(proxy, f"CONNECT {down} HTTP/1.1\r\n\r\n".encode())
    assert (proxy.refused, [*proxy.unreached]) == ([Host("other.invalid", 443)], [down])


def test_a_scheduled_tick_has_a_proxy_with_a_password_and_yields_to_the_user(project, home):
    address = "http://me:hunter2@127.0.0.1:9"
    project.loop(f'[ "$HTTPS_PROXY" = {address} ] && nice > seen && {DECREMENT}')
    schedule = ("--install-schedule", "demo", "--scheduler", "cron")
    project.run(*schedule, env={"HTTPS_PROXY": address})
    stubs = [path.read_text() for path in home.glob(".local/state/**/*.sh")]
    assert stubs and not any("hunter2" in text for text in stubs)
    project.run("--tick", "demo", "--scheduled")
    assert int(project.landed("seen")) >= 10
