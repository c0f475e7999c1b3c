"""How much slower published whole runs were than benchmarks predict, and how well that carries to a run left out."""

from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import NamedTuple

from nodehour.catalog import builtin_catalog
from nodehour.scenario.training import Training
from nodehour.training.report.published import presets
from nodehour.training.run import Forecast
from nodehour.training.sized import train


class ForecastRun(NamedTuple):
    publisher: str
    gpu_hours: float  # as published
    forecast: Forecast

    @property
    def slowdown(self) -> float:
        """Returns the published hours over those at the benchmarks' speed, with the margin."""
        return self.gpu_hours / self.gpu_hours_at(self.forecast.step_speeds[0])

    @property
    def takes_slowdown(self) -> bool:
        return self.forecast.slowdown != 1

    def gpu_hours_at(self, speed: float) -> float:
        return self.forecast.run.job.gpu_hours_at_speed(speed)


class LeftOutRun(NamedTuple):
    error: float  # predicted ÷ published − 1
    is_in_range: bool


@cache
def forecast_runs() -> tuple[ForecastRun, ...]:
    """Returns the published whole runs whose GPUs are known."""
    runs = []
    for preset in presets().values():
        if "gpu_hours" in preset.figures:
            run = train(Training.model_validate(preset.training), builtin_catalog()).run
            assert run and run.forecast
            runs.append(ForecastRun(preset.publisher, preset.figures["gpu_hours"][0], run.forecast))
    return tuple(runs)


def fitted_slowdown(runs: Sequence[ForecastRun]) -> float:
    """Returns the median of the publishers' medians, so that one family of models cannot set it."""
    fitted = [run for run in runs if run.takes_slowdown]
    publishers = {run.publisher for run in fitted}
    return median(median(run.slowdown for run in fitted if run.publisher == each) for each in publishers)


def left_out_runs() -> list[LeftOutRun]:
    """Returns each run as predicted with a slowdown that was fitted without any of its publisher's runs."""
    scored = []
    for run in forecast_runs():
        others = [other for other in forecast_runs() if other.publisher != run.publisher]
        slowdown = fitted_slowdown(others) if run.takes_slowdown else 1
        _, slow, fast = run.forecast.step_speeds
        is_in_range = run.gpu_hours_at(fast) <= run.gpu_hours <= run.gpu_hours_at(slow / slowdown)
        scored.append(LeftOutRun(slowdown / run.slowdown - 1, is_in_range))
    return scored
