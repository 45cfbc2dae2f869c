"""Three loops beside a simulated maintainer, with real git and the real tick on a false clock."""

import random
import shlex
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import patch

from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.state import load_state
from automaton.tick import tick
from tests.queue.maintainer import WAITING_LOOPS, Maintainer, chores, done, failing_tests, failures
from tests.support import Project, settings

LOOPS = dict.fromkeys(WAITING_LOOPS, "branch") | {"eager": "merge"}
DAY = 86400
ROUND = 365 * DAY * len(LOOPS) / 2000
"""The time between two ticks of a loop, with which 2,000 ticks make a year."""
GATE = """\
[ -e broken ] && exit 2
read -r dice < "$1"
dice=$(((dice * 1103515245 + 12345) % 2147483648))
echo $dice > "$1"
code=0
point() { if [ "$1" = 0 ]; then echo "ok - $2"; else echo "not ok - $2"; code=1; fi; }
echo 1..8
point $((dice / 65536 % 20 == 0)) network
[ ! -e bug ]; point $? logic
! grep -qv -e ^todo -e ^done -e '^$' parts/*; point $? syntax
! sed -n 's/^pin //p' pins/* 2>/dev/null | grep -qxFf - parts/*; point $? pins
for name in a b c d; do point 0 $name; done
exit $code
"""
_DOES_NOT_LOOK = ("not-due", "checked-out")
_NEEDS_THE_OWNER = ("setup", "untrusted", "locked", "halted", "paused", "done", "review")


