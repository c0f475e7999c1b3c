"""Warnings that a small change in an assumption would take a whole step in GPUs or term."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.catalog.terms import term_in_words
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import reservation
from nodehour.errors import InputError
from nodehour.explore.changes import changed
from nodehour.scenario.scaling import demand_times
from nodehour.serving.deployment import Deployment
from nodehour.text import units
from nodehour.text.money import money
from nodehour.text.rounding import round_down, within
from nodehour.training.count import size_run
from nodehour.training.run import TrainingRun

NEAR_POINTS = 5
NEAR_PERCENT = 10
# A smaller rise in GPUs is a slope, not a cliff.
_A_STEP, _A_STEP_IN_REPLICAS = 1.05, 1.1


def training_cliffs(run: TrainingRun, prices: Prices) -> Iterator[str]:
    inputs, window = run.job.inputs, run.job.window.hours
    if inputs.at_peak or run.term is None or (window is not None and not within(run.wall_clock_hours, window)):
        return
    for points in range(1, min(NEAR_POINTS, round_down(50 * run.utilisation)) + 1):
        lower = inputs.model_copy(update={"utilisation": run.utilisation - points / 100, "speed": "assumed"})
        if step := _step(run, size_run(replace(run.job, inputs=lower), run.chip, run.peak_tflops), prices):
            yield f"{units.count(points, 'point')} less utilisation {step}."
            return


def _step(now: TrainingRun, then: TrainingRun, prices: Prices) -> str | None:
    window, steps = now.job.window.hours, []
    if window and not within(then.wall_clock_hours, window):
        return "misses the window"
    if not (now.term and then.term):
        return "outlasts the longest requested term"
    if then.gpus >= now.gpus * _A_STEP:
        steps.append(f"adds {'a node' if then.nodes == now.nodes + 1 else units.count(then.nodes - now.nodes, 'node')}")
    if then.term.hours > now.term.hours:
        steps.append(f"takes {term_in_words(then.term)}")
    before, after = reservation(now, now.term, prices).cost, reservation(then, then.term, prices).cost
    dearer = f", at {money(after - before, prices.currency)} more" if before and after and after > before else ""
    return " and ".join(steps) + dearer if steps else None


def serving_cliff(now: Deployment, catalog: Catalog) -> str | None:
    inputs, gpus = now.service.inputs, now.gpus
    if not (now.plan and now.plan.meets_targets and now.plan.users) or inputs.gpus or inputs.replicas:
        return None

    def gpus_with(percent: int) -> int:
        try:
            return now.with_inputs(changed(inputs, demand_times(inputs, 1 + percent / 100)), catalog).gpus
        except InputError:  # past the limit on users
            return gpus

    if gpus_with(NEAR_PERCENT) <= gpus:
        return None
    percent = 1 + bisect_left(range(1, NEAR_PERCENT), True, key=lambda each: gpus_with(each) > gpus)
    if (more := gpus_with(percent)) > gpus * _A_STEP_IN_REPLICAS:
        added = demand_times(inputs, 1 + percent / 100).get("users")
        cause = units.count(added - (inputs.users or 0), "more user") if added else f"{percent}% more demand"
        return f"{cause} would add {units.count(more - gpus, 'GPU')}."
    return None
