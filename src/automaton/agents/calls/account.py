"""What an agent has told of its work so far, in the same terms for every agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from automaton.agents.cli.trouble import Trouble
from automaton.store.records import Cost
from automaton.system.text import one_line, tail

LONGEST_TEXT = 200_000
_MOST_DENIALS = 20


class Usage(NamedTuple):
    """Tokens by kind, as `agent.prices` names them. `input` is only what was not cached."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def of(cls, *counts: object) -> "Usage":
        """From a CLI's numbers. One that is missing or negative must not lower the bill."""
        return cls(*(max(int(n), 0) if isinstance(n, int | float) else 0 for n in counts))

    def price(self, prices: Mapping[Any, float]) -> float:
        by_kind = self._asdict().items()
        return float(sum(n * prices.get(kind, prices["input"]) for kind, n in by_kind) / 1e6)


class Allowance(NamedTuple):
    """One of a subscription's limits, such as that for five hours or for a week."""

    used: float
    """As a share of the whole."""
    resets: float | None


@dataclass
class Account:
    log: Callable[[str], None]
    started: bool = False
    finished: bool = False
    """Whether it has given its final result, be that an error."""
    text: str = ""
    answers: dict[object, Usage] = field(default_factory=dict)
    """The usage of each of the model's answers, by its id: CLIs report one several times."""
    total: Usage | None = None
    usd: float | None = None
    trouble: Trouble | None = None
    """The last error, unless the model has answered since."""
    status: int | None = None
    """Its HTTP status, from a CLI that tells that apart from the words."""
    retries: int = 0
    overage: Trouble | None = None
    allowances: dict[str, Allowance] = field(default_factory=dict)
    denied: list[str] = field(default_factory=list)
    running: dict[object, str] = field(default_factory=dict)
    """The commands that it has started and not seen to their end."""

    def answered(self, key: object, usage: Usage, usd: float | None = None) -> None:
        self.answers[key] = usage
        if usd:
            self.usd = (self.usd or 0) + usd

    def said(self, text: str) -> None:
        if text.strip():
            self.text = text[:LONGEST_TEXT]
            self.log(text)

    def used(self, tool: str, arguments: Mapping[str, Any]) -> None:
        self.log(f"> {describe_tool(tool, arguments)}")

    def saw(self, output: str) -> None:
        if output.strip():
            self.log("\n".join(f"  | {line}" for line in tail(output, 600).splitlines()))

    def was_denied(self, what: str) -> None:
        if len(self.denied) < _MOST_DENIALS and what not in self.denied:
            self.denied.append(what)

    def failed(self, trouble: Trouble) -> None:
        self.trouble = trouble
        self.retries += 1
        self.log(f"! {one_line(trouble.words, 500)}")

    def recovered(self) -> None:
        self.trouble, self.status, self.retries = None, None, 0

    @property
    def usage(self) -> Usage | None:
        summed = Usage(*map(sum, zip(*self.answers.values(), strict=True)))
        if self.total is None:
            return summed if sum(summed) else None
        return max(summed, self.total, key=sum)

    def cost(self, prices: Mapping[Any, float]) -> Cost:
        """The user's prices come first: a CLI guesses for a model that it does not know."""
        usage = self.usage
        if usage is None:
            return Cost(self.usd)
        if prices:
            return Cost(round(usage.price(prices), 9), sum(usage))
        return Cost(self.usd and round(self.usd, 9), sum(usage))


def describe_tool(tool: str, arguments: Mapping[str, Any]) -> str:
    keys = ("command", "file_path", "filePath", "path", "pattern", "url", "query")
    subject = next((arguments[key] for key in keys if key in arguments), "")
    return one_line(f"{tool} {subject}", 400)


def text_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block.get("type") == "text")
    return str(content or "")
