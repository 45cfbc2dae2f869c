"""What the `tune` agent has tried, and optuna's idea of what to try next.

The trials are kept in a small file of the loop's, and optuna's study is rebuilt from it in memory.
A trial's score is its baseline's score plus the difference that the judge measured, so trials stay
comparable when the user's own commits, or a slower machine, shift the metric as a whole.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from automaton.agents.tuning.formats import Value
from automaton.agents.tuning.space import Knob, tidy
from automaton.store.records import Iteration

Settings = dict[str, Value]
KEPT = 500
_DRAWS = 30


class Trial(Struct):
    settings: Settings
    iteration: int = 0
    candidate: int = 0
    origin: float = 0
    """The score of the baseline against which it is measured."""
    score: float | None = None
    """Higher is better. None until it is judged, and for good if it is `broken`."""
    broken: bool = False


class Study(Struct):
    metric: str = ""
    """What the scores are about. Another metric starts another study."""
    trials: list[Trial] = []

    def learn(self, past: Sequence[Iteration], current: int, sign: int) -> None:
        """Take in the judge's verdicts. A trial that never got one may be tried again."""
        verdicts = {
            (entry.iteration, candidate.number): (entry.outcome, candidate.verdict)
            for entry in past
            for candidate in entry.candidates
        }
        for trial in self.trials:
            if found := verdicts.get((trial.iteration, trial.candidate)):
                outcome, verdict = found
                taken_back = outcome == "rolled-back" and verdict.outcome == "landed"
                refused = verdict.outcome == "rejected" and verdict.reason != "no-gain"
                if taken_back or refused:
                    trial.score, trial.broken = None, True
                elif verdict.metric and verdict.metric.after is not None:
                    change = verdict.metric.after - verdict.metric.before
                    trial.score = trial.origin + change * sign
        self.trials = [
            trial
            for trial in self.trials[-KEPT:]
            if trial.score is not None or trial.broken or trial.iteration == current
        ]

    def score_of(self, baseline: Settings) -> float:
        """Settings that the user chose are taken to be as good as the best so far."""
        scored = [(trial.settings, trial.score) for trial in self.trials if trial.score is not None]
        for settings, score in reversed(scored):
            if settings == baseline:
                return score
        best = max((score for _, score in scored), default=0.0)
        self.trials.append(Trial(baseline, score=best))
        return best

    def suggest(self, knobs: Sequence[Knob], seed: int) -> Settings | None:
        """Settings that were never tried, or None if none is left."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        space = {knob.name: _distribution(knob) for knob in knobs}
        tried = [trial.settings for trial in self.trials]
        guided = optuna.samplers.TPESampler(seed=seed, n_startup_trials=min(10, 3 + len(knobs)))
        # Once it has settled on its best, the sampler keeps offering that. Chance finds the rest.
        attempts = ((guided, _DRAWS), (optuna.samplers.RandomSampler(seed), 30 * _DRAWS))
        for sampler, draws in attempts:
            study = optuna.create_study(direction="maximize", sampler=sampler)
            study.add_trials(self._finished(knobs, space))
            for _ in range(draws):
                drawn = study.ask(space).params
                settings = {knob.name: _value(knob, drawn[knob.name]) for knob in knobs}
                if settings not in tried:
                    return settings
        return None

    def _finished(self, knobs: Sequence[Knob], space: dict[str, Any]) -> list[Any]:
        """Settings that broke a gate count as worse than all others, so the search avoids them."""
        from optuna.trial import create_trial

        worst = min((trial.score or 0.0 for trial in self.trials), default=0.0) - 1
        finished = []
        for trial in self.trials:
            if trial.score is None and not trial.broken:
                continue
            places = {knob.name: _place(knob, trial.settings) for knob in knobs}
            params = {name: place for name, place in places.items() if place is not None}
            score = worst if trial.score is None else trial.score
            known = {name: space[name] for name in params}
            finished.append(create_trial(params=params, distributions=known, value=score))
        return finished


def _distribution(knob: Knob) -> Any:
    """Choices and steps are searched by their index, which no rounding can miss."""
    from optuna import distributions

    if knob.choices:
        return distributions.CategoricalDistribution(range(len(knob.choices)))
    if knob.step:
        return distributions.IntDistribution(0, int((knob.high - knob.low) / knob.step + 1e-9))
    if isinstance(knob.low, int):
        return distributions.IntDistribution(knob.low, int(knob.high), log=knob.log)
    return distributions.FloatDistribution(knob.low, knob.high, log=knob.log)


def _value(knob: Knob, place: Any) -> Value:
    if knob.choices:
        return knob.choices[int(place)]
    return tidy(knob, knob.low + place * knob.step if knob.step else place)


def _place(knob: Knob, settings: Settings) -> float | None:
    """Where in the knob's distribution an earlier value lies, if it does."""
    if knob.name not in settings:
        return None
    value = settings[knob.name]
    if knob.choices:
        return knob.choices.index(value) if value in knob.choices else None
    if not isinstance(value, int | float) or not knob.low <= value <= knob.high:
        return None
    if knob.step:
        return int((value - knob.low) / knob.step + 1e-9)
    return int(value) if isinstance(knob.low, int) else value
