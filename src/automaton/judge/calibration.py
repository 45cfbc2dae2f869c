"""A metric's noise, what it can prove, and what would help. Pure."""

import math

from msgspec import Struct

from automaton.judge.sequential import LOOKS, pairs_needed, provable
from automaton.loops.definition import Metric
from automaton.system.text import counted, duration

_SHORT_SECONDS = 0.2


class Calibration(Struct, frozen=True, kw_only=True):
    metric: Metric
    value: float | None = None
    unit: str | None = None
    noise: float = 0
    """The standard deviation of one pair, as a fraction."""
    pairs: int = 0
    pair_seconds: float = 0
    run_seconds: float = 0
    raced: bool = False
    why_in_turn: str | None = None
    needs_gates: bool = False

    @property
    def affordable_pairs(self) -> int:
        in_time = int(self.metric.max_seconds / max(self.pair_seconds, 1e-6))
        return min(self.metric.max_pairs, max(in_time, LOOKS[0]))

    @property
    def smallest_gain(self) -> float:
        """What a verdict proves nine times in ten."""
        return max(self.metric.least_gain, provable(self.noise, self.affordable_pairs))

    def findings(self) -> list[str]:
        if not self.pairs:
            return ["There is no metric to calibrate."]
        if self.metric.is_exact:
            return [f"The metric is exact, so a verdict takes one run, {_about(self.run_seconds)}."]
        how = "raced on one core" if self.raced else "in turn"
        why = f", as {self.why_in_turn}" if self.why_in_turn else ""
        lines = [f"Noise: {self.noise:.1%} for a pair ({counted(self.pairs, 'pair')} {how}{why})."]
        if self.smallest_gain < 1:
            gain = max(self.metric.resolution, self.smallest_gain)
            pairs = min(pairs_needed(self.noise, gain), self.affordable_pairs)
            lines += [
                f"The smallest gain that it can prove is about {self.smallest_gain:.1%}.",
                f"A verdict on a gain of {gain:.1%} takes about {pairs} pairs, "
                f"{_about((pairs + 1) * self.pair_seconds)}.",
            ]
        return lines

    def warnings(self) -> list[str]:
        """What keeps the loop from proving the gains that it is meant to find."""
        metric, found = self.metric, []
        if not self.pairs:
            return []
        if metric.is_exact and self.noise:
            found.append(
                f"The metric is set to be exact, but two runs differ by {self.noise:.2%}, so luck "
                "can land. Set metric.exact to false."
            )
        if not metric.is_exact and self.affordable_pairs <= LOOKS[0]:
            found.append(
                f"A pair takes {_about(self.pair_seconds)}, and a verdict may take only "
                f"{self.affordable_pairs}, which prove little. "
                "Raise metric.max_seconds and metric.max_pairs, or shorten the benchmark."
            )
        elif not metric.is_exact and self.smallest_gain > 2 * max(
            metric.resolution, metric.least_gain
        ):
            found.append(
                f"The metric is so noisy that gains below {min(self.smallest_gain, 1):.0%} will "
                "mostly be held as inconclusive."
            )
        return found

    def advice(self) -> list[str]:
        metric, found = self.metric, []
        if self.needs_gates:
            found.append(
                "The commands use files that the gates make, so whatever a gate leaves behind is "
                "measured too. A build in `setup` avoids that."
            )
        if metric.is_exact or not self.pairs:
            return found
        if not self.noise:
            found.append(
                "Every pair tied. If the number is free of noise, metric.exact saves the repeats. "
                "If it rests on random choices, draw them from $AUTOMATON_SEED."
            )
        if metric.read in ("cpu", "wall") and (self.value or 0) < _SHORT_SECONDS:
            found.append("A run is so short that starting it hides gains. Give it more work.")
        if self.smallest_gain > max(metric.resolution, metric.least_gain):
            found.append(self._against_noise())
        return found

    def _against_noise(self) -> str:
        needed = pairs_needed(self.noise, self.metric.resolution)
        more = (
            f"To prove {self.metric.resolution:.0%}, allow {needed:,} pairs (metric.max_pairs) and "
            f"{math.ceil(needed * self.pair_seconds):,} s (metric.max_seconds)"
        )
        if self.metric.read == "cpu":
            return f"{more}, or set metric.read to instructions."
        return f"{more}. For work that keeps a core busy, metric.read=cpu is far less noisy."


def _about(seconds: float) -> str:
    return duration(seconds) if seconds >= 10 else f"{seconds:.2g} s"
