"""Looking at another loop's records: proposing a change, and later saying whether it helped."""

from dataclasses import dataclass
from functools import cached_property, partial

from automaton.healing.upkeep.gate_logs import gate_logs
from automaton.healing.upkeep.wastes import WASTES, Evidence
from automaton.iteration.own.proposals import value_of
from automaton.loops import trust
from automaton.loops.definition import Definition
from automaton.loops.loop_json import load_definition, read_raw
from automaton.schedulers.schedule_record import last_firing, scheduled, step_minutes
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import State, load_state
from automaton.store.upkeep import UNSCHEDULE, Remedy, Setting
from automaton.system.text import counted, one_line

WINDOW = 20
FINISHED = "finished"
_HELPED = 0.8
"""A measure that stays above this share of what it was may have moved by chance."""


@dataclass
class Other:
    """Another loop, read once for all who look at it."""

    loop: Loop
    remedies: list[Remedy]
    now: float

    @cached_property
    def definition(self) -> Definition:
        return load_definition(self.loop)

    @cached_property
    def state(self) -> State:
        return load_state(self.loop)

    @cached_property
    def entries(self) -> list[Iteration]:
        return history(self.loop, WINDOW)

    @property
    def title(self) -> str:
        return f"{self.loop.name} ({one_line(self.loop.project.name, 40)})"

    def evidence(self, after: int) -> Evidence:
        """What it did under another definition says nothing of this one."""
        current = (None, trust.digest(self.loop, self.definition)[:12])
        entries = [
            e for e in self.entries if (e.iteration or 0) > after and e.definition in current
        ]
        gates = partial(gate_logs, self.loop, self.definition)
        return Evidence(self.definition, entries, gates)


def find_waste(other: Other) -> tuple[Remedy, str] | None:
    """One at a time for each loop, so that each effect has one cause."""
    if any(each.stage == "held" for each in other.remedies) or not other.entries:
        return None
    refused = {each.kind for each in other.remedies if each.stage == "refused"}
    if FINISHED not in refused and (found := _finished(other)):
        return found
    if other.state.status != "running":
        return None
    changed = [each for each in other.remedies if each.settings and each.stage != "withdrawn"]
    seen = other.evidence(max((each.made_after for each in changed), default=0))
    for kind, waste in WASTES.items():
        if not (finding := waste.find(seen)):
            continue
        if kind in refused or _has_failed(other, kind):
            continue
        raw = read_raw(other.loop.definition_file)
        settings = [Setting(key, value_of(raw, key), new) for key, new in finding.changes.items()]
        lines = [
            f"{other.title}: {finding.headline}.",
            f"Evidence: {finding.evidence}",
            f"Expected saving: {finding.saving}",
            *(_describe(each) for each in settings if not isinstance(each.new, list)),
        ]
        remedy = Remedy.of(other.loop, kind, settings=settings, before=waste.measure(seen))
        return remedy, "\n".join(lines)
    return None


def _has_failed(other: Other, kind: str) -> bool:
    """More of a remedy that did not help would not help either."""
    return any(each.kind == kind and each.stage == "useless" for each in other.remedies)


def _describe(setting: Setting) -> str:
    old = "its default" if setting.old is None else setting.old
    return f"Key: {setting.key}, from {old} to {setting.new}"


def _finished(other: Other) -> tuple[Remedy, str] | None:
    if other.state.status != "done" or not (schedule := scheduled(other.loop)):
        return None
    firings = 24 * 60 // step_minutes(schedule.interval)
    setting = Setting(UNSCHEDULE, schedule.interval, None)
    return Remedy.of(other.loop, FINISHED, settings=[setting], before=firings), (
        f"{other.title}: take it off its schedule, as it is finished.\n"
        f"Evidence: It has reached metric.target, and {schedule.scheduler} still wakes it.\n"
        f"Expected saving: {counted(firings, 'wake-up')} a day.\n"
        f"Key: {UNSCHEDULE}. To give it work again, run {other.loop.command('install-schedule')}."
    )


def effect_of(other: Other, remedy: Remedy) -> tuple[bool, str] | None:
    """Whether it helped, and the figures. None while there is too little to tell."""
    if remedy.kind == FINISHED:
        if scheduled(other.loop) or last_firing(other.loop):
            return False, "It is on a schedule again"
        return True, f"It was woken {remedy.before:g} times a day, and not once since"
    if remedy.kind not in WASTES:
        fired = (last_firing(other.loop) or 0) > remedy.made_at
        return (True, "Its scheduler has fired since") if fired else None
    waste, seen = WASTES[remedy.kind], other.evidence(remedy.made_after)
    if remedy.before is None or (after := waste.measure(seen)) is None:
        return None
    figures = (
        f"Before: {waste.words.format(remedy.before)}. In the "
        f"{counted(len(seen.entries), 'iteration')} since: {waste.words.format(after)}"
    )
    return after < _HELPED * remedy.before, figures