class Year:
    def __init__(self, folder, seed, say=lambda _: None):
        self.dice, self.say, self.plan = random.Random(seed), say, folder / "plan"
        self.project = Project(folder / "project")
        self.owner = Maintainer(self.project, self.dice)
        self.endings, self.elapsed, self.is_offline = Counter(), 0, False
        self.unjust = 0
        """Sound changes that were rejected at a gate."""
        (folder / "gate").write_text(GATE)
        (folder / "dice").write_text(f"{seed}\n")
        for name, mode in LOOPS.items():
            values = {
                "agent.command": shlex.join(["sh", str(self.plan)]),
                "gates": [shlex.join(["sh", str(folder / "gate"), str(folder / "dice")])],
                "metric.command": "cat parts/* | grep -c ^todo",
                "metric.exact": True,
                "land.mode": mode,
                "limits.waiting": 20,
                "sandbox.mode": "off",
                "schedule.interval_seconds": DAY // 2,
            }
            self.owner.automaton(
                "--create-loop", name, "--trust", "--skip-checks", *settings(values)
            )

    def live(self, ticks):
        real = time.time
        calendar = SimpleNamespace(now=lambda zone: datetime.fromtimestamp(time.time(), zone))
        with ExitStack() as stack:
            stack.enter_context(patch("time.time", lambda: real() + self.elapsed))
            for module in ("queue.journal", "healing.healer"):
                stack.enter_context(patch(f"automaton.{module}.datetime", calendar))
            back_at = online_at = 0
            while self.endings.total() < ticks:
                self.elapsed += ROUND
                if self.elapsed > back_at and self.dice.random() < 0.01:
                    back_at = self.elapsed + self.dice.uniform(14, 28) * DAY
                    self.owner.deeds["weeks away"] += 1
                if self.elapsed > online_at and self.dice.random() < 0.02:
                    online_at = self.elapsed + self.dice.uniform(1, 4) * DAY
                    self.owner.deeds["days offline"] += 1
                self.is_offline = self.elapsed < online_at
                for name in LOOPS:
                    while self.elapsed > back_at and self.dice.random() < 0.4:
                        self._owner_acts()
                    self._tick(name, is_sound=self.dice.random() > 1 / 3)
            self._assert_each_still_lands()

    def _owner_acts(self, deed=None):
        owner = self.owner
        is_red = failures(owner.lines(owner.tip()))
        deed = deed or ("mend" if is_red and self.dice.random() < 0.3 else owner.choose())
        before, after = owner.do(deed)
        self.say(f"{deed}: {before[:7]} to {after[:7]}")
        if deed == "apply":
            self._assert_base_is_unharmed(before, after)

    def _tick(self, name, is_sound, lines=None):
        loop, before = Loop(name, self.project.path), self.owner.tip()
        lines = lines or self.owner.lines(before)
        chore = self._instruct_agent(loop, lines, is_sound)
        record = tick(loop, "scheduled")
        ending = " ".join(filter(None, (record.outcome, record.reason)))
        self.endings[ending] += 1
        self.say(f"{self.endings.total()} {name} {record.iteration} {chore}: {ending}")
        assert record.reason not in _NEEDS_THE_OWNER, record
        assert (state := load_state(loop)).status == "running", state
        self.unjust += bool(chore and record.reason == "gate" and f"pin {done(chore)}" not in lines)
        after = self.owner.tip()
        assert after == before or LOOPS[name] == "merge"
        self._assert_base_is_unharmed(before, after)
        if record.reason not in _DOES_NOT_LOOK:
            self.owner.unseen[name] = set()
            self._assert_log_agrees(loop)
        return record

    def _instruct_agent(self, loop, lines, is_sound):
        """Returns the chore that it will do properly, if any. It likes those that were refused."""
        tip = self.owner.tip(loop.branch)
        has = self.owner.lines(tip) if tip else {}
        todo = sorted(chore for chore in chores(lines, "todo") if done(chore) not in has)
        refused = [chore for chore in todo if done(chore) in self.owner.refused]
        fresh = [chore for chore in todo if chore not in refused]
        pool = refused if refused and self.dice.random() < 0.15 else fresh
        if self.is_offline or not pool:
            self.plan.write_text("exit 1\n" if self.is_offline else "")
            return None
        file = lines[chore := self.dice.choice(pool)]
        work = f"text=$(sed 's/^{chore}$/{done(chore)}/' {file}; echo .)\n"
        work += f'printf %s "${{text%.}}" > {file}\necho Finish {chore}\n'
        faults = ["exit 1\n", f"{work}echo oops >> {file}\n", f"{work}exit 1\n"]
        self.plan.write_text(work if is_sound else self.dice.choice(faults))
        return chore if is_sound else None

    def _assert_base_is_unharmed(self, before, after):
        """Automaton may add chores that are done and were not refused, and nothing else."""
        if before == after:
            return
        git, had, has = self.project.git, self.owner.lines(before), self.owner.lines(after)
        assert git("rev-list", f"{after}..{before}") == ""
        assert git("rev-list", "--merges", f"{before}..{after}") == ""
        assert git("rev-list", "--invert-grep", "--grep=^Automaton-", f"{before}..{after}") == ""
        added, removed = has.keys() - had.keys(), had.keys() - has.keys()
        assert added == chores(added, "done") == {*map(done, removed)}, (added, removed)
        assert not added & self.owner.refused, added & self.owner.refused
        assert failing_tests(has) <= failing_tests(had), failures(has)
        assert git("status", "--porcelain") == ""

    def _assert_log_agrees(self, loop):
        git, span = self.project.git, f"main..{loop.branch}"
        assert git("rev-list", f"{loop.branch}..main") == ""
        assert git("rev-list", "--merges", span) == ""
        landed = [entry for entry in history(loop) if entry.outcome == "landed"]
        assert {*git("rev-list", span).split()} <= {entry.commit for entry in landed}
        lines = self.owner.lines(self.owner.tip(loop.branch))
        for entry in landed:
            assert done(entry.summary.removeprefix("Finish ")) in lines, entry

    def _assert_each_still_lands(self):
        """These ticks are not among the figures."""
        endings, self.is_offline = self.endings.copy(), False
        for deed in ("mend", "commit"):
            self._owner_acts(deed)
        for name in LOOPS:
            before = self.owner.tip()
            self.owner.automaton("--apply", name)
            self._assert_base_is_unharmed(before, self.owner.tip())
            # After a year, most of the old chores are pinned, refused or another loop's.
            self.project.commit(part := self.owner.part())
            lines = self.owner.lines(self.owner.tip())
            new = {line: path for line, path in lines.items() if path in part}
            for _ in range(8):
                self.elapsed += DAY
                if self._tick(name, is_sound=True, lines=new).outcome == "landed":
                    break
            else:
                raise AssertionError(f"{name} lands nothing any more")
        self.endings = endings
