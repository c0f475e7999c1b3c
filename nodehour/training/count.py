"""The search for a run's GPU count."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from nodehour.catalog import Chip
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text.rounding import round_up, within
from nodehour.training import desk
from nodehour.training.forecast import Forecast, Measurement, speed_at_peak
from nodehour.training.layout.count_grid import CountGrid, count_grid, first_passing_count
from nodehour.training.layout.fit import can_hold, fewest_gpus
from nodehour.training.run import Job, TrainingRun, layout_problem, next_batch_job

Hours = Callable[[Forecast], float]
# A count is passed over untried where it would be late even this much quicker than the round counts beside it.
_LUCKY_LAYOUT = 1.1


def size_run(job: Job, chip: Chip, peak_tflops: float, measurement: Measurement | None = None) -> TrainingRun:
    """The job on its stated GPUs, or else on the fewest that finish in time."""
    problem = layout_problem(job, chip, peak_tflops) if job.has_model else None
    run = TrainingRun(job, chip, peak_tflops, job.inputs.gpus or chip.gpus_per_node, problem, measurement)
    hours = job.hours_to_meet(job.window.hours_to_size)
    if not job.inputs.gpus:
        run = run.on(gpus_within(run, hours) or gpus_that_fit(run, run.desk_gpus_within(hours)))
    return _on_larger_batch(run, hours) or run


def _on_larger_batch(run: TrainingRun, hours: float) -> TrainingRun | None:
    """The run with a longer run's batch, where that longer run would need fewer GPUs, or be in time when this is not.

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
    """In whole nodes. Where no count holds the run, the least stands."""
    least = round_up(max(at_least, run.gpus_for_memory), run.chip.gpus_per_node)
    return (fewest_gpus(run.problem, least) if run.least_memory_split else None) or least


def round_count(run: TrainingRun, at_least: int) -> int:
    """The next count that can be split in many ways, which adds under an eighth."""
    return next((gpus for gpus in count_grid(run.problem).round_counts if gpus >= at_least), at_least)


def gpus_within(run: TrainingRun, hours: float, also: Hours | None = None, *, roughly: bool = False) -> int | None:
    """The fewest whole nodes that hold the run and finish in these hours, each at the speed that it would be sized on.

    `also` reads another time from a count's forecast, which must be inside the hours too. `roughly` tries only the
    round counts, which is quicker. None if no count does.
    """
    if not run.job.has_model:
        return run.desk_gpus_within(hours)
    if not run.least_memory_split:
        return None
    grid = count_grid(run.problem)
    # A larger batch is quicker but changes the training, so a count that forces one is the last resort.
    search = partial(_fewest, run, grid.round_only if roughly else grid, hours, also)
    return search(any_batch=False) or search(any_batch=True)


def _fewest(run: TrainingRun, grid: CountGrid, hours: float, also: Hours | None, *, any_batch: bool) -> int | None:
    inputs = run.job.inputs
    on, is_flat = cache(run.on), inputs.at_peak or (inputs.assumes_speed and also is None)

    @cache
    def gpu_hours(gpus: int, luck: float) -> float:
        if not can_hold(run.problem, gpus):
            return math.inf
        if is_flat or not (forecast := on(gpus).forecast):
            return run.desk_gpu_hours
        if on(gpus).layout_search.has_enlarged_batch and not any_batch:
            return math.inf
        forecast = forecast.times(luck)
        return max(on(gpus).gpu_hours_by(forecast), also(forecast) * gpus if also else 0)

    return first_passing_count(
        grid,
        max(run.gpus_for_memory, _least_possible_gpus(run, hours)),
        lambda gpus: within(gpu_hours(gpus, 1), gpus * hours),
        is_worth_trying=lambda coarse_count, count: within(gpu_hours(coarse_count, _LUCKY_LAYOUT), count * hours),
        is_smooth=lambda count: gpu_hours(count, 1) == run.desk_gpu_hours,
    )


def _least_possible_gpus(run: TrainingRun, hours: float) -> int:
    """No fewer GPUs can do. Unless it was asked for, the prediction takes over only where it is the slower."""
    if run.job.inputs.speed != "predicted" or run.job.inputs.at_peak:
        return run.desk_gpus_within(hours)
    speed = speed_at_peak(run.job, run.problem.setup) * (run.measurement.scale if run.measurement else 1)
    return desk.gpus_within(hours, run.job.gpu_hours_at_speed(speed), run.chip.gpus_per_node)


def gpus_to_advise(run: TrainingRun, hours: float) -> int | None:
    """As `gpus_within`, for advice: where the assumed speed is out of a count's reach, its prediction must do too."""

    def if_out_of_reach(forecast: Forecast) -> float:
        return forecast.hours_at(forecast.speed) if forecast.is_below_assumption else 0

    gpus = gpus_within(run, hours, if_out_of_reach if run.job.inputs.assumes_speed else None)
    return gpus if gpus and gpus <= MAX_GPUS else None


def gpus_for_slow_end(run: TrainingRun, hours: float) -> int | None:
    """A count that finishes in these hours at the cautious end of its own range. None if no count does.

    Most sizings ask for this, so it strides over the round counts, and searches in full only if those all fail.
    """
    # The count in hand may be slow only because it divides badly, so each stride goes by the better of the last two.
    seen = [_cautious_gpu_hours(run)] if run.gpus in (counts := count_grid(run.problem).round_counts) else []
    for gpus in (gpus for gpus in counts if gpus > run.gpus):
        if within(min(seen[-2:], default=0), gpus * hours) and can_hold(run.problem, gpus):
            seen.append(_cautious_gpu_hours(run.on(gpus)))
            if within(seen[-1], gpus * hours):
                return gpus
    return gpus_within(run, hours, lambda forecast: forecast.hours_at(forecast.slow))


def _cautious_gpu_hours(run: TrainingRun) -> float:
    return max(run.gpu_hours, run.job.gpu_hours_at_speed(run.forecast.slow) if run.forecast else 0)
