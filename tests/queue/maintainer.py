"""A seeded maintainer, who does to a project all that people do to one.

The files in `parts` list chores, and a loop's change turns a line `todo N` into `done N`. A file in
`pins` names a line that the tests forbid, so a change can fail on a base on which it still applies.
"""

import io
import json
import subprocess
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from itertools import count

from automaton.cli.main import BUG, dispatch

HABITS = {
    "commit": 10,
    "edit": 6,
    "pin": 4,
    "amend": 4,
    "rebase": 4,
    "reset": 4,
    "revert": 4,
    "squash": 3,
    "pick": 3,
    "merge": 2,
    "apply": 7,
    "switch": 3,
    "spoil": 2,
}
WAITING_LOOPS = ("one", "two")


def chores(lines, state):
    return {line for line in lines if line.startswith(f"{state} ")}


def done(chore):
    return chore.replace("todo", "done")


def failures(lines):
    """What the gate would find, were none of its tests flaky."""
    pinned = {line.removeprefix("pin ") for line in chores(lines, "pin")}
    return {"broken", "bug", "oops", *pinned} & lines.keys()


def failing_tests(lines):
    """One test looks at all pins. While it fails on the base, it shows nothing of a change."""
    return {"pins" if fault.startswith("done ") else fault for fault in failures(lines)}


class Maintainer:
    def __init__(self, project, dice):
        self.project, self.dice, self.git = project, dice, project.git
        self.refused = set()
        """The loops' lines that the base had, and lost by the maintainer's hand."""
        self.unseen = {name: set() for name in WAITING_LOOPS}
        """Taken by hand since the loop last looked. To reset these away only undoes the taking."""
        self.deeds = Counter()
        self._numbers, self._trees, self._is_away = count(1), {}, False
        self.project.commit(self.part() | self.part() | self.part(), "Start")
        self._root = self.tip()

    def tip(self, branch="main"):
        return self.git("rev-parse", "--verify", "--quiet", branch, check=False)

    def lines(self, commit):
        """Each line of a commit, with the file that it is in."""
        if commit not in self._trees:
            found = (row.split(":", 2) for row in self.git("grep", ".", commit).splitlines())
            self._trees[commit] = {line: path for _, path, line in found}
        return self._trees[commit]

    def automaton(self, *words):
        """The command, in this process so that it has the simulated time."""
        out = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with redirect_stdout(out), redirect_stderr(io.StringIO()) as err:
            code = dispatch([*words, "--project", str(self.project.path)])
        assert code < 2, f"{words} exited {code}{', a bug' * (code == BUG)}: {err.getvalue()}"
        return out.buffer.getvalue().decode()

    def choose(self):
        return self.dice.choices([*HABITS], [*HABITS.values()])[0]

    def do(self, deed):
        """Returns where the base stood before and after."""
        if self._is_away:
            self.git("switch", "-q", "main")
        self._is_away, before = False, self.tip()
        getattr(self, deed)(self.lines(before))
        had, has = self.lines(before), self.lines(after := self.tip())
        self.deeds[deed] += before != after or self._is_away
        if deed != "apply":
            lost = chores(had.keys() - has.keys(), "done")
            if deed != "revert":
                lost = lost.difference(*self.unseen.values())
            self.refused = (self.refused | lost) - has.keys()
        return before, after

    def part(self):
        text = "".join(f"todo {next(self._numbers)}\n\n" for _ in range(12))
        return {f"parts/{next(self._numbers)}": text}

    def _note(self):
        return {f"notes/{(number := next(self._numbers))}": f"note {number}\n"}

    def _tries(self, *words):
        """A maintainer who meets a conflict gives up."""
        result = subprocess.run(["git", *words], cwd=self.project.path, capture_output=True)
        if result.returncode:
            self.git(words[0], "--abort", check=False)
            self.git("reset", "-q", "--hard")
        return not result.returncode

    def _recent(self, most, *options):
        found = self.git("log", "--format=%H", f"-{most}", *options, f"{self._root}..main").split()
        return found and self.dice.choice(found)

    def _target(self, lines):
        """A chore that is still to do, and if possible one that a waiting change does."""
        todo, tip = chores(lines, "todo"), self.tip(f"automaton/{self.dice.choice(WAITING_LOOPS)}")
        waiting = {chore for chore in todo if tip and done(chore) in self.lines(tip)}
        return todo and self.dice.choice(sorted(waiting or todo))

    def commit(self, lines):
        is_short = len(chores(lines, "todo")) < 150
        self.project.commit(self._note() | (self.part() | self.part() if is_short else {}))

    def edit(self, lines):
        if chore := self._target(lines):
            text = (self.project.path / lines[chore]).read_text()
            edited = text.replace(f"{chore}\n", f"todo {next(self._numbers)}\n")
            self.project.commit({lines[chore]: edited}, "Reword a chore")

    def pin(self, lines):
        if chore := self._target(lines):
            self.project.commit({f"pins/{next(self._numbers)}": f"pin {done(chore)}\n"}, "Pin")

    def amend(self, lines):
        if self.tip() == self._root:
            return
        for path in self.git("diff", "--name-only", "--diff-filter=A", "@^", "--", "notes").split():
            (self.project.path / path).unlink()
        self.project.write(self._note())
        self.git("add", "-A")
        self.git("commit", "-q", "--amend", "--no-edit", "--allow-empty")

    def rebase(self, lines):
        if commit := self._recent(5, "--first-parent"):
            self._tries("rebase", "--onto", f"{commit}^", commit)

    def reset(self, lines):
        if commit := self._recent(3, "--first-parent"):
            self.git("reset", "-q", "--hard", f"{commit}^")

    def revert(self, lines):
        if commit := self._recent(8, "--no-merges", "-G^done"):
            self._tries("revert", "--no-edit", commit)

    def _take(self, lines, how):
        name = self.dice.choice(WAITING_LOOPS)
        if waiting := self.git("rev-list", f"main..automaton/{name}", check=False).split():
            how(f"automaton/{name}", waiting)
            self.unseen[name] |= chores(self.lines(self.tip()).keys() - lines.keys(), "done")

    def squash(self, lines):
        def squash(branch, _):
            if self._tries("merge", "--squash", branch):
                self._tries("commit", *self.dice.choice([["--no-edit"], ["-m", "Tidy up"]]))

        self._take(lines, squash)

    def pick(self, lines):
        self._take(lines, lambda _, waiting: self._tries("cherry-pick", self.dice.choice(waiting)))

    def merge(self, lines):
        self._take(lines, lambda branch, _: self._tries("merge", "--no-edit", branch))

    def apply(self, lines):
        options = self.dice.choice([[], [], ["--squash"]])
        said = self.automaton("--apply", self.dice.choice(WAITING_LOOPS), "--json", *options)
        if error := json.loads(said).get("error"):
            assert error.startswith(("Nothing fits", "That cannot be applied")), error
            self.deeds["apply refused"] += 1

    def switch(self, lines):
        """Stays there until the next deed."""
        self._is_away = True
        if self.dice.random() < 0.3 and self.tip("automaton/one"):
            self.git("switch", "-q", "automaton/one")
        else:
            self.git("switch", "-qC", "feature")
            self.project.commit(self._note())

    def spoil(self, lines):
        """Either no test runs at all, or one fails by name."""
        fault = self.dice.choice(["broken", "bug"])
        self.project.commit({fault: f"{fault}\n"}, "Slip")

    def mend(self, lines):
        for fault in sorted(failures(lines)):
            (self.project.path / lines.get(f"pin {fault}", lines[fault])).unlink()
        self.project.commit({}, "Mend")
