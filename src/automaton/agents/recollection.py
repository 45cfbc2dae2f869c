"""Past tries, as the next agent is told of them. Pure."""

from automaton.agents.prompt import clip
from automaton.loops.records import Candidate, Iteration, Verdict
from automaton.loops.wording import describe_metric, describe_outcome
from automaton.system.text import listing, one_line

REMEMBERED = 30
_IN_FULL = 3
_RIVALS = 4


def recollect(past: list[Iteration], task: int | None) -> list[str]:
    """One entry for each try, oldest first. The latest for the same job tell their reason whole."""
    tries = [entry for entry in past if entry.commit or entry.outcome == "no-change"][-REMEMBERED:]
    setbacks = [entry for entry in tries if entry.task == task and entry.outcome != "landed"]
    return [_entry(entry, entry in setbacks[-_IN_FULL:]) for entry in tries]


def _entry(entry: Iteration, in_full: bool) -> str:
    verdict = Verdict(entry.outcome, entry.reason, entry.detail, entry.metric)
    job = f" (task {entry.task})" if entry.task else ""
    lines = [f"Iteration {entry.iteration}{job}, {_headline(verdict, entry)}"]
    # A failed tick's words are about the machine, and may quote the holdout as its own do.
    if entry.detail and entry.reason != "holdout" and entry.outcome not in ("failed", "landed"):
        lines.append(clip(entry.detail, 2000) if in_full else one_line(entry.detail, 160))
    if in_full:
        rivals = [c for c in entry.candidates if c.commit and c.verdict.outcome == "rejected"]
        others = [c for c in rivals if (c.summary, c.files) != (entry.summary, entry.files)]
        lines += [f"Beside it, {_headline(rival.verdict, rival)}" for rival in others[:_RIVALS]]
    return "\n    ".join(lines)


def _headline(verdict: Verdict, change: Iteration | Candidate) -> str:
    outcome = describe_outcome(verdict)
    files = f" [{one_line(listing(change.files, 3), 120)}]" if change.files else ""
    metric = f"; {describe_metric(verdict.metric)}" if verdict.metric else ""
    subject = change.summary.partition("\n")[0]
    return f"{outcome}: {one_line(subject, 80)}{files}{metric}"
