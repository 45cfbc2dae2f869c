"""One message to one address.

apprise runs in a process of its own, which gives a server that never answers a firm deadline. The
address is a secret, so it goes on stdin and into no message.
"""

import json
import sys
from importlib.util import find_spec

from automaton.errors import AutomatonError
from automaton.reports.markup import defused
from automaton.system import process
from automaton.system.scope import Scope

_SECONDS = 45
_REFUSED = 10
_UNKNOWN = 11


def service_of(url: str) -> str:
    scheme, separator, _ = url.strip().partition("://")
    return f"{scheme}://" if separator and scheme.isalnum() else "an address"


def send(url: str, title: str, body: str, kind: str, scope: Scope | None = None) -> None:
    if not find_spec("apprise"):
        raise AutomatonError(
            "Notifications need apprise, which is not installed.",
            "Add it with `automaton --update --extra apprise`.",
        )
    message = {"url": url.strip(), "title": title, "body": body, "kind": kind}
    result = process.run(
        [sys.executable, "-P", "-m", __name__],
        stdin=json.dumps(message).encode(),
        timeout=_SECONDS,
        scope=scope,
    )
    if result.code == _UNKNOWN:
        raise AutomatonError(
            f"apprise does not understand the address given for {service_of(url)}.",
            "Write it as apprise does, such as ntfy://TOPIC or json://HOST/PATH.",
        )
    if not result.ok:
        raise AutomatonError(
            f"The message to {service_of(url)} did not get through.",
            "If you are online, try the address with `automaton --notify`.",
        )


def _main() -> int:
    import apprise

    message = json.load(sys.stdin)
    sender = apprise.Apprise()
    if not sender.add(message["url"]):
        return _UNKNOWN
    title, body = defused(message["title"]), defused(message["body"])
    # Told that it is text, apprise escapes it for a service that takes HTML or Markdown.
    kind, form = apprise.NotifyType(message["kind"]), apprise.NotifyFormat.TEXT
    return 0 if sender.notify(body, title, kind, body_format=form) else _REFUSED


if __name__ == "__main__":
    sys.exit(_main())
