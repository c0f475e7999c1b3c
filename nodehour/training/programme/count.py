"""The search for the GPUs that a programme reserves."""

import math
from collections.abc import Iterator
from itertools import accumulate, count, islice, takewhile

from nodehour.text.rounding import round_up, within
from nodehour.training.job import Job
from nodehour.training.layout.count_grid import CountGrid, first_passing_count, grid_of_multiples
from nodehour.training.programme.schedule import Schedule, odds_of

_EVEN = 0.5
_NEARLY = 0.9
_ALWAYS_TRIED, _COUNTS_IN_TWO_DOUBLINGS = 6, 4  # coarse counts
_LEAST_GAIN = 0.9  # of the time; once four times the GPUs leave more than this, more are not tried
_BEST_CASE_SPEEDUP = 1.05  # of a count, against the coarse counts beside it


def with_gpus_chosen(schedule: Schedule) -> Schedule:
    """Returns the schedule on its stated GPUs, or else on the fewest that finish in time at its confidence.

    If no count is that likely, even odds will do. If no count is in time at all, the time is doubled until one is.
    """
    job = schedule.first_job
    if job.inputs.gpus:
        return schedule.on(job.inputs.gpus)
    allowed, longest = _hours_to_meet(job), job.terms[-1].hours
    limits = [
        *takewhile(lambda hours: hours < longest, (allowed * 2**times for times in count())),
        longest,
    ]
    counts = (gpus_within(schedule, hours, chance) for hours in limits for chance in (schedule.confidence, _EVEN))
    return schedule.on(next(filter(None, counts), None) or _fewest_that_hold(schedule))


def _hours_to_meet(job: Job) -> float:
    """Returns the window, or a term that ends just short of it: 3 months are 2,190 hours, and a 3-month term 2,160."""
    allowed = job.hours_allowed(job.window.hours_to_size)
    return max((term.hours for term in job.open_terms if _NEARLY * allowed <= term.hours <= allowed), default=allowed)


def gpus_within(schedule: Schedule, hours: float, chance: float) -> int | None:
    """Returns the fewest GPUs, in whole nodes, that hold every stage and have this chance of finishing in time."""
    working_hours, odds = hours - schedule.gap_hours, odds_of(chance)
    if working_hours <= 0 or not all(stage.run.least_memory_split for stage in schedule.stages):
        return None
    longest_first = sorted(schedule.stages, key=lambda stage: -stage.inputs.repeats * stage.run.desk_gpu_hours)

    def running_hours(gpus: int) -> Iterator[float]:
        """Yields the total as it grows, so that a count that is too slow is known before every stage is laid out."""
        plans = (stage.on(gpus) for stage in longest_first)
        return accumulate(
            plan.hours_to_reserve(odds) if plan.fits or plan.inputs.stage_gpus else math.inf for plan in plans
        )

    def is_done_in(gpus: int, limit: float = working_hours) -> bool:
        return all(within(total, limit) for total in running_hours(gpus))

    def is_worth_trying(coarse: int, gpus: int) -> bool:
        return is_done_in(coarse, _BEST_CASE_SPEEDUP * working_hours * gpus / coarse)

    grid = _grid(schedule)
    least = max(_least_gpus(schedule), round_up(_least_gpu_hours(schedule) / working_hours))
    coarse = [gpus for gpus in grid.coarse_counts if gpus >= least]
    for place, gpus in enumerate(coarse):
        if is_done_in(gpus):
            return first_passing_count(
                grid, least, is_done_in, is_worth_trying=is_worth_trying, is_smooth=lambda _: True
            )
        if place >= _ALWAYS_TRIED:
            now, on_a_quarter = (max(running_hours(each)) for each in (gpus, coarse[place - _COUNTS_IN_TWO_DOUBLINGS]))
            if now >= _LEAST_GAIN * on_a_quarter:
                break
    return None


def _grid(schedule: Schedule) -> CountGrid:
    """Returns the counts to try. Where speeds are predicted, only round ones suit the layouts of several stages."""
    grid = grid_of_multiples(schedule.chip.gpus_per_node)
    return grid if all(stage.inputs.assumes_speed for stage in schedule.stages) else grid.round_only


def _fewest_that_hold(schedule: Schedule) -> int:
    """Returns the first coarse count that holds every stage. If none nearby does, it is the least worth trying."""
    least = _least_gpus(schedule)
    counts = islice((gpus for gpus in _grid(schedule).coarse_counts if gpus >= least), _ALWAYS_TRIED)
    return next((gpus for gpus in (least, *counts) if schedule.on(gpus).fits), least)


def _least_gpus(schedule: Schedule) -> int:
    needs = (stage.inputs.stage_gpus or stage.run.gpus_for_memory for stage in schedule.stages)
    return round_up(max(needs), schedule.chip.gpus_per_node)


def _least_gpu_hours(schedule: Schedule) -> float:
    """Returns a lower bound. Unless the user asked for it, a prediction only ever raises a stage's hours."""
    return sum(
        stage.inputs.repeats * stage.time_factor * stage.run.desk_gpu_hours
        for stage in schedule.stages
        if stage.run.job.inputs.speed != "predicted"
    )
