"""One training run on so many GPUs, and its predicted speed, which the user's own measurement rescales."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from nodehour.catalog import Chip
from nodehour.catalog.fitted import fitted_speed
from nodehour.scenario.custom import Term
from nodehour.text.rounding import round_up, within
from nodehour.text.units import TERA
from nodehour.training import desk
from nodehour.training.failures import Failures, failures_of
from nodehour.training.job import Job
from nodehour.training.layout.candidates import LayoutProblem
from nodehour.training.layout.fit import fewest_gpus, least_memory_layout
from nodehour.training.layout.offload import host_memory
from nodehour.training.layout.search import CACHED_SEARCHES, LayoutChoice, LayoutSearch, search
from nodehour.training.layout.setup import RunSetup
from nodehour.training.layout.similarity import (
    WIDER_IF_RESCALED,
    RunFeatures,
    benchmark_features,
    range_widening,
    run_features,
)
from nodehour.training.layout.split import Split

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


@dataclass(frozen=True)
class TrainingRun:
    """A run is a job on so many GPUs of one chip. Its hours follow from the count, as the predicted speed does."""

    job: Job
    chip: Chip
    peak_tflops: float
    gpus: int
    problem_or_none: LayoutProblem | None  # None with no model
    measurement: Measurement | None

    def on(self, gpus: int) -> "TrainingRun":
        return self if gpus == self.gpus else replace(self, gpus=gpus)

    @property
    def problem(self) -> LayoutProblem:
        assert self.problem_or_none, "a tender with no model has no layout"
        return self.problem_or_none

    @property
    def failures(self) -> Failures:
        return failures_of(self.problem.setup, self.gpus, self.job.inputs.site)

    @property
    def layout_search(self) -> LayoutSearch:
        return search(self.problem, self.gpus)

    @cached_property
    def layout(self) -> LayoutChoice | None:
        """Returns the best layout, or None if no layout is valid or there is no model."""
        return self.layout_search.best if self.problem_or_none else None

    @cached_property
    def forecast(self) -> Forecast | None:
        """Returns the predicted speed, or None if no layout fits or the FLOPs are at peak, where speed is moot."""
        layout = None if self.job.inputs.at_peak else self.layout
        return forecast_for(self, layout, self.measurement) if layout and layout.fits else None

    @property
    def sized_on(self) -> Forecast | None:
        """Returns the forecast that gives the run its hours, or None if the desk's utilisation does."""
        forecast = None if self.job.inputs.assumes_speed else self.forecast
        return forecast if forecast and self._is_sized_on(forecast) else None

    def _is_sized_on(self, forecast: Forecast) -> bool:
        inputs = self.job.inputs
        return inputs.speed == "predicted" or (not inputs.assumes_speed and forecast.is_below_assumption)

    def gpu_hours_by(self, forecast: Forecast) -> float:
        """Returns the GPU-hours that the run would be sized on if this were its forecast."""
        return self.job.gpu_hours_at_speed(forecast.speed) if self._is_sized_on(forecast) else self.desk_gpu_hours

    @cached_property
    def gpu_hours(self) -> float:
        return self.gpu_hours_by(forecast) if (forecast := self.sized_on) else self.desk_gpu_hours

    @property
    def utilisation(self) -> float:
        """Returns the utilisation that the run is sized on, in the desk's convention."""
        return desk_utilisation(self, forecast.speed) if (forecast := self.sized_on) else self.job.inputs.utilisation

    @property
    def effective_tflops(self) -> float:
        return self.peak_tflops * (1 if self.job.inputs.at_peak else self.utilisation)

    @property
    def desk_gpu_hours(self) -> float:
        return self.job.gpu_hours_at(self.peak_tflops)

    def desk_gpus_within(self, hours: float) -> int:
        """Returns the GPUs by the desk's arithmetic alone, whether or not they hold the run."""
        return desk.gpus_within(hours, self.desk_gpu_hours, self.chip.gpus_per_node)

    @cached_property
    def least_memory_split(self) -> Split | None:
        """Returns the split of the fewest GPUs that hold the run, or None if no count does or there is no model."""
        gpus = fewest_gpus(self.problem_or_none) if self.problem_or_none else None
        found = least_memory_layout(self.problem, gpus) if gpus else None
        return found.split if found else None

    @property
    def gpus_for_memory(self) -> int:
        split = self.least_memory_split
        return int(split.gpus) if split else max(1, round_up(self.job.state_bytes / self.chip.visible_bytes))

    @property
    def nodes(self) -> int:
        return round_up(self.gpus / self.chip.gpus_per_machine)

    @property
    def offload_bytes_per_gpu(self) -> float:
        """Returns what the busiest GPU keeps in host RAM."""
        if self.layout is None or not self.problem.setup.recipe.offloads:
            return 0
        return float(host_memory(self.problem.setup, self.layout.split).total)

    @property
    def wall_clock_hours(self) -> float:
        return self.gpu_hours / self.gpus

    @property
    def on_demand(self) -> "TrainingRun":
        """Returns the run on the fewest GPUs that hold it."""
        is_tighter = self.gpus < self.gpus_for_memory and self.layout and self.layout.fits
        return self if is_tighter else self.on(self.gpus_for_memory)

    @property
    def term(self) -> Term | None:
        return desk.shortest_term(self.job.open_terms, self.wall_clock_hours)

    def share_used(self, term: Term) -> float:
        return self.gpu_hours / (self.gpus * term.hours)


def speed_in_words(forecast: Forecast) -> str:
    return "your measured speed" if forecast.is_measured else "the predicted speed"


def desk_utilisation(run: TrainingRun, tokens_per_s_per_gpu: float) -> float:
    """Returns the utilisation at which the desk's arithmetic gives this speed."""
    return run.job.flops_per_token * tokens_per_s_per_gpu / (run.peak_tflops * TERA)


def speed_at_peak(job: Job, setup: RunSetup) -> float:
    passes = 3 if job.inputs.method == "full" else 2
    return setup.hardware.matrix_flops / (2 * passes * job.active_parameters)


@lru_cache(maxsize=CACHED_SEARCHES)
def _widening(features: RunFeatures, searched: bool) -> float:
    return range_widening(benchmark_features(), features, searched=searched)


def forecast_for(run: TrainingRun, layout: LayoutChoice, measurement: Measurement | None) -> Forecast:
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
