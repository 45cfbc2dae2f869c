"""Lending the user's login to one call.

The CLI gets a copy in its private home, so it can plant nothing in the user's. But a provider
retires a refresh token when it is used: a renewal has to reach the user's file at once, and two
calls must never renew the same token.
"""

import base64
import json
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from automaton.store.database import machine_lock
from automaton.system import files
from automaton.system.scope import Scope
from automaton.system.secrets import hold

_TOKENS = "accessToken refreshToken access_token refresh_token id_token access refresh".split()
_EXPIRIES = ("expiresAt", "expires", "expiry_date")
# Only these come back. Other fields can name a command to run, or an address to send a key to.
_RENEWED = (*_TOKENS, *_EXPIRIES, "last_refresh", "refreshTokenExpiresAt")
_EARLY_SECONDS = 600
_LARGEST = 2**20
_KEY = re.compile(
    r"""(?:token|key|secret|access|refresh)"?\s*[:=]\s*["']?(?!/)([\w.+/=~-]{16,})""",
    re.IGNORECASE,
)


class Loan:
    """The user's login file `source`, copied to `name` under `home` until it is closed."""

    def __init__(self, source: Path, home: Path, name: str, seconds: float, scope: Scope) -> None:
        self._source, self._home, self._name = source.resolve(), home, name
        self._turn = ExitStack()
        self._began, self._ends = time.time(), time.time() + seconds + _EARLY_SECONDS
        self._agreed = self._source.read_bytes()
        while self._may_renew(answered=False) and not self._take_turn():
            scope.sleep(0.2)
            self._agreed = self._source.read_bytes()
        # The call whose turn it was may have renewed it since the last look.
        self._agreed = self._source.read_bytes()
        hold_keys(self._agreed.decode(errors="replace"))
        files.write_atomic(home / name, self._agreed)
        # Kept open, since the agent could put a link in the path's place.
        self._copy = (home / name).open("r+b", buffering=0)
        self.settle(answered=False)

    def settle(self, answered: bool) -> None:
        """Carry a renewal over, in either direction. `answered`: the model has taken the login."""
        with suppress(OSError):
            copy = files.read_untrusted(self._home, self._name, _LARGEST)
            current = self._source.read_bytes()
            if copy and copy != self._agreed:
                self._take_back(copy, current)
            elif _parsed(current) not in (None, _parsed(self._agreed)):
                hold_keys(current.decode(errors="replace"))
                self._copy.seek(0)
                self._copy.truncate(self._copy.write(current))
                self._agreed = current
        if not self._may_renew(answered):
            self._turn.close()

    def close(self) -> None:
        with self._turn, self._copy:
            self.settle(answered=True)

    def _take_back(self, copy: bytes, current: bytes) -> None:
        theirs = _parsed(current)
        if (ours := _parsed(copy)) and theirs:
            hold_keys(copy.decode(errors="replace"))
            if (merged := renewed(theirs, _parsed(self._agreed), ours)) != theirs:
                files.write_atomic(self._source, json.dumps(merged, indent=2).encode())
            self._agreed = copy

    def _may_renew(self, answered: bool) -> bool:
        """A token that had expired, and was not needed for an answer, is another provider's."""
        login = _parsed(self._agreed)
        return any(
            moment < self._ends and (moment > self._began or not answered)
            for moment in expiries(login)
        )

    def _take_turn(self) -> bool:
        name = re.sub(r"\W", "-", self._name)
        with suppress(files.Busy):
            self._turn.enter_context(files.locked(machine_lock(f"login{name}"), wait=0))
            return True
        return False


def renewed(current: Any, before: Any, after: Any, key: str = "") -> Any:
    """`current`, with the tokens that changed from `before` to `after`, unless it has newer."""
    if all(isinstance(value, dict) for value in (current, before, after)):
        return {k: renewed(v, before.get(k), after.get(k), k) for k, v in current.items()}
    fits = key in _RENEWED and after and type(after) is type(current) and current == before
    return after if fits and isinstance(after, str | int | float) else current


def expiries(login: Any) -> Iterator[float]:
    """When each access token in a login file runs out."""
    for key, value in login.items() if isinstance(login, dict) else ():
        if key in _EXPIRIES and isinstance(value, int | float):
            yield value / 1000
        elif key == "access_token":
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                yield float(json.loads(base64.urlsafe_b64decode(value.split(".")[1] + "=="))["exp"])
        else:
            yield from expiries(value)


def hold_keys(text: str) -> None:
    """Treat the keys in a CLI's files as secrets, whatever their shape."""
    hold(*(key for key in _KEY.findall(text) if not re.fullmatch(r"[A-Z_\d]+", key)))


def _parsed(content: bytes) -> Any:
    """None for a file that is being written just now."""
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    return None
