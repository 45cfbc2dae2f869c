"""Opening, amending and closing the requests, so that they show what waits."""

from automaton.errors import AutomatonError
from automaton.forges.delivery_context import Delivery
from automaton.forges.labelled import closing_words
from automaton.forges.posting import content_hash, content_of, edit, new_posting
from automaton.forges.protocol import Content
from automaton.forges.push import explained, prepare_push, refuse_unpushed
from automaton.forges.requests.alone import Alone, judge_alone
from automaton.forges.requests.changes import branch_of, drop_amendments, grouped, name_of
from automaton.forges.requests.hearing import settle
from automaton.iteration.admission import open_context
from automaton.queue.entries import Entry
from automaton.reports.markup import markdown_text
from automaton.store.log import logged
from automaton.store.outbox import Request
from automaton.store.records import Ended, sum_costs
from automaton.store.state import load_state
from automaton.store.wording import (
    describe_behaviour,
    describe_cost,
    describe_metric,
    describe_tests,
)
from automaton.system.files import remove
from automaton.system.text import one_line

_KEPT_TIPS = 5


def offer(delivery: Delivery) -> None:
    record, most = delivery.forge.record, delivery.definition.land.open_requests
    settle(delivery)
    groups = grouped(delivery)
    for name in [name for name in record.requests if name not in groups]:
        _withdraw(delivery, name)
    record.not_alone = {name: why for name, why in record.not_alone.items() if name in groups}
    if load_state(delivery.loop).status == "paused":
        return
    for name, entries in groups.items():
        request = record.requests.get(name)
        if request and (request.merged_as or request.is_left_alone):
            continue
        if request or sum(not each.merged_as for each in record.requests.values()) < most:
            _show(delivery, name, entries)
    for request in record.requests.values():
        if request.posted.number and not request.is_dressed:
            # A name that the forge refuses is reported once, and holds up nothing.
            land, request.is_dressed = delivery.definition.land, True
            delivery.forge.dress(request.posted.number, land.labels, land.reviewers)
    for name, (_, why) in () if record.requests else record.not_alone.items():
        raise AutomatonError(
            f"Change {name} cannot be offered. Alone on {delivery.branch.base}, it {why}",
            f"Take what it builds on with {delivery.loop.command('apply')}, or drop it.",
        )


def _withdraw(delivery: Delivery, name: str) -> None:
    """Its change has left the queue: it was merged, dropped, or lost to a conflict."""
    loop, request = delivery.loop, delivery.forge.record.requests[name]
    if request.is_left_alone and not request.merged_as:
        return
    if request.posted.number and not request.merged_as:
        record = logged(loop, int(name)) if name.isdecimal() else None
        why = "The base has this change already."
        if record and record.outcome != "landed":
            again = " It is made again, in a new pull request." * (record.reason == "conflict")
            why = markdown_text(one_line(record.detail or "", 300)) + again
        delivery.say(f"Closing pull request {request.posted.number}")
        delivery.forge.call("POST", f"issues/{request.posted.number}/comments", {"body": why})
        delivery.forge.edit("pulls", request.posted.number, {"state": "closed"})
        drop_amendments(loop, name, "Its pull request was withdrawn.")
    del delivery.forge.record.requests[name]
    delivery.save()


def _show(delivery: Delivery, name: str, entries: list[Entry]) -> None:
    loop, forge, members = delivery.loop, delivery.forge, list(map(name_of, entries))
    known = forge.record.requests.get(name)
    if known and known.members == members and known.posted.number:
        return
    if not (alone := _judged(delivery, name, entries)):
        return
    request = known or Request(new_posting())
    if request.members != members:
        _push(delivery, name, request, members, alone.tip)
    posted, head = request.posted, delivery.head_of(branch_of(loop, name))
    content = _content(delivery, request, entries, alone)
    if not posted.number:
        delivery.say(f"Opening a pull request for {name}")
        is_draft = delivery.definition.land.draft
        posted.number = forge.open_pull(content, head, delivery.branch.base, is_draft).number
        posted.content = content_hash(content)
        delivery.save()
    edit(delivery, "pulls", posted, content)


def _judged(delivery: Delivery, name: str, entries: list[Entry]) -> Alone | None:
    """One that needs another change is judged again only when the base has moved."""
    loop, base, not_alone = (
        delivery.loop,
        delivery.branch.base_tip(),
        delivery.forge.record.not_alone,
    )
    occasion = " ".join([base, *map(name_of, entries)])
    if not_alone.get(name, ("", ""))[0] == occasion:
        return None
    refuse_unpushed(delivery, base)
    remove(loop.logs("alone"))
    context = open_context(loop, delivery.definition, delivery.scope, delivery.say)
    try:
        alone = judge_alone(context.logging_to(loop.logs("alone")), base, entries)
    except Ended as ended:
        raise AutomatonError(str(ended), "It is judged again by the next tick.") from None
    if isinstance(alone, str):
        not_alone[name] = (occasion, one_line(alone, 300))
        return None
    not_alone.pop(name, None)
    return alone


def _push(delivery: Delivery, name: str, request: Request, members: list[str], tip: str) -> None:
    """The commit is noted first, so that after a kill it is not taken for a person's."""
    repo, remote, branch = (
        delivery.repo,
        delivery.definition.land.remote,
        branch_of(delivery.loop, name),
    )
    delivery.say(f"Pushing {branch} to {remote}")
    repo.send([tip], delivery.branch.base_tip())
    prepare_push(delivery, tip, None)
    earlier, request.tips = request.tips, [*request.tips[1 - _KEPT_TIPS :], tip]
    delivery.forge.record.requests[name] = request
    delivery.save()
    for expected in [*earlier[::-1], ""]:
        lease = f"--force-with-lease=refs/heads/{branch}:{expected}"
        if "(stale info)" not in (result := repo.project.push(remote, tip, branch, lease)).out:
            break
    if not result.ok:
        request.tips = earlier if "rejected]" in result.out else request.tips
        raise explained(result, remote, branch)
    request.members = members
    delivery.save()


def _content(delivery: Delivery, request: Request, entries: list[Entry], alone: Alone) -> Content:
    loop, found, first = delivery.loop, alone.evidence, entries[0]
    numbers = [entry.iteration for entry in entries if entry.iteration]
    records = list(filter(None, (logged(loop, number) for number in numbers)))
    facts = {
        "Tests": found and found.tests and describe_tests(found.tests),
        "Gates": "; ".join(gate.command for gate in delivery.definition.all_gates) or "none",
        "Metric": found and found.metric and describe_metric(found.metric),
        "Behaviour": found and found.behaviour and describe_behaviour(found.behaviour),
        "Amended": "; ".join(entry.subject for entry in entries[1:]),
        "Cost": describe_cost(sum_costs(record.cost for record in records)),
    }
    paragraphs = first.message.split("\n\n")[1:]
    said = " ".join(part for part in paragraphs if "Automaton-Loop: " not in part)
    lines = [
        *([f"The agent says: {markdown_text(said)}", ""] if said.strip() and numbers else []),
        f"{closing_words(loop, numbers)}Automaton has judged this change alone, on "
        f"{markdown_text(delivery.branch.base)} at {delivery.branch.base_tip()[:12]}.",
        "",
        *(f"- **{label}:** {markdown_text(str(text))}" for label, text in facts.items() if text),
        "",
        f"It comes from the loop {markdown_text(loop.name)}. A review by someone with write "
        "access, or a failed check, amends it. Close it, and it is never offered again. Push to "
        "it, and the loop leaves it to you.",
    ]
    return content_of(request.posted, first.subject, "\n".join(lines))
