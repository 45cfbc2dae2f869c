"""Loops with a past: real commits and records, written down without the cost of ticks."""

import io
import json
import random
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta

from automaton.cli.main import dispatch
from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Comparison, Cost, Iteration
from automaton.store.records import Tests as Counts
from automaton.store.repository import open_repository
from automaton.store.state import JOURNAL
from tests.support import DECREMENT, settings

HOSTILE = (
    "<script>alert(1)</script> <img src=x onerror=alert(1)> **bold** [link](javascript:x) "
    "a|b @name #12 \x1b[31mred\x1b]0;title\x07 {{ 7*7 }} `tick"
)


class Story:
    def __init__(self, project, name="demo", **values):
        self.project, self.name, self.loop = project, name, Loop(name, project.path.resolve())
        usual = {
            "agent__command": DECREMENT,
            "metric__command": "cat value",
            "metric__exact": True,
            "sandbox__mode": "off",
        }
        self.plan = self.say("--create-loop", "--trust", "--skip-checks", *settings(usual | values))
        self.tip = project.git("rev-parse", "main")
        self.number, self.value = 0, 10
        self.started = datetime.now(UTC) - timedelta(hours=8)

    def say(self, verb, *arguments, code=0):
        """What the verb prints on stdout, or on stderr if it is meant to fail."""
        words = [verb, self.name, *map(str, arguments), "--project", str(self.project.path)]
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
        with redirect_stdout(out), redirect_stderr(err):
            ended = dispatch(words)
        texts = [stream.buffer.getvalue().decode() for stream in (out, err)]
        assert ended == code, texts
        return texts[bool(code)]

    def json(self, verb, *arguments):
        return json.loads(self.say(verb, *arguments, "--json"))

    def status(self):
        return self.json("--status")["loops"][0]

    def add(self, outcome, reason=None, files=None, summary="Lower the value", **facts):
        """Record an iteration. With `files` it has a commit, on the branch if it landed.

        A file whose text is None is deleted.
        """
        self.number += 1
        usual = {"started": self.started + timedelta(seconds=self.number), "seconds": 1.0}
        if files:
            usual |= {
                "commit": self._commit(files, summary),
                "baseline": self.tip,
                "files": [*files],
            }
        entry = Iteration(
            iteration=self.number, outcome=outcome, reason=reason, summary=summary, **usual | facts
        )
        if outcome == "landed":
            self.project.git("update-ref", f"refs/heads/{self.loop.branch}", entry.commit)
            self.tip = entry.commit
        if entry.commit:
            open_repository(self.loop).take({"refs/story": entry.commit})
        log.record(self.loop, entry)
        with self.loop.store.editing(JOURNAL) as journal:
            journal.last_iteration = self.number
        return entry

    def land(self, files=None, **facts):
        """One less in `value`, unless other `files` are given."""
        if not files:
            before, self.value = self.value, self.value - 1
            files = {"value": f"{self.value}\n"}
            facts = {"metric": Comparison(before, self.value, 1 / before)} | facts
        return self.add("landed", files=files, **{"tests": Counts(12, 3)} | facts)

    def night(self, count):
        """`count` iterations on a noisy metric, with outcomes of every kind."""
        dice, level = random.Random(count), 840.0
        for index in range(count):
            lands = index % max(2, count // 12) == 0
            before = level * dice.uniform(0.8, 1.2)
            gain = dice.uniform(0.03, 0.09) if lands else dice.gauss(-0.01, 0.02)
            gain = -3 if index == 78 else gain
            metric = Comparison(
                before, before * (1 - gain), gain, (gain - 0.015, gain + 0.015), 9, "ms"
            )
            facts = {"metric": metric, "cost": Cost(0.11, 20_000)}
            if lands:
                level *= 1 - gain
                self.land(
                    {f"part{index}.py": "import re\n"}, summary="Compile a pattern once", **facts
                )
            elif index % 41 == 0:
                self.add("failed", "timeout", detail="The agent timed out after 10 min.")
            elif index % 7 == 0:
                self.add("rejected", "gate", detail="The gate `pytest` exited 1.")
            elif index == count - 5:
                self.add("held", "inconclusive", {"cache.py": "\n"}, detail="Unclear.", **facts)
            else:
                self.add("rejected", "no-gain", detail="The metric did not get better.", **facts)

    def _commit(self, files, summary):
        def data(text):
            return f"data {len(text.encode())}\n{text}\n"

        ref = f"{self.loop.candidate_refs}{self.number}.1"
        trailers = f"Automaton-Loop: {self.name}\nAutomaton-Iteration: {self.number}\n"
        script = [
            f"commit {ref}\nmark :1\ncommitter Owner <owner@example.com> now\n",
            data(f"{summary}\n\n{trailers}"),
            f"from {self.tip}\n",
            *(f"D {name}\n" for name, text in files.items() if text is None),
            *(f"M 644 inline {n}\n{data(text)}" for n, text in files.items() if text is not None),
            "\nget-mark :1\n",
        ]
        command = ["git", "fast-import", "--quiet", "--date-format=now"]
        done = subprocess.run(
            command, cwd=self.project.path, input="".join(script).encode(), capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()
