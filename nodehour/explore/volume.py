"""Rent against an API's bill as the traffic grows or shrinks, with the GPUs sized afresh at each volume."""

from collections.abc import Sequence

from nodehour.cost.payments import payments_for, total
from nodehour.cost.prices import Prices
from nodehour.cost.spending import EVEN, point
from nodehour.errors import InputError
from nodehour.explore.changes import changed
from nodehour.result.summary import Rows
from nodehour.scenario.scaling import demand_times
from nodehour.serving.deployment import Deployment
from nodehour.text import units
from nodehour.text.rounding import within

_POINTS = 12
_LEAST, _USUAL_MOST, _MOST = 0.001, 1.5, 20  # times today's traffic
_TRIES = 12


def rent_against_api(
    deployments: Sequence[Deployment], spares_rent: float, api_per_month: float, prices: Prices
) -> Rows:
    """Returns the chart's rows. There are none where the GPUs are fixed, or do not follow from a stated demand."""
    servings = [each.service.inputs for each in deployments]
    if any(each.gpus or each.replicas or not demand_times(each, 1) for each in servings):
        return []

    def rent_at(traffic: float) -> float:
        trials = (
            now.with_inputs(changed(inputs, demand_times(inputs, traffic)), prices.catalog)
            for now, inputs in zip(deployments, servings, strict=True)
        )
        return spares_rent + sum(total(payments_for(each, prices)) or 0 for each in trials)

    def break_even(traffic: float) -> float | None:
        """Returns the least traffic from there up at which the API costs as much as the GPUs for it."""
        for _ in range(_TRIES):
            paid_for = rent_at(traffic) / api_per_month
            if within(paid_for, traffic):
                return traffic
            if (traffic := paid_for) > _MOST:
                break
        return None

    try:
        most = max(_USUAL_MOST, _USUAL_MOST * (break_even(_LEAST) or 0))
        volumes = sorted({_LEAST, 1, *(most * step / _POINTS for step in range(1, _POINTS + 1))})
        rents = [(each, rent_at(each)) for each in volumes]
        # Rent rises in steps and may cross the API's line many times; only the last crossing is a break-even.
        dearer = max((each for each, rent in rents if not within(rent, each * api_per_month)), default=_LEAST)
        even = break_even(dearer) if dearer < volumes[-1] else None
        if even and even <= most:
            rents = sorted([*rents, (even, rent_at(even))])
    except InputError:  # the scaled demand is past an input's limit
        return []
    rows = [point("Rent", *rent, "Rent" if rent is rents[-1] else "") for rent in rents]
    rows += [point("API", 0, 0), point("API", most, most * api_per_month, "API")]
    if even and even <= most:
        rows.append(point(EVEN, even, even * api_per_month, f"Even at {units.percent(even)}"))
    return rows
