"""The predicted speed of a run with its range, rescaled by the user's own measurement where there is one."""

import math
from dataclasses import dataclass, replace

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import choose_model
from nodehour.catalog.fitted import fitted_speed
from nodehour.errors import InputError, quoted
from nodehour.rounding import round_up, within
from nodehour.scenario.cluster import Layout
from nodehour.scenario.workload import MAX_GPUS, MODEL_FIELDS
from nodehour.training.nearness import WIDER_IF_CARRIED, Traits, measured_traits, spread_among, traits_of
from nodehour.training.run import Job, Run, job_for, problem_for
from nodehour.training.search import Plan, search
from nodehour.training.setup import Setup
from nodehour.units import SECONDS_PER_HOUR, TERA

AS_RUN = ("method", "sequence_length", "precision", "stack", "layout")
_LEAST_UPSIDE = 1.05
_TRIES = 5
MOST_ODDS_RATIO = 100  # keeps the powers below finite


@dataclass(frozen=True)
class Measurement:
    """The user's figure, and what the model predicts for the run that it came from."""

    tokens_per_s_per_gpu: float
    chip: Chip
    setup: Setup
    plan: Plan
    share_of_peak: float

    @property
    def scale(self) -> float:
        return self.tokens_per_s_per_gpu / self.plan.tokens_per_s_per_gpu


@dataclass(frozen=True)
class Forecast:
    """Speeds are tokens a second on each GPU."""

    run: Run
    plan: Plan
    traits: Traits
    measurement: Measurement | None
    is_measured: bool  # the measurement is of this very run, so there is no range
    speed: float
    slow: float
    fast: float

    def hours_at(self, speed: float) -> float:
        job = self.run.job
        return job.tokens / (speed * self.run.gpus) / SECONDS_PER_HOUR * (1 + job.inputs.margin)

    def steepness(self, allowed_hours: float) -> float:
        """Of a logistic curve in log time that gives 10% and 90% at the two ends of the range."""
        end = self.slow if allowed_hours >= self.hours_at(self.speed) else self.fast
        return math.log(9) / abs(math.log(end / self.speed))

    def chance_within(self, allowed_hours: float) -> float:
        ratio = min(MOST_ODDS_RATIO, allowed_hours / self.hours_at(self.speed))
        return 1 - 1 / (1 + math.pow(ratio, self.steepness(allowed_hours)))


def desk_utilisation(run: Run, tokens_per_s_per_gpu: float) -> float:
    """The utilisation at which the desk's arithmetic gives this speed."""
    return run.job.flops / run.job.tokens * tokens_per_s_per_gpu / (run.peak_tflops * TERA)


def measurement_for(job: Job, planned_chip: Chip, catalog: Catalog) -> Measurement | None:
    measured = job.inputs.measured
    if measured is None or not job.has_model:
        return None
    chip = catalog.chip(measured.chip, "training.measured.chip")
    peak_tflops = (job.inputs.bf16_tflops if chip is planned_chip else None) or chip.bf16_tflops
    if peak_tflops is None:
        problem = f"got {quoted(measured.chip)}; accepted: a chip whose BF16 peak is known"
        raise InputError("training.measured.chip", problem)
    names = [name for name in AS_RUN if measured.stated(name)]
    if any(map(measured.stated, MODEL_FIELDS)):
        names += [*MODEL_FIELDS, "active_parameters"]
    inputs = job.inputs.model_copy(update={name: getattr(measured, name) for name in names})
    as_run = job_for(inputs, choose_model(inputs, catalog, "training.measured"), job.terms)
    posed = problem_for(as_run, chip, peak_tflops)
    # The scenario's layout may not suit the measured GPUs; a search always finds one that does.
    plan = search(posed, measured.gpus).best or search(posed._replace(stated=Layout()), measured.gpus).best
    assert plan
    share = measured.tokens_per_s_per_gpu / _speed_at_peak(as_run, posed.setup)
    return Measurement(measured.tokens_per_s_per_gpu, chip, posed.setup, plan, share)


def _speed_at_peak(job: Job, setup: Setup) -> float:
    passes = 3 if job.inputs.method == "full" else 2
    return setup.machine.matrix_flops / (2 * passes * job.active_parameters)


def forecast_for(run: Run, plan: Plan, measurement: Measurement | None) -> Forecast:
    inputs = run.job.inputs
    traits = traits_of(
        run.chip,
        run.gpus,
        run.job.active_parameters,
        inputs.sequence_length,
        inputs.precision,
        inputs.stack,
        has_experts=run.job.architecture.experts is not None,
        has_adapters=inputs.method != "full",
    )
    if measurement and (measurement.setup, measurement.plan.split) == (run.problem.setup, plan.split):
        speed = measurement.tokens_per_s_per_gpu
        return Forecast(run, plan, traits, measurement, True, speed, speed, speed)
    speed = plan.tokens_per_s_per_gpu * (measurement.scale if measurement else 1)
    usual = fitted_speed("training").ranges["tokens_per_s_per_gpu"]
    searched = run.gpus > 1 and not (inputs.layout.tp or inputs.layout.pp or measurement)
    spread = spread_among(measured_traits(), traits, searched=searched) * (WIDER_IF_CARRIED if measurement else 1)
    slow, fast = usual.around(speed, spread)
    # A wide range must still stop at what a large matrix product sustains.
    ceiling = _speed_at_peak(run.job, run.problem.setup) * fitted_speed("training").constants["matrix_share"]
    fast = min(fast, max(ceiling, speed * _LEAST_UPSIDE))
    return Forecast(run, plan, traits, measurement, False, speed, slow, fast)


def forecast_if_it_fits(run: Run, measurement: Measurement | None) -> Forecast | None:
    """FLOPs at peak take the same hours at any speed, so they have none."""
    plan = None if run.job.inputs.at_peak else run.plan
    return forecast_for(run, plan, measurement) if plan and plan.fits else None


def gpus_that_cover(forecast: Forecast, allowed_hours: float) -> int | None:
    """A count that finishes in time at the cautious end of its own forecast; None if a few tries find none."""
    run, per_node = forecast.run, forecast.run.chip.gpus_per_node
    # The count in hand may be slow only because it divides badly.
    nodes = _divides_well(run.nodes)
    for _ in range(_TRIES):
        gpus = run.gpus_that_fit(nodes * per_node)
        trial = replace(run, gpus=gpus)
        if gpus > MAX_GPUS or not (trial.plan and trial.plan.fits):
            return None
        there = forecast_for(trial, trial.plan, forecast.measurement)
        if within(there.hours_at(there.slow), allowed_hours):
            return gpus
        nodes = _divides_well(round_up(trial.nodes * there.hours_at(there.slow) / allowed_hours))
    return None


def _divides_well(nodes: int) -> int:
    """Rounded up to 8 to 16 times a power of two, which adds under an eighth and leaves many layouts open."""
    return round_up(nodes, 2 ** max(0, nodes.bit_length() - 4))
