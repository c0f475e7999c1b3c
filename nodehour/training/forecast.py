"""The predicted speed of a run with its range, rescaled by the user's own measurement where there is one."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from nodehour.catalog import Chip
from nodehour.catalog.fitted import fitted_speed
from nodehour.text.rounding import within
from nodehour.text.units import TERA
from nodehour.training.layout.search import CACHED_SEARCHES, LayoutChoice
from nodehour.training.layout.setup import RunSetup
from nodehour.training.layout.similarity import (
    WIDER_IF_RESCALED,
    RunFeatures,
    benchmark_features,
    range_widening,
    run_features,
)

if TYPE_CHECKING:
    from nodehour.training.run import Job, TrainingRun

_LEAST_UPSIDE = 1.05
# How many times longer a whole run takes than its benchmark's speed and the margin give. It is the median over the
# publishers in whole_runs.csv, and evidence/whole_run_slowdown.py works it out.
WHOLE_RUN_SLOWDOWN = 1.34
MOST_ODDS_RATIO = 100  # keeps the powers below finite


@dataclass(frozen=True)
class Measurement:
    """A measurement holds the user's figure, and what the model predicts for the run that it came from."""

    tokens_per_s_per_gpu: float
    chip: Chip
    setup: RunSetup
    layout: LayoutChoice
    share_of_peak: float

    @property
    def scale(self) -> float:
        return self.tokens_per_s_per_gpu / self.layout.tokens_per_s_per_gpu


@dataclass(frozen=True)
class Forecast:
    """A forecast holds the speed that a whole run keeps up, and the ends of its range, in tokens/s on each GPU."""

    run: "TrainingRun"
    layout: LayoutChoice
    features: RunFeatures
    measurement: Measurement | None
    is_measured: bool  # the measurement is of this very run, so there is no range
    speed: float
    slow: float
    fast: float
    slowdown: float = 1  # of the whole run against a benchmark of its steps

    @property
    def step_speeds(self) -> tuple[float, float, float]:
        """Returns the expected, slow and fast speeds of steady steps, as a benchmark would measure them."""
        return self.speed * self.slowdown, self.slow * self.slowdown, self.fast

    def hours_at(self, speed: float) -> float:
        return self.run.job.gpu_hours_at_speed(speed) / self.run.gpus

    @property
    def hours(self) -> float:
        return self.hours_at(self.speed)

    @property
    def slow_hours(self) -> float:
        return self.hours_at(self.slow)

    @property
    def fast_hours(self) -> float:
        return self.hours_at(self.fast)

    def scaled(self, factor: float) -> "Forecast":
        return replace(self, speed=self.speed * factor, slow=self.slow * factor, fast=self.fast * factor)

    @property
    def is_below_assumption(self) -> bool:
        """Returns whether the desk's utilisation lies above the whole range."""
        return not within(self.run.job.inputs.utilisation, desk_utilisation(self.run, self.fast))

    @property
    def is_above_assumption(self) -> bool:
        return not within(desk_utilisation(self.run, self.slow), self.run.job.inputs.utilisation)

    def steepness(self, allowed_hours: float) -> float:
        """Returns the slope of a logistic curve in log time that gives 10% and 90% at the two ends of the range."""
        end = self.slow if allowed_hours >= self.hours else self.fast
        return math.log(9) / abs(math.log(end / self.speed))

    def hours_with_chance(self, chance: float) -> float:
        """Returns the time that the run has this chance of finishing in, for a chance of a half or more."""
        return self.hours * math.pow(self.speed / self.slow, math.log(chance / (1 - chance), 9))

    def chance_within(self, allowed_hours: float) -> float:
        if self.is_measured:
            return float(within(self.hours, allowed_hours))
        ratio = min(MOST_ODDS_RATIO, allowed_hours / self.hours)
        return 1 - 1 / (1 + math.pow(ratio, self.steepness(allowed_hours)))


def speed_in_words(forecast: Forecast) -> str:
    return "your measured speed" if forecast.is_measured else "the predicted speed"


def desk_utilisation(run: "TrainingRun", tokens_per_s_per_gpu: float) -> float:
    """Returns the utilisation at which the desk's arithmetic gives this speed."""
    return run.job.flops_per_token * tokens_per_s_per_gpu / (run.peak_tflops * TERA)


def speed_at_peak(job: "Job", setup: RunSetup) -> float:
    passes = 3 if job.inputs.method == "full" else 2
    return setup.hardware.matrix_flops / (2 * passes * job.active_parameters)


@lru_cache(maxsize=CACHED_SEARCHES)
def _widening(features: RunFeatures, searched: bool) -> float:
    return range_widening(benchmark_features(), features, searched=searched)


def forecast_for(run: "TrainingRun", layout: LayoutChoice, measurement: Measurement | None) -> Forecast:
    job, inputs = run.job, run.job.inputs
    has_experts, has_adapters = job.architecture.experts is not None, inputs.method != "full"
    settings = (job.active_parameters, inputs.sequence_length, inputs.precision, job.framework.stack)
    features = run_features(run.chip, run.gpus, *settings, has_experts=has_experts, has_adapters=has_adapters)
    if measurement and (measurement.setup, measurement.layout.split) == (run.problem.setup, layout.split):
        speed = measurement.tokens_per_s_per_gpu
        return Forecast(run, layout, features, measurement, True, speed, speed, speed)
    speed = layout.tokens_per_s_per_gpu * (measurement.scale if measurement else 1)
    usual = fitted_speed("training").ranges["tokens_per_s_per_gpu"]
    searched = run.gpus > 1 and not (inputs.layout.tp or inputs.layout.pp or measurement)
    spread = _widening(features, searched) * (WIDER_IF_RESCALED if measurement else 1)
    slow, fast = usual.around(speed, spread)
    # A wide range must still stop at what a large matrix product sustains.
    ceiling = speed_at_peak(run.job, run.problem.setup) * fitted_speed("training").constants["matrix_share"]
    fast = min(fast, max(ceiling, speed * _LEAST_UPSIDE))
    # A trial shows a team's own pace, and a tuned recipe is the benchmark's own set-up. The best teams match the
    # benchmarks, so the quick end stays.
    slowdown = 1 if measurement or inputs.stack == "tuned" else WHOLE_RUN_SLOWDOWN
    return Forecast(run, layout, features, measurement, False, speed / slowdown, slow / slowdown, fast, slowdown)
