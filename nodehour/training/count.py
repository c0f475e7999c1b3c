"""The search for a run's GPU count."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from nodehour.catalog import Chip
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text.rounding import round_up, within
from nodehour.training import desk
from nodehour.training.job import Job, layout_problem, next_batch_job
from nodehour.training.layout.count_grid import CountGrid, count_grid, first_passing_count
from nodehour.training.layout.fit import can_hold, fewest_gpus
from nodehour.training.run import Forecast, Measurement, TrainingRun, speed_at_peak

ForecastHours = Callable[[Forecast], float]
# A count is passed over untried where it would be late even this much quicker than the round counts beside it.
_BEST_CASE_SPEEDUP = 1.1


def size_run(job: Job, chip: Chip, peak_tflops: float, measurement: Measurement | None = None) -> TrainingRun:
    """Returns the job on its stated GPUs, or else on the fewest that finish in time."""
    problem = layout_problem(job, chip, peak_tflops) if job.has_model else None
    run = TrainingRun(job, chip, peak_tflops, job.inputs.gpus or chip.gpus_per_node, problem, measurement)
    hours = job.hours_to_meet(job.window.hours_to_size)
    if not job.inputs.gpus:
        run = run.on(gpus_within(run, hours) or gpus_that_fit(run, run.desk_gpus_within(hours)))
    return _on_larger_batch(run, hours) or run


def _on_larger_batch(run: TrainingRun, hours: float) -> TrainingRun | None:
    """Returns the run with the next larger batch, if that needs fewer GPUs or is in time when this run is late.

    A short run's batch shrinks in steps, and a smaller batch is slower, so fewer tokens could otherwise need more GPUs.
    """
    inputs, longer = run.job.inputs, next_batch_job(run.job)
    if longer is None or inputs.assumes_speed or inputs.at_peak or not run.least_memory_split:
        return None
    is_late = not within(run.wall_clock_hours, hours)
    could_be_fewer = not inputs.gpus and run.gpus > _least_possible_gpus(replace(run, job=longer), hours)
    if not (is_late or (could_be_fewer and run.gpus > run.gpus_for_memory)):
        return None
    other = size_run(longer, run.chip, run.peak_tflops, run.measurement)
    does_better = other.forecast and within(other.wall_clock_hours, hours) and (is_late or other.gpus < run.gpus)
    return replace(other, job=run.job) if does_better else None


def gpus_that_fit(run: TrainingRun, at_least: int) -> int:
    """Returns the fewest GPUs, in whole nodes, from `at_least` up that hold the run. If none do, it is the least."""
    least = round_up(max(at_least, run.gpus_for_memory), run.chip.gpus_per_node)
    return (fewest_gpus(run.problem, least) if run.least_memory_split else None) or least


def round_count(run: TrainingRun, at_least: int) -> int:
    """Returns the next count that can be split in many ways, which adds under an eighth."""
    return next((gpus for gpus in count_grid(run.problem).round_counts if gpus >= at_least), at_least)


def gpus_within(
    run: TrainingRun, hours: float, other_hours: ForecastHours | None = None, *, roughly: bool = False
) -> int | None:
    """Returns the fewest GPUs, in whole nodes, that hold the run and finish in these hours, or None if none do.

    Each count is timed at the speed that it would be sized on. `other_hours` reads a second time from its forecast,
    which must be inside the hours too. `roughly` tries only the round counts, which is quicker.
    """
    if not run.job.has_model:
        return run.desk_gpus_within(hours)
    if not run.least_memory_split:
        return None
    grid = count_grid(run.problem)
    # A larger batch is quicker but changes the training, so a count that forces one is the last resort.
    search = partial(_fewest_in_time, run, grid.round_only if roughly else grid, hours, other_hours)
    return search(any_batch=False) or search(any_batch=True)


def _fewest_in_time(
    run: TrainingRun, grid: CountGrid, hours: float, other_hours: ForecastHours | None, *, any_batch: bool
) -> int | None:
    inputs = run.job.inputs
    on, uses_desk_speed = cache(run.on), inputs.at_peak or (inputs.assumes_speed and other_hours is None)

    @cache
    def gpu_hours(gpus: int, speedup: float) -> float:
        if not can_hold(run.problem, gpus):
            return math.inf
        if uses_desk_speed or not (forecast := on(gpus).forecast):
            return run.desk_gpu_hours
        if on(gpus).layout_search.has_enlarged_batch and not any_batch:
            return math.inf
        forecast = forecast if speedup == 1 else forecast.scaled(speedup)
        return max(on(gpus).gpu_hours_by(forecast), other_hours(forecast) * gpus if other_hours else 0)

    return first_passing_count(
        grid,
        max(run.gpus_for_memory, _least_possible_gpus(run, hours)),
        lambda gpus: within(gpu_hours(gpus, 1), gpus * hours),
        is_worth_trying=lambda coarse_count, count: within(gpu_hours(coarse_count, _BEST_CASE_SPEEDUP), count * hours),
        is_smooth=lambda count: gpu_hours(count, 1) == run.desk_gpu_hours,
    )


def _least_possible_gpus(run: TrainingRun, hours: float) -> int:
    """Returns a lower bound for the search. Unless the user asked for it, a prediction only ever raises the count."""
    if run.job.inputs.speed != "predicted" or run.job.inputs.at_peak:
        return run.desk_gpus_within(hours)
    speed = speed_at_peak(run.job, run.problem.setup) * (run.measurement.scale if run.measurement else 1)
    return desk.gpus_within(hours, run.job.gpu_hours_at_speed(speed), run.chip.gpus_per_node)


def gpus_to_advise(run: TrainingRun, hours: float) -> int | None:
    """Returns a count that finishes in these hours, at its predicted speed too if the assumed one is out of reach."""

    def predicted_hours(forecast: Forecast) -> float:
        return forecast.hours if forecast.is_below_assumption else 0

    gpus = gpus_within(run, hours, predicted_hours if run.job.inputs.assumes_speed else None)
    return gpus if gpus and gpus <= MAX_GPUS else None


def gpus_for_slow_end(run: TrainingRun, hours: float) -> int | None:
    """Returns a count that finishes in these hours at the slow end of its own range, or None if no count does.

    Most sizings ask for this, so it steps through the round counts, and searches in full only if those all fail.
    """
    # The count in hand may be slow only because it divides badly, so each step goes by the better of the last two.
    seen = [_cautious_gpu_hours(run)] if run.gpus in (counts := count_grid(run.problem).round_counts) else []
    for gpus in (gpus for gpus in counts if gpus > run.gpus):
        if within(min(seen[-2:], default=0), gpus * hours) and can_hold(run.problem, gpus):
            seen.append(_cautious_gpu_hours(run.on(gpus)))
            if within(seen[-1], gpus * hours):
                return gpus
    return gpus_within(run, hours, lambda forecast: forecast.slow_hours)


def _cautious_gpu_hours(run: TrainingRun) -> float:
    return max(run.gpu_hours, run.job.gpu_hours_at_speed(run.forecast.slow) if run.forecast else 0)
