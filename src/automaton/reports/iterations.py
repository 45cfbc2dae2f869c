"""Iterations and runs as text: one line each in the log, and in full for a tick or `--show`."""

from pathlib import Path

from automaton.reports.diffs import File, styled_lines
from automaton.reports.layout import Sheet, Span, Styled, clip, tone
from automaton.reports.period import run_period
from automaton.reports.scores import describe_scores
from automaton.reports.spending import describe_spending, spending_of
from automaton.reports.trust import checked, grounds
from automaton.store.healing import Score
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.runs import Budget, Run
from automaton.store.wording import (
    describe_behaviour,
    describe_change,
    describe_cost,
    describe_metric,
    describe_outcome,
    describe_tests,
    is_proposal,
    subject,
)
from automaton.system.text import counted, duration, listing, one_line

_ROOM_FOR_ONE_LINE = 90


def render_log(entries: list[Iteration]) -> Styled:
    """One line for each iteration, or two on a narrow terminal."""
    sheet = Sheet()
    for entry in entries:
        when = f"{entry.started.astimezone():%m-%d %H:%M}" if entry.started else ""
        lead, outcome = f"{entry.iteration or '':>4}  {when:<11}  ", describe_outcome(entry)
        change = describe_change(entry.metric) if entry.metric else ""
        what = one_line(subject(entry))
        spans: list[Span] = [(lead, "dim"), (outcome, tone(entry.outcome))]
        if sheet.width >= _ROOM_FOR_ONE_LINE:
            middle = f"{'':<{max(26 - len(outcome), 1)}}{change:>13}  "
            room = sheet.width - len(lead + outcome + middle)
            sheet.line(*spans, (middle + clip(what, room)).rstrip())
        else:
            sheet.line(*spans, f"  {change}".rstrip())
            if what:
                sheet.line(" " * 6, clip(what, sheet.width - 6))
    return sheet.done()


def iteration_facts(entry: Iteration) -> dict[str, str]:
    facts = {
        "Change": (entry.commit or (is_proposal(entry) and entry.summary)) and subject(entry),
        "Commit": entry.commit and entry.commit[:12],
        "Files": listing(entry.files),
        "Task": entry.task and f"{entry.task} ({entry.purpose})",
        "Approach": entry.approach,
        "Metric": entry.metric and describe_metric(entry.metric),
        "Tests": entry.tests and describe_tests(entry.tests),
        "Behaviour": entry.behaviour and describe_behaviour(entry.behaviour),
        "Measured": entry.measured_on and f"on {entry.measured_on[:12]}, and replayed since",
        "Cost": entry.cost and describe_cost(entry.cost),
        "Took": entry.seconds and entry.seconds >= 1 and duration(entry.seconds),
    }
    return {label: str(value) for label, value in facts.items() if value}


def trust_facts(entry: Iteration) -> dict[str, str]:
    """Where a change was turned away, the checks that it never reached are no news."""
    stands = entry.commit and entry.outcome in ("landed", "held")
    return grounds(entry, bool(entry.measured_on)) if stands else checked(entry)


def other_facts(entry: Iteration) -> dict[str, str]:
    """What neither the trust in a change nor its diff says."""
    said = ("Change", "Files", "Metric", "Tests", "Behaviour")
    return {label: text for label, text in iteration_facts(entry).items() if label not in said}


def candidate_lines(entry: Iteration, with_causes: bool = False) -> list[str]:
    """One line for each candidate of an iteration that had several."""
    lines = []
    for candidate in entry.candidates if len(entry.candidates) > 1 else ():
        verdict, what = candidate.verdict, candidate.summary.partition("\n")[0]
        words = [
            describe_outcome(verdict),
            verdict.metric and describe_change(verdict.metric),
            one_line(what or verdict.detail or "", 100),
        ]
        line = f"{entry.iteration}.{candidate.number}: {', '.join(word for word in words if word)}"
        cause = with_causes and what and (verdict.detail or "").partition("\n")[0]
        lines.append(f"{line}. {one_line(cause).removesuffix(':')}" if cause else line)
    return lines


def render_iteration(loop: Loop, entry: Iteration) -> Styled:
    title = f"Iteration {entry.iteration}" if entry.iteration else "Tick"
    facts = iteration_facts(entry) | {"Tried": "\n".join(candidate_lines(entry))}
    sheet = _sheet(Sheet(label_width=10), f"{title} of {loop.name}", entry, facts)
    return _offer(sheet, loop, entry).done()


