"""The user's approval of a definition, kept where no repository can supply it."""

import hashlib
from typing import Any

import msgspec

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.loop_json import read_raw
from automaton.loops.register import register
from automaton.system.text import decoded

# When a loop wakes up changes nothing that it may run, spend or send.
_HARMLESS = ("version", "schedule")


class Approval(store.Stored):
    digest: str
    definition: dict[str, Any]
    prompt: str | None


def digest(loop: Loop, definition: Definition) -> str:
    """A hash of all that needs approval, the prompt and the holdout's files included.

    Defaults are left out, so a release that adds a key withdraws no approval.
    """
    chosen = msgspec.to_builtins(definition)
    settings = {key: value for key, value in chosen.items() if value and key not in _HARMLESS}
    total = hashlib.sha256(msgspec.json.encode(settings, order="sorted"))
    places = [loop.prompt_file, *(loop.folder / name for name in definition.holdout.files)]
    for path in (file for place in places for file in (place, *sorted(place.rglob("*")))):
        if path.is_file():
            total.update(hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()[:32]


def approval(loop: Loop) -> Approval | None:
    return store.read_cache(loop.private / "trust.json", Approval)


def is_trusted(loop: Loop, definition: Definition) -> bool:
    approved = approval(loop)
    return approved is not None and approved.digest == digest(loop, definition)


def approve(loop: Loop, definition: Definition) -> None:
    has_prompt = loop.prompt_file.is_file()
    prompt = decoded(loop.prompt_file.read_bytes()) if has_prompt else None
    register(loop)
    record = Approval(digest(loop, definition), read_raw(loop.definition_file), prompt)
    store.write(loop.private / "trust.json", record)


def require_approval(loop: Loop, definition: Definition) -> None:
    """For whatever runs a definition's commands outside a tick."""
    if not is_trusted(loop, definition):
        raise AutomatonError(
            f"The definition of {loop.name} is not approved as it stands, so it runs nothing.",
            f"Read and approve it with {loop.command('trust-loop')}.",
        )
