"""Warnings that a small change in an assumption would take a whole step in GPUs or term."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from nodehour import units
from nodehour.catalog.terms import spoken
from nodehour.cost.prices import Prices
from nodehour.cost.reservations import reservation
from nodehour.deal.changes import changed, more_demand
from nodehour.errors import InputError
from nodehour.money import money
from nodehour.rounding import round_down, within
from nodehour.serving.sheet import Deployment, deploy
from nodehour.training.run import Run

NEAR_POINTS = 5
NEAR_PERCENT = 10
# A smaller rise in GPUs is a slope, not a cliff.
_A_STEP, _A_STEP_IN_REPLICAS = 1.05, 1.1


def training_cliffs(run: Run, prices: Prices) -> Iterator[str]:
    inputs, window, term = run.job.inputs, run.job.window.hours, run.term
    if inputs.at_peak:
        return
    if window and (less := _less_than_fits(run, window)) and not (term and term.hours < window):
        if inputs.gpus:
            yield f"{less} misses the window."
        elif (more := replace(run, gpus=run.gpus_that_fit(run.gpus + 1))).gpus >= run.gpus * _A_STEP:
            nodes = more.nodes - run.nodes
            yield f"{less} adds {'a node' if nodes == 1 else units.count(nodes, 'node')}."
    elif term and (less := _less_than_fits(run, term.hours)) and not (window and window <= term.hours):
        longer = next((each for each in run.job.terms if each.hours > term.hours), None)
        if longer is None:
            yield f"{less} outlasts the longest requested term."
            return
        now, then = (reservation(run, each, prices).cost for each in (term, longer))
        dearer = f", at {money(then - now, prices.currency)} more" if now and then and then > now else ""
        yield f"{less} takes a {spoken(longer)} term{dearer}."


def _less_than_fits(run: Run, hours: float) -> str | None:
    """The least whole points of utilisation whose loss passes `hours`, if they are few."""
    if hours <= 0 or not within(run.wall_clock_hours, hours):
        return None
    utilisation = run.job.inputs.utilisation
    points = round_down(100 * max(0, utilisation - utilisation * run.wall_clock_hours / hours)) + 1
    return f"{units.count(points, 'point')} less utilisation" if points <= min(NEAR_POINTS, 50 * utilisation) else None


def serving_cliffs(now: Deployment, prices: Prices) -> Iterator[str]:
    inputs, gpus = now.service.inputs, now.placement.gpus
    if not (now.plan and now.plan.works and inputs.users) or inputs.gpus or inputs.replicas:
        return

    def gpus_with(percent: int) -> int:
        try:
            return deploy(changed(inputs, more_demand(inputs, 1 + percent / 100)), prices.catalog).placement.gpus
        except InputError:  # past the limit on users
            return gpus

    if gpus_with(NEAR_PERCENT) <= gpus:
        return
    percent = 1 + bisect_left(range(1, NEAR_PERCENT), True, key=lambda each: gpus_with(each) > gpus)
    if (more := gpus_with(percent)) > gpus * _A_STEP_IN_REPLICAS:
        added = more_demand(inputs, 1 + percent / 100).get("users")
        cause = units.count(added - inputs.users, "more user") if added else f"{percent}% more demand"
        yield f"{cause} would add {units.count(more - gpus, 'GPU')}."
