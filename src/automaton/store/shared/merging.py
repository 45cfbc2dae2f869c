"""Joining what a person changed from one clone with what a runner changed meanwhile. Pure."""

from typing import Any


def merged(base: Any, runners: Any, persons: Any) -> Any:
    """For JSON values. Where both have changed the same thing, the person is right."""
    if persons in (base, runners):
        return runners
    if runners == base:
        return persons
    if all(isinstance(side, dict) for side in (base, runners, persons)):
        both = {key: merged(base.get(key), runners.get(key), persons[key]) for key in persons}
        return _with_last_id(runners | both)
    if all(map(_is_numbered, (base, runners, persons))):
        return _joined(*({item["id"]: item for item in side} for side in (base, runners, persons)))
    return persons


def _is_numbered(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(v, dict) and "id" in v for v in value)


def _joined(base: dict[int, Any], runners: dict[int, Any], persons: dict[int, Any]) -> list[Any]:
    """If both have added an item under one number, the person's gets the next."""
    items = {
        number: merged(base[number], item, persons[number]) if number in base else item
        for number, item in runners.items()
        if number in persons or number not in base
    }
    for number, item in persons.items():
        if number not in base and items.get(number) != item:
            free = max([*items, *persons]) + 1 if number in items else number
            items[free] = item | {"id": free}
    return [items[number] for number in sorted(items)]


def _with_last_id(document: dict[str, Any]) -> dict[str, Any]:
    if "last_id" not in document:
        return document
    numbers = [item["id"] for value in document.values() if _is_numbered(value) for item in value]
    return document | {"last_id": max([document["last_id"], *numbers])}
