"""Ways to reserve GPUs for a programme of stages."""

import math

from nodehour.cost.payments import rent_for
from nodehour.cost.prices import Prices
from nodehour.training.programme.count import gpus_within
from nodehour.training.programme.schedule import Schedule


def cost_of(schedule: Schedule, prices: Prices) -> float | None:
    term = schedule.term
    return rent_for(schedule.gpus, term.hours, prices.rate(schedule.chip, term.hours)) if term else None


def fewest_for_each_term(schedule: Schedule) -> list[Schedule]:
    """Returns the schedule on each count that just fits a term and the window at its confidence, fewest first."""
    job = schedule.first_job
    limits = {min(term.hours, job.window.open_hours or math.inf) for term in job.open_terms}
    counts = {gpus_within(schedule, hours, schedule.confidence) for hours in limits}
    return [schedule.on(gpus) for gpus in sorted(filter(None, counts))]