def render_in_full(
    loop: Loop, entry: Iteration, title: str, logs: list[str], files: list[File], diff: str
) -> Styled:
    facts = {
        "Change": iteration_facts(entry).get("Change", ""),
        **trust_facts(entry),
        "Files": "\n".join(f"{file.title}  {file.summary}" for file in files),
        **other_facts(entry),
        "Tried": "\n".join(candidate_lines(entry, with_causes=True)),
        "Agent's note": entry.summary.partition("\n")[2].strip(),
        "Logs": f"{loop.logs(entry.iteration or 0)}\n{', '.join(logs)}" if logs else "",
    }
    sheet = _sheet(Sheet(label_width=16), f"{title} of {loop.name}", entry, facts)
    if len(entry.candidates) > 1:
        one = loop.command("show", f"{entry.iteration}.{entry.candidates[0].number}")
        sheet.text(f"See a candidate's own cause and diff with {one}.", indent=2)
    if entry.candidates or title.startswith("Iteration"):
        _offer(sheet, loop, entry)
    if diff:
        sheet.line()
    for line in styled_lines(diff):
        sheet.line(line)
    return sheet.done()


def _sheet(sheet: Sheet, title: str, entry: Iteration, facts: dict[str, str]) -> Sheet:
    sheet.line((f"{title}: ", "bold"), (describe_outcome(entry), tone(entry.outcome)))
    if entry.detail:
        sheet.text(entry.detail, indent=2)
    elif entry.outcome == "no-change" and entry.summary:
        sheet.text(subject(entry), indent=2)
    for label, value in facts.items():
        if value:
            sheet.fact(label, value)
    for warning in entry.warnings:
        sheet.text(f"Warning: {warning}", indent=2, style="warn")
    return sheet


def _offer(sheet: Sheet, loop: Loop, entry: Iteration) -> Sheet:
    if entry.outcome == "held":
        accept, drop = (loop.command(verb, entry.iteration) for verb in ("apply", "drop"))
        sheet.text(f"Accept it with {accept}, or turn it down with {drop}.", indent=2)
    return sheet


_PATCH_LINES = 200


def describe_budget(budget: Budget) -> str:
    ends = [
        duration(budget.seconds) if budget.seconds else None,
        counted(budget.iterations, "iteration") if budget.iterations else None,
        None if budget.usd is None else f"${budget.usd:.2f}",
        "the first landing" if budget.until_landed else None,
    ]
    named = list(filter(None, ends))
    return f"It stops after {' or '.join(named)}{', whichever is first' * (len(named) > 1)}."


def progress_line(run: Run, record: Iteration) -> str:
    clock = (
        f"{int(run.seconds) // 3600}:{int(run.seconds) // 60 % 60:02}:{int(run.seconds) % 60:02}"
    )
    what = record.summary.partition("\n")[0] if record.commit else record.detail or ""
    facts = [
        f"{clock}  {record.iteration or '-':>3}  {describe_outcome(record)}",
        one_line(what, 72),
        describe_metric(record.metric) if record.metric else None,
        describe_cost(record.cost) if record.cost and record.cost.usd else None,
    ]
    return "  ".join(filter(None, facts))


def render_run(loop: Loop, run: Run, scores: list[Score]) -> str:
    facts = {
        "Work": f"{counted(run.iterations, 'iteration')} in {duration(run.seconds)}",
        "Landed": str(run.landed),
        "Cost": describe_spending(spending_of(loop, run_period(loop, run))),
        "Tags": ", ".join(run.tags),
    }
    lines = [f"Run {run.id} of {loop.name} stopped ({run.reason}). {run.detail}"]
    lines += [f"  {label:<8}{value}" for label, value in facts.items()]
    lines += [f"  {line}" for line in describe_scores(scores) if run.iterations]
    if run.landed:
        lines.append(f"Read {loop.command('report')}; take the work with {loop.command('apply')}.")
    return "\n".join(lines)


def render_dry_run(loop: Loop, record: Iteration, patch: str, logs: Path | None) -> str:
    """It names no commit and no iteration, as neither exists afterwards."""
    lines = patch.splitlines()
    if len(lines) > _PATCH_LINES:
        lines[_PATCH_LINES:] = [f"[{len(lines) - _PATCH_LINES:,} more lines: --json has them all]"]
    facts = {
        "Change": record.commit and record.summary.partition("\n")[0],
        "Metric": record.metric and describe_metric(record.metric),
        "Tests": record.tests and describe_tests(record.tests),
        "Calls": record.behaviour and describe_behaviour(record.behaviour),
        "Cost": record.cost and describe_cost(record.cost),
        "Logs": logs,
    }
    lines.append(f"Dry run of {loop.name}: a tick would end {describe_outcome(record)}.")
    lines += [f"  {label:<8}{value}" for label, value in facts.items() if value]
    notes = [*(record.detail or "").splitlines(), *(f"Warning: {w}" for w in record.warnings)]
    return "\n".join([*lines, *(f"  {note}" for note in notes), "Nothing was changed."])
