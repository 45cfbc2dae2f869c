"""What an agent CLI can reach of the user's home and of the network."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from automaton.agents.cli.adapter import Cli, Launch
from automaton.agents.cli.providers import provider_hosts
from automaton.agents.protocol import Way
from automaton.loops.definition import AgentSettings
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.system.network.hosts import LOOPBACK, Host, parse_host, parse_hosts
from automaton.system.sandbox.policy import Passage
from automaton.system.text import listing
from automaton.workspaces.shell import Shell
from automaton.workspaces.toolchains import toolchain_places

# Statistics, updates and catalogues, which the CLIs try for by themselves and do well without.
_CHATTER = parse_hosts(
    """
    statsig.anthropic.com *.statsig.com *.sentry.io *.datadoghq.com *.growthbook.io ab.chatgpt.com
    downloads.claude.ai play.googleapis.com models.dev models.opencode.ai pi.dev *.rum.aliyuncs.com
    metadata.google.internal 169.254.169.254
    """.split()
)


class Reach:
    def __init__(
        self, cli: Cli, launch: Launch, shell: Shell, needed: Sequence[Path], provider: str
    ) -> None:
        """`needed` are the folders of the CLI's own program. Its home has to be furnished."""
        # Every tick loads this file, and most have no use for TLS and HTTP.
        from automaton.system.network.proxy import Proxy

        settings = self._settings = launch.settings
        named, home = readable_places(settings), Path.home().resolve()
        self._hidden = [] if shows_home(settings) or home == home.parent else [home]
        self._readable = [*needed, *(place for place in named if place.resolve() != home)]
        if self._hidden and shell.sandbox.name != "none":
            self._readable += toolchain_places(shell, launch.variables.values())
        keys = (Path(launch.variables[key]) for key in cli.keys if key in launch.variables)
        self._readable += [key for key in keys if key.is_absolute()]
        variables = (f"{name}={value}" for name, value in launch.variables.items())
        words = [*launch.home.texts, *launch.home.providers, *variables, *launch.choices]
        words.append(settings.command or "")
        self._hosts = [*provider_hosts(provider, words), *listed_hosts(settings)]
        self._proxy = None if "*" in settings.hosts else Proxy(self._hosts)

    @contextmanager
    def opened(self) -> Iterator[Way]:
        if not self._proxy:
            yield Way({}, self._readable, self._hidden)
            return
        with self._proxy.serving() as passage:
            yield Way(_proxy_variables(passage), self._readable, self._hidden, passage)

    def refusal(self, loop: Loop) -> str | None:
        """The hosts that were refused, and on a last line how to allow them."""
        asked = self._proxy.refused if self._proxy else []
        names = [str(host) for host in asked if not any(each.covers(host) for each in _CHATTER)]
        if not (names := list(dict.fromkeys(names))):
            return None
        setting = f"agent.hosts={json.dumps([*self._settings.hosts, *names[:5]])}"
        return (
            f"The agent was kept from reaching {listing(names)}.\nIf it needs that, allow it "
            f"with {loop.command('configure-loop', '--set', setting)}."
        )

    @property
    def unreached(self) -> str | None:
        """Why a host that is allowed did not answer."""
        failures = self._proxy.unreached.items() if self._proxy else ()
        return next((f"{host}: {why}" for host, why in list(failures)), None)


def shows_home(settings: AgentSettings) -> bool:
    return any(Path.home().resolve().is_relative_to(p.resolve()) for p in readable_places(settings))


def readable_places(settings: AgentSettings) -> list[Path]:
    """A path that is not absolute starts at the home."""
    names = (
        re.sub(r"^(~|\$HOME|\$\{HOME\})(/+|$)", "", each.strip()) for each in settings.readable
    )
    return [Path.home() / name for name, each in zip(names, settings.readable, strict=True) if each]


def listed_hosts(settings: AgentSettings) -> list[Host]:
    words = [word for entry in settings.hosts for word in re.findall(r"[^\s,]+", entry)]
    if odd := [word for word in words if not parse_host(word)]:
        raise Failure(
            "setup",
            f"agent.hosts holds {odd[0]!r}, which is no host.\n"
            "Write each like pypi.org, *.example.com or localhost:8080.",
        )
    return parse_hosts(words)


def _proxy_variables(passage: Passage) -> dict[str, str]:
    address = f"http://127.0.0.1:{passage.proxy}"
    direct = "" if 0 in passage.local else f"{LOOPBACK},127.0.0.1,::1"
    values = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), address) | {
        "NO_PROXY": direct
    }
    return (
        values | {name.lower(): each for name, each in values.items()} | {"NODE_USE_ENV_PROXY": "1"}
    )
