"""One pull request for the loop's whole branch, under `land.pull_request: true`."""

from automaton.forges.delivery_context import Delivery
from automaton.forges.feedback import take_feedback
from automaton.forges.labelled import closing_words
from automaton.forges.posting import content_hash, content_of, edit, new_posting, public_report
from automaton.forges.protocol import Content, Pull
from automaton.forges.push import has_news, pushed_commit
from automaton.queue.entries import Entry, commits, marks_in
from automaton.queue.rebuilding import follow_base
from automaton.queue.unmerged import unmerged
from automaton.reports.report import Period, build_report
from automaton.store.log import history
from automaton.store.outbox import Posted
from automaton.system.text import counted


def update_pull_request(delivery: Delivery) -> None:
    if not (pushed := pushed_commit(delivery)):
        return
    record, pull = delivery.forge.record, _still_open(delivery)
    tip = delivery.repo.tip(delivery.loop.branch)
    if record.pull_tip != pushed and tip and not has_news(delivery, tip):
        if waiting := unmerged(delivery.repo, delivery.loop, delivery.branch.base):
            pull = _show(delivery, pull, waiting)
        record.pull_tip = pushed
        delivery.save()
    if pull:
        take_feedback(delivery, pull, record.heard)


def heed_closing(delivery: Delivery) -> None:
    """It comes before a push, which would offer the refused changes again."""
    tip = delivery.repo.tip(delivery.loop.branch)
    if delivery.outbox.github.pull and tip and has_news(delivery, tip):
        _still_open(delivery)


def _still_open(delivery: Delivery) -> Pull | None:
    """One that was merged or closed stays so, and later work gets a new one."""
    record = delivery.forge.record
    if not record.pull or not record.pull.number:
        return None
    if (pull := delivery.forge.pull(record.pull.number)).is_open:
        return pull
    if not pull.merged_as and record.pull_tip:
        _refuse_shown(delivery, record.pull_tip, pull.number)
    record.pull, record.heard = None, []
    delivery.save()
    return None


def _refuse_shown(delivery: Delivery, shown: str, number: int) -> None:
    branch = delivery.branch
    marks = marks_in(commits(branch.repo, branch.loop, [shown, f"^{branch.base_tip()}"]))
    why = f"The user closed its pull request, number {number}."
    follow_base(branch, refused={n: why for kind, n in marks if kind == "Iteration"})


def _show(delivery: Delivery, pull: Pull | None, waiting: list[Entry]) -> Pull:
    forge, land, head = (
        delivery.forge,
        delivery.definition.land,
        delivery.head_of(delivery.loop.branch),
    )
    posted = forge.record.pull = forge.record.pull or new_posting()
    content, is_new = _content(delivery, posted, waiting), not posted.number
    # A branch can have only one open pull request, so this finds what a killed tick made.
    if not (pull := pull or forge.find_pull(head, "open")):
        delivery.say("Opening a pull request")
        pull = forge.open_pull(content, head, delivery.branch.base, land.draft)
        posted.content = content_hash(content)
    posted.number = pull.number
    delivery.save()
    edit(delivery, "pulls", posted, content)
    if is_new:
        forge.dress(pull.number, land.labels, land.reviewers)
    return pull


def _content(delivery: Delivery, posted: Posted, waiting: list[Entry]) -> Content:
    loop, numbers = delivery.loop, [each.iteration for each in waiting if each.iteration]
    latest = next((entry.iteration or 0 for entry in history(loop, last=1)), 0)
    entries = history(loop, last=max(latest - min(numbers, default=latest), 0) + 1)
    report = build_report(loop, delivery.definition, Period("all", "waiting", entries))
    what = waiting[0].subject if len(waiting) == 1 else counted(len(waiting), "change")
    lead = (
        "Automaton made these changes, and ran the gates and took the measurements itself. "
        "A review comment from someone with write access, or a failed check, becomes its next task."
    )
    body = f"{lead}\n\n{closing_words(loop, numbers)}{public_report(report)}"
    return content_of(posted, f"{loop.name}: {what}", body)
