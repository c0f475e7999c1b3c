"""One stage of a programme, and how it runs on the reserved GPUs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from nodehour.result.ranged import Ranged
from nodehour.scenario.training import Training
from nodehour.text.rounding import round_up
from nodehour.text.units import HOURS_PER_DAY
from nodehour.training.layout.count_grid import count_grid
from nodehour.training.layout.fit import can_hold
from nodehour.training.rl.run import Pools, TimedRollouts, pools_of, timed_rollouts
from nodehour.training.run import TrainingRun

FORWARD_SHARE = 1 / 3  # of full training's compute: 2N of 6N
_ODDS_AT_AN_END = 9  # of an 80% range


def hours_at_odds(hours: Ranged, odds: float) -> float:
    """Returns the time that a run beats at these odds, on a logistic curve in log time through the range's ends."""
    end = hours.high if odds >= 1 else hours.low
    return hours.value * math.pow(end / hours.value, abs(math.log(odds, _ODDS_AT_AN_END)))


@dataclass(frozen=True)
class Stage:
    """A stage is its inputs and its run, which has no window or term of its own and is on no count in particular."""

    inputs: Training
    title: str
    run: TrainingRun
    _plans: dict[int, "StagePlan"] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def gap_hours(self) -> float:
        return self.inputs.gap_days * HOURS_PER_DAY

    @property
    def time_factor(self) -> float:
        """Returns its time against its training passes' alone. DPO adds the reference model's forward pass."""
        return 1 + FORWARD_SHARE / self.inputs.compute_fraction if self.inputs.objective == "dpo" else 1

    def on(self, reserved: int) -> "StagePlan":
        """Returns the plan on the most of these GPUs that hold it, at its usual batch if any count allows that."""
        if reserved not in self._plans:
            whole = StagePlan(self, self.inputs.stage_gpus or reserved, reserved)
            usual = (each for each in self._choices(whole) if each.fits and not each.has_enlarged_batch)
            self._plans[reserved] = next(usual, None) or next(
                filter(lambda each: each.fits, self._choices(whole)), whole
            )
        return self._plans[reserved]

    def _choices(self, whole: "StagePlan") -> Iterator["StagePlan"]:
        yield whole
        if not self.inputs.stage_gpus and self.run.least_memory_split:
            fewer = [*count_grid(self.run.problem).round_counts, self.run.gpus_for_memory]
            for gpus in sorted({each for each in fewer if self.run.gpus_for_memory <= each < whole.gpus}, reverse=True):
                yield replace(whole, gpus=gpus)


@dataclass(frozen=True)
class StagePlan:
    stage: Stage
    gpus: int  # of each run
    reserved: int

    @property
    def inputs(self) -> Training:
        return self.stage.inputs

    @property
    def pools(self) -> Pools:
        return pools_of(self.inputs.rl, self.gpus, self.stage.run.chip.gpus_per_machine)

    @cached_property
    def run(self) -> TrainingRun:
        """Returns the run of its training passes, on the GPUs that train."""
        return self.stage.run.on(self.pools.training)

    @cached_property
    def rollouts(self) -> TimedRollouts | None:
        return timed_rollouts(self.run, self.pools) if self.inputs.objective == "grpo" else None

    @property
    def fits(self) -> bool:
        """Returns whether its GPUs hold it with the room that a search asks for."""
        return can_hold(self.run.problem, self.run.gpus) and (self.inputs.objective != "grpo" or bool(self.rollouts))

    @property
    def has_enlarged_batch(self) -> bool:
        """Returns whether so many GPUs force a larger batch, which changes the training."""
        return not self.inputs.assumes_speed and self.run.layout_search.has_enlarged_batch

    @property
    def at_once(self) -> int:
        return max(1, min(self.inputs.repeats, self.reserved // self.gpus))

    @property
    def rounds(self) -> int:
        return round_up(self.inputs.repeats / self.at_once)

    @property
    def run_hours(self) -> float:
        """Returns one run's hours, at the speed that a single run would be sized on."""
        return self.rollouts.hours.value if self.rollouts else self.run.wall_clock_hours * self.stage.time_factor

    @property
    def predicted_run_hours(self) -> Ranged | None:
        if self.inputs.objective == "grpo":
            return self.rollouts.hours if self.rollouts else None
        if (forecast := self.run.forecast) is None:
            return None
        return Ranged(forecast.hours, forecast.fast_hours, forecast.slow_hours).times(self.stage.time_factor)

    @property
    def hours(self) -> float:
        return self.rounds * self.run_hours

    @property
    def gpu_hours(self) -> float:
        return self.inputs.repeats * self.gpus * self.run_hours

    def hours_at_odds(self, odds: float) -> float:
        predicted = self.predicted_run_hours
        return self.rounds * hours_at_odds(predicted, odds) if predicted else self.hours

    @property
    def rerun_hours(self) -> float:
        """Returns one more run's hours: the predicted ones, where those are more and no speed was assumed."""
        return self.hours_to_reserve(1) / self.rounds

    def hours_to_reserve(self, odds: float) -> float:
        """Returns the hours that the reservation allows for. A prediction never replaces the user's own assumption."""
        return self.hours if self.inputs.assumes_speed else max(self.hours, self.hours_at_odds(odds))
