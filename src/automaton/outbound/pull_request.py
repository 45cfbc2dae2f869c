"""One pull request for the loop's branch, kept up to date with the evidence."""

from typing import Any

from automaton.loops.log import history
from automaton.loops.outbox import Posted
from automaton.loops.waiting import Unmerged, unmerged
from automaton.outbound.errand import Errand
from automaton.outbound.feedback import take_feedback
from automaton.outbound.github import GitHub, content_hash, content_of, new_posting, public_report
from automaton.outbound.push import has_news, pushed_commit
from automaton.reports.period import Period
from automaton.reports.report import build_report
from automaton.system.text import counted


def update_pull_request(errand: Errand) -> None:
    if not (pushed := pushed_commit(errand)):
        return
    github = GitHub(errand)
    record = github.record
    pull = _still_open(github)
    tip = errand.repo.tip(errand.loop.branch)
    if record.pull_tip != pushed and tip and not has_news(errand, tip):
        if waiting := unmerged(errand.repo, errand.loop, errand.definition.base or ""):
            pull = _show(github, pull, waiting)
        record.pull_tip = pushed
        errand.save()
    if pull:
        take_feedback(github, pull)


def _still_open(github: GitHub) -> Any:
    """One that was merged or closed stays so. Later work gets a new one."""
    record = github.record
    if not record.pull or not record.pull.number:
        return None
    pull = github.call("GET", f"pulls/{record.pull.number}")
    if pull["state"] == "open":
        return pull
    record.pull, record.heard = None, []
    github.errand.save()
    return None


def _show(github: GitHub, pull: Any, waiting: list[Unmerged]) -> Any:
    errand, loop = github.errand, github.errand.loop
    posted = github.record.pull = github.record.pull or new_posting()
    content = _content(errand, posted, waiting)
    head = f"{github.owner}:{loop.branch}"
    # A branch can have only one open pull request, so this finds what a killed tick made.
    pull = pull or next(github.each("pulls", state="open", head=head), None)
    if not pull:
        errand.say("Opening a pull request")
        branches = {"head": loop.branch, "base": errand.definition.base}
        pull = github.call("POST", "pulls", content | branches)
        posted.content = content_hash(content)
    posted.number = int(pull["number"])
    errand.save()
    github.edit("pulls", posted, content)
    return pull


def _content(errand: Errand, posted: Posted, waiting: list[Unmerged]) -> dict[str, Any]:
    loop = errand.loop
    latest = next((entry.iteration or 0 for entry in history(loop, last=1)), 0)
    first = min((each.iteration for each in waiting if each.iteration), default=latest)
    entries = history(loop, last=max(latest - first, 0) + 1)
    report = build_report(loop, errand.definition, Period("all", "waiting", entries))
    what = waiting[0].subject if len(waiting) == 1 else counted(len(waiting), "change")
    lead = (
        "Automaton made these changes, and ran the gates and took the measurements itself. "
        "A review comment from someone with write access, or a failed check, becomes its next task."
    )
    return content_of(posted, f"{loop.name}: {what}", f"{lead}\n\n{public_report(report)}")
